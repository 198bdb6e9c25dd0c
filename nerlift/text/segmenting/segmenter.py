"""The one path from a text to the words that a network reads. Training, scoring and tagging all take it."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import regex

from nerlift.text.alignment import columns_for, covering_tokens
from nerlift.text.document import Document, document_of
from nerlift.text.segmenting.breaks import LAYOUT, LINE, TAB, UNFITTED, BreakRules, fit_break_rules, layout_of
from nerlift.text.segmenting.normalising import labelled_markup, normal_forms, without_markup
from nerlift.text.segmenting.pieces import rejoined, sample_to_fit
from nerlift.text.segmenting.tokeniser import UNSPACED, Tokeniser
from nerlift.text.segmenting.windows import Window, stays_whole, windows
from nerlift.text.segmenting.word_rule_fitting import fit_word_rules
from nerlift.text.segmenting.word_rules import WordRules
from nerlift.text.sentence import Columns, Entity, Offsets, Sentence, Span, joined_offsets

# The words that stand for spaces. The vocabularies of pretrained encoders have them.
_LAYOUT_WORDS = {LINE: "¶", TAB: "→"}
# Corpora in these scripts are cut by tools that tagging does not have, so their tokens are cut again.
_CUT_AGAIN = regex.compile(rf"[{UNSPACED}\p{{Hangul}}\p{{Hebrew}}\p{{Arabic}}]")


class Segmented(NamedTuple):
    """A text as its reader sees it (`tokens`), and as the network does (`words`).

    Attributes:
        offsets: Each word's place in `text`. Empty if the words are the text, cut at single spaces.
            A word that stands for a line break or a tab starts where the next word does, and ends where the
            one before does, so that no entity starts or ends with it.
        windows: The ranges of words to tag. Empty if the text is tagged whole.
    """

    text: str
    tokens: Sequence[str]
    token_offsets: Offsets
    words: Sequence[str]
    offsets: Offsets
    columns: Columns
    windows: Sequence[Window]

    def entities(self, spans: Iterable[Span], scores: Iterable[float]) -> list[Entity]:
        """Turn sorted spans of words into entities of the text."""
        text, words, offsets = self.text, self.words, self.offsets
        entities, word, start, free_from = [], 0, 0, 0
        for (first, last, label), score in zip(spans, scores, strict=True):
            if offsets:
                start, end = offsets[first][0], offsets[last - 1][1]
            else:
                start += len("".join(words[word:first])) + first - word
                end, word = start + len(" ".join(words[first:last])), first
            if free_from <= start < end:
                entities.append(Entity(text[start:end], label, start, end, score))
                free_from = end
        return entities


@dataclass(frozen=True)
class Segmenter:
    """What a model has learnt of how to cut text. It holds classes of characters and short affixes, no word.

    Attributes:
        kept_markup: The kinds of mark that the network reads. The others are hidden from it.
        normalises: Off only in a model of format 1 that was trained on forms which normalising changes.
    """

    words: WordRules = WordRules()  # noqa: RUF009
    breaks: BreakRules = UNFITTED
    kept_markup: frozenset[str] = frozenset()
    normalises: bool = True

    def fitted(self, train: Iterable[Sentence]) -> Segmenter:
        """Return the segmenter of a model that starts with this one, and trains on these sentences."""
        records = sample_to_fit([record for record in rejoined(train) if record.tokens])
        return Segmenter(
            fit_word_rules(records, self.words),
            fit_break_rules(records, self.breaks),
            self.kept_markup | labelled_markup(records),
        )

    @cached_property
    def tokeniser(self) -> Tokeniser:
        return Tokeniser(self.words.tokens)

    def segment(self, document: Document) -> Segmented:
        text, tokens, token_offsets, columns = document
        if tokens is None:
            tokens, token_offsets = self.tokeniser.cut(text)
            words, offsets = without_markup(text, tokens, token_offsets, self.kept_markup)
        else:
            words, offsets = tokens, token_offsets
        is_whole = stays_whole(words if document.tokens is None else tokens, document.tokens is None)
        is_plain = not self.normalises or text.isascii()
        has_layout = bool(self.breaks.shown and LAYOUT.search(text))
        if is_whole and is_plain and not has_layout and (not columns or offsets is document.offsets):
            return Segmented(text, tokens, token_offsets, words, offsets, columns, ())

        if document.tokens is not None:
            offsets = token_offsets = token_offsets or joined_offsets(tokens)
            if not is_plain and _CUT_AGAIN.search(text):
                words, offsets = self._cut_again(tokens, offsets)
        parts = [] if is_whole else windows(words, text, offsets, self.breaks)
        words = words if is_plain else normal_forms(words)
        if has_layout:
            words, offsets, parts = self._with_layout(text, words, offsets, parts)
        columns = columns_for(offsets, columns, document.offsets)
        return Segmented(text, tokens, token_offsets, words, offsets, columns, parts)

    def example(self, sentence: Sentence) -> Sentence:
        """Return a training sentence as the network reads it. A label is widened to whole words."""
        segmented = self.segment(document_of(sentence))
        if segmented.words is sentence.tokens:
            return sentence
        spans = covering_tokens(segmented.offsets, sentence.character_spans)
        places = joined_offsets(segmented.words) if sentence.rejected else []
        rejected = [
            Span(places[first][0], places[last - 1][1], label)
            for span in sentence.rejected
            for first, last, label in covering_tokens(segmented.offsets, [span])
        ]
        return Sentence(
            segmented.words, spans, columns=segmented.columns, partial=sentence.partial_with(rejected)
        )

    def _cut_again(self, tokens: Sequence[str], offsets: Offsets) -> tuple[list[str], Offsets]:
        """Each part has the place of its whole token, so that entities still fit the given tokens."""
        parts = [(_CUT_AGAIN.search(token) and self.tokeniser.cut(token)[0]) or [token] for token in tokens]
        places = [place for words, place in zip(parts, offsets, strict=True) for _ in words]
        return [word for words in parts for word in words], places

    def _with_layout(
        self, text: str, words: Sequence[str], offsets: Offsets, parts: Sequence[Window]
    ) -> tuple[list[str], Offsets, list[Window]]:
        shown, places, after = [*words[:1]], [*offsets[:1]], []
        for index in range(1, len(words)):
            end, start = offsets[index - 1][1], offsets[index][0]
            if (gap := text[end:start]) != " " and (kind := layout_of(gap)) in self.breaks.shown:
                shown.append(_LAYOUT_WORDS[kind])
                places.append((start, end))
                after.append(index - 1)
            shown.append(words[index])
            places.append(offsets[index])

        def moved(index: int) -> int:
            return index + bisect_left(after, index)

        return shown, places, [Window(moved(a), moved(b - 1) + 1, moved(c), moved(d)) for a, b, c, d in parts]

    def describe(self) -> dict[str, Any]:
        """Return all that `restore` needs, as plain JSON values."""
        return asdict(
            self,
            dict_factory=lambda fields: {n: sorted(v) if isinstance(v, frozenset) else v for n, v in fields},
        )

    @classmethod
    def restore(cls, description: Mapping[str, Any]) -> Self:
        words, breaks = (
            {name: frozenset(v) for name, v in description[part].items()} for part in ("words", "breaks")
        )
        return cls(
            WordRules(**words),
            BreakRules(**breaks),
            frozenset(description["kept_markup"]),
            description["normalises"],
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # Not the words that the tokeniser remembers, which are the user's text.
        return self.restore, (self.describe(),)
