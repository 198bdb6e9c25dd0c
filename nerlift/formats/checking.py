"""What a corpus holds, and what it shares with others."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from functools import cache
from itertools import combinations, filterfalse
from statistics import median_low
from typing import Any

from nerlift.formats.decoding import Source
from nerlift.formats.reading import ReadOptions, read_with_notes, without_unlabelled_end
from nerlift.text.entity_types import align_types, count_types
from nerlift.text.scoring.letters import letter_spans, letters
from nerlift.text.segmenting.diagnosis import is_within_reach, out_of_reach
from nerlift.text.segmenting.pieces import training_sentences
from nerlift.text.segmenting.segmenter import Segmenter
from nerlift.text.sentence import Sentence
from nerlift.text.splits.fingerprints import fingerprint


def list_unknown_types(sentences: Iterable[Sentence], known: Container[str]) -> str:
    """Name and count the types outside `known`, commonest first. With none, return an empty string."""
    return list_unknown(count_types(sentences), known)


def list_unknown(types: Counter[str], known: Container[str]) -> str:
    return ", ".join(f"{label!r} ({count:,})" for label, count in types.most_common() if label not in known)


def shared_sentences(first: Iterable[Sentence], second: Iterable[Sentence]) -> int:
    """Count the sentences of `second` whose text is also in `first`."""
    known = {fingerprint(sentence) for sentence in first if sentence.tokens}
    return sum(fingerprint(sentence) in known for sentence in second)


def check_corpora(sources: Sequence[Source], options: ReadOptions) -> dict[str, Any]:
    """Return the report that `nerlift check --json` prints."""
    read = [read_with_notes(source, options) for source in sources]
    corpora = align_types([training_sentences(without_unlabelled_end(*each)) for each in read])
    files = [
        {"file": reading.name, "records": len(records), **_describe(sentences), "notes": reading.notes}
        for (records, reading), sentences in zip(read, corpora, strict=True)
    ]
    texts = [_by_text(sentences) for sentences in corpora]
    segmenter = cache(lambda: Segmenter().fitted(corpora[0]))
    for file, groups, (records, _) in zip(files, texts, read, strict=True):
        file["out_of_reach"] = _out_of_reach(segmenter, records)
        file["repeated_sentences"] = file["sentences"] - len(groups)
        file["conflicts"] = [_conflict(group) for group in groups.values() if _labelled_differently(group)]
        file["types_not_in_first_file"] = sorted(file["types"].keys() - files[0]["types"].keys())
    overlap = [
        {
            "first": files[first]["file"],
            "second": files[second]["file"],
            **_overlap(texts[first], texts[second]),
        }
        for first, second in combinations(range(len(files)), 2)
    ]
    return {"files": files, "overlap": overlap}


def _describe(sentences: Sequence[Sentence]) -> dict[str, Any]:
    lengths = [len(sentence.tokens) for sentence in sentences]
    entity_lengths = [end - start for sentence in sentences for start, end, _ in sentence.spans]
    names = Counter(
        [
            (each.text[each.offsets[start][0] : each.offsets[end - 1][1]], label)
            for each in sentences
            for start, end, label in each.spans
        ]
    )
    types_of: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for (text, label), count in names.items():
        types_of[text][label] = count
    mixed = [(text, Counter(types)) for text, types in types_of.items() if len(types) > 1]
    mixed.sort(key=lambda pair: max(pair[1].values()) - pair[1].total())
    return {
        "documents": len({sentence.document for sentence in sentences} - {None}),
        "sentences": len(sentences),
        "tokens": sum(lengths),
        "entities": len(entity_lengths),
        "sentences_without_entities": sum(not sentence.spans for sentence in sentences),
        "types": dict(count_types(sentences).most_common()),
        "sentence_tokens": _spread(lengths),
        "entity_tokens": _spread(entity_lengths or [0]),
        "names_with_several_types": {text: dict(types.most_common()) for text, types in mixed},
    }


def _out_of_reach(segmenter: Callable[[], Segmenter], records: Sequence[Sentence]) -> dict[str, Any]:
    doubtful = filterfalse(is_within_reach, records)
    found = [(record, *each) for record in doubtful for each in out_of_reach(segmenter(), record)]
    labels = sum(len(record.spans) + len(record.overlapped) for record in records)
    return {
        "count": len(found),
        "share": len(found) / max(labels, 1),
        "spans": [
            {
                "line": record.line,
                "text": record.text[span.start : span.end],
                "label": span.label,
                "reason": reason,
            }
            for record, span, reason in found
        ],
    }


def _spread(lengths: Sequence[int]) -> dict[str, int]:
    return {"median": median_low(lengths), "longest": max(lengths)}


def _by_text(sentences: Iterable[Sentence]) -> dict[str, list[Sentence]]:
    groups: dict[str, list[Sentence]] = {}
    for sentence in sentences:
        groups.setdefault(letters("".join(sentence.tokens)), []).append(sentence)
    return groups


def _labelled_differently(group: Sequence[Sentence]) -> bool:
    if len(group) == 1:
        return False
    distinct = {(each.text, *each.gold_spans): each for each in group}.values()
    return len(distinct) > 1 and len({tuple(letter_spans([sentence])) for sentence in distinct}) > 1


def _conflict(group: Sequence[Sentence]) -> dict[str, Any]:
    return {"text": group[0].text, "lines": [sentence.line for sentence in group]}


def _overlap(first: dict[str, list[Sentence]], second: dict[str, list[Sentence]]) -> dict[str, Any]:
    shared = [
        (sentence, first[key][0]) for key, group in second.items() if key in first for sentence in group
    ]
    return {
        "shared_sentences": len(shared),
        "labelled_differently": sum(map(_labelled_differently, shared)),
        "lines": sorted({sentence.line or 0 for sentence, _ in shared}),
    }
