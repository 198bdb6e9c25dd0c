"""A gazetteer as training sentences: its entries alone, as in Hampton et al., or in real contexts."""

from collections.abc import Iterable, Mapping, Sequence
from random import Random

from nerlift.lexicon.gazetteer import Gazetteer
from nerlift.text.segmenting.tokeniser import cut
from nerlift.text.sentence import Sentence, Span
from nerlift.training.sentences.augmentation import Mention, replace_mentions

Lists = Mapping[str, Sequence[str]]

# What most of CoNLL-2003's entity tokens have, and so what the paper gives every entry.
_PROPER_NOUN = {"pos": "NNP", "chunk": "I-NP"}


def typed_lists(
    lists: Lists, labels: Iterable[str], types: Mapping[str, str | Sequence[str]]
) -> dict[str, list[str]]:
    """Return the entries of each of `labels`.

    A list has the first type that the corpus knows, among those that `types` gives it and its own name.
    """
    known = {label.casefold(): label for label in labels}
    typed: dict[str, dict[str, None]] = {}
    for name, entries in lists.items():
        given = types.get(name, [])
        for candidate in [given, name] if isinstance(given, str) else [*given, name]:
            if label := known.get(candidate.casefold()):
                typed.setdefault(label, {}).update(dict.fromkeys(entries))
                break
    return {label: list(entries) for label, entries in typed.items()}


def _mention(entry: str, columns: Iterable[str]) -> Mention:
    tokens = cut(entry)[0] or [entry]
    return tokens, {name: [_PROPER_NOUN[name]] * len(tokens) for name in columns if name in _PROPER_NOUN}


def entry_rows(typed: Lists) -> list[Sentence]:
    """Return each entry as a sentence of its own."""
    mentions = (
        (_mention(entry, _PROPER_NOUN), label) for label, entries in typed.items() for entry in entries
    )
    return [
        Sentence(tokens, [Span(0, len(tokens), label)], columns=columns)
        for (tokens, columns), label in mentions
    ]


def placed_in_contexts(typed: Lists, train: Sequence[Sentence], count: int, random: Random) -> list[Sentence]:
    """Return `count` training sentences with entries in the places of their entities."""
    hosts = [sentence for sentence in train if any(span.label in typed for span in sentence.spans)]
    placed = []
    for host in random.choices(hosts, k=count) if hosts else ():
        labels = [span.label for span in host.spans if span.label in typed]
        mentions: dict[str, list[Mention]] = {label: [] for label in labels}
        for label in labels:
            mentions[label].append(_mention(random.choice(typed[label]), host.columns))
        placed.append(replace_mentions(host, mentions, random))
    return placed


def found_in_contexts(typed: Lists, raw: Iterable[Sentence], count: int) -> list[Sentence]:
    """Return up to `count` raw sentences, labelled with their longest capitalised entries of one type.

    An entity that the gazetteer lacks must not be learnt as O, so a sentence is taken only if no other word
    after its first has a capital.
    """
    gazetteer, labels = Gazetteer(typed), list(typed)
    found: list[Sentence] = []
    for sentence in raw:
        if len(found) == count:
            break
        capitals = {place for place, token in enumerate(sentence.tokens) if token[:1].isupper()}
        spans, free_from = [], 0
        for start, end, numbers in sorted(gazetteer.find(sentence.tokens), key=lambda m: (m[0], -m[1])):
            # Any word may start a sentence with a capital, so one word there is no evidence.
            if start >= free_from and end > 1 and len(numbers) == 1 and {start, end - 1} <= capitals:
                spans.append(Span(start, end, labels[numbers[0]]))
                free_from = end
        covered = {place for span in spans for place in range(span.start, span.end)}
        if spans and capitals <= covered | {0} and spans[0].start != 1:
            found.append(Sentence(sentence.tokens, spans))
    return found
