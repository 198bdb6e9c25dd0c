"""spaCy 2's training JSON: documents of paragraphs of sentences of tokens."""

from nerlift.formats.read_options import Reading
from nerlift.formats.records.annotation import Annotation, Record, dicts_in


def document(record: Record, reading: Reading, line: int) -> list[Annotation] | None:
    paragraphs = [each for each in dicts_in(record["paragraphs"]) if "sentences" in each]
    if not paragraphs:
        return None
    annotations = []
    for number, paragraph in enumerate(paragraphs):
        for sentence in dicts_in(paragraph["sentences"]):
            tokens = dicts_in(sentence.get("tokens"))
            tags = [token.get("ner") for token in tokens]
            # spaCy writes a dash for a token whose tag is not known.
            if reading.labelled and any(tag in (None, "", "-") for tag in tags):
                reading.note("sentences with tokens whose tag is unknown, left out", line)
                continue
            row = {
                "tokens": [token.get("orth") for token in tokens],
                "ner_tags": [*map(str, tags)],
                # Each paragraph was a Doc.
                "document": f"{record.get('id', line)}.{number}",
            }
            if all(isinstance(token.get("tag"), str) for token in tokens):
                row["pos_tags"] = [token["tag"] for token in tokens]
            annotations.append(Annotation(row))
    return annotations
