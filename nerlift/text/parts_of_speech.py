"""POS and chunk columns for text that lacks them, from spaCy's English tagger and parser."""

from functools import cache, lru_cache
from typing import Any

from nerlift.errors import NerliftError

PIPELINE = "en_core_web_sm"
# spaCy's names for what CoNLL-2003 tags otherwise.
_CONLL_TAGS = {"-LRB-": "(", "-RRB-": ")", "``": '"', "''": '"', "HYPH": ":", "NFP": "SYM"}
_CHUNKS = {"VERB": "VP", "AUX": "VP", "ADP": "PP", "ADV": "ADVP", "ADJ": "ADJP", "SCONJ": "SBAR"}
_CHUNKS |= dict.fromkeys(("NOUN", "PROPN", "PRON", "NUM"), "NP")


@cache
def _pipeline(name: str) -> Any:
    try:
        import spacy

        return spacy.load(name, exclude=["ner", "lemmatizer"])
    except ImportError, OSError:
        raise NerliftError(
            "This model reads POS and chunk columns, and the text has none. Give a file with them, or let "
            f'spaCy add them: pip install "nerlift[spacy]" && python -m spacy download {name}'
        ) from None


@lru_cache(maxsize=30_000)
def tag_columns(words: tuple[str, ...]) -> dict[str, list[str]]:
    """Return the words' `pos` and `chunk`. Only noun chunks are parsed; the others follow from the POS."""
    pipeline = _pipeline(PIPELINE)
    from spacy.tokens import Doc

    document = pipeline(Doc(pipeline.vocab, [word or "_" for word in words]))
    chunks = [f"I-{_CHUNKS[token.pos_]}" if token.pos_ in _CHUNKS else "O" for token in document]
    for chunk in document.noun_chunks:
        chunks[chunk.start : chunk.end] = ["B-NP", *["I-NP"] * (len(chunk) - 1)]
    return {"pos": [_CONLL_TAGS.get(token.tag_, token.tag_) for token in document], "chunk": chunks}
