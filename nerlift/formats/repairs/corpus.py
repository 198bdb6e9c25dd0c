"""What only a whole file shows: how its offsets count, which annotation wins, and how types are spelled."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from nerlift.formats import limits
from nerlift.formats.read_options import Reading
from nerlift.formats.repairs.annotations import settle
from nerlift.formats.repairs.draft import BadSpan, Draft, Review
from nerlift.formats.repairs.offsets import UTF16, Counting, Evidence, counting_of, in_code_points, weigh
from nerlift.formats.repairs.span_repair import check_lengths, sentence_of
from nerlift.text.entity_types import respelled, spellings_of
from nerlift.text.sentence import Sentence

Store = Callable[[Iterable[Draft]], Iterable[Draft]]


class Corpus:
    """A labelled file that has been read to its end and found sound. Iterate over it for the sentences.

    `store` keeps the drafts between passes: `list`, or a spool. The notes are complete after one iteration.
    """

    def __init__(self, drafts: Iterable[Draft], reading: Reading, store: Store) -> None:
        self.reading = reading
        self._evidence: defaultdict[str, Evidence] = defaultdict(Counter)
        self._types: dict[str, int] = {}
        self._types_by_session: defaultdict[str, set[str]] = defaultdict(set)
        self._repeated: set[int] = set()
        self._has_text = self._has_doubts = False
        self._drafts = store(self._surveyed(drafts))
        if not self._has_text:
            reasons = "".join(f"; {n['what']}: {n['count']:,}" for n in reading.notes if n["lines"])
            raise reading.refusal(f"holds no labelled text{reasons}. Label some, or give --tag-column.")

        shared: Evidence = Counter()
        for evidence in self._evidence.values():
            shared.update(evidence)
        self._countings = {part: counting_of(own, shared) for part, own in self._evidence.items()}
        if reading.options.utf16_offsets:
            self._countings = {part: each._replace(units=(UTF16,)) for part, each in self._countings.items()}
        if self._has_doubts or shared["misfits"] or {*self._countings.values()} - {Counting()}:
            self._drafts = store(self._placed(self._drafts))
        self._settled = self._settle() if self._repeated else {}
        self._spellings = spellings_of(label for label, _ in Counter(self._types).most_common())
        reading.part = ""

    def _surveyed(self, drafts: Iterable[Draft]) -> Iterator[Draft]:
        reading, types, tasks = self.reading, self._types, set[int]()
        for draft in drafts:
            draft.part = reading.part
            check_lengths(reading, draft)
            if not self._has_text:
                self._has_text = bool(draft.tokens or draft.text.strip())
            for _, _, label in draft.spans:
                types[label] = types.get(label, 0) + 1
            if draft.marks:
                for mark in draft.marks:
                    types[mark.label] = types.get(mark.label, 0) + 1
                if not (draft.is_exact or draft.is_imported):
                    weigh(self._evidence[draft.part], draft.text, draft.marks)
            if len(types) > limits.TYPES and len({*map(str.casefold, types)}) > limits.TYPES:
                raise reading.error(
                    draft.line,
                    f"more than the limit of {limits.TYPES:,} entity types by here. Check that these are the "
                    "labels, or give --tag-column.",
                )
            if draft.fault or draft.is_imported:
                self._has_doubts = True
            if review := draft.review:
                task = _task(draft)
                (self._repeated if task in tasks else tasks).add(task)
                if review.session:
                    self._types_by_session[review.session].update(mark.label for mark in draft.marks)
            yield draft

    def _placed(self, drafts: Iterable[Draft]) -> Iterator[Draft]:
        """Move the marks to code points. A bad span costs its record or, where it is the rule, the file."""
        reading, sound, faulty, first = self.reading, 0, 0, None
        for draft in drafts:
            reading.part = draft.part
            if draft.is_imported and draft.part in reading.corrected_parts:
                draft = replace(draft, marks=(), spans=(), fault=())
            try:
                if draft.fault:
                    raise BadSpan(*draft.fault)
                if draft.marks and not draft.is_exact:
                    counting = self._countings.get(draft.part, Counting())
                    draft.marks = in_code_points(reading, draft.text, draft.marks, counting)
            except BadSpan as fault:
                message, line = fault.args if fault.args[1:] else (fault.args[0], draft.line)
                record = f" (record {draft.number})" if draft.number else ""
                first, faulty = first or reading.error(line, message + record), faulty + 1
                reading.note("records with a bad span, left out", f"{line}{record}" if record else line)
            else:
                sound += bool(draft.marks or draft.spans)
                yield draft
        if first and faulty > sound:
            raise first
        if first:
            reading.note(f"the first bad span{str(first).removeprefix(reading.name)}")

    def _settle(self) -> dict[int, Draft]:
        tasks: defaultdict[int, list[tuple[Review, Draft]]] = defaultdict(list)
        for draft in self._drafts:
            if draft.review and (task := _task(draft)) in self._repeated:
                tasks[task].append((draft.review, draft))
        return {
            task: settle(self.reading, versions, self._types_by_session)
            for task, versions in tasks.items()
            if len(versions) > 1
        }

    def __iter__(self) -> Iterator[Sentence]:
        reading, settled, spellings, done = self.reading, self._settled, self._spellings, set()
        for draft in self._drafts:
            if settled and draft.review and (task := _task(draft)) in settled:
                if task in done:
                    continue
                draft = settled[task]
                done.add(task)
            reading.part = draft.part
            if reading.outside_types and (outside := reading.outside_types.get(draft.part)):
                draft.spans = [span for span in draft.spans if span[2] not in outside]
            sentence = sentence_of(reading, draft)
            if spellings:
                for label in (span.label for span in sentence.gold_spans if span.label in spellings):
                    reading.note(f"entities of type {label!r}, read as {spellings[label]!r}", sentence.line)
                sentence = respelled(sentence, spellings)
            yield sentence
        reading.part, reading.is_finished = "", True


def _task(draft: Draft) -> int:
    return hash((draft.review and draft.review.task, draft.text or tuple(draft.tokens or ())))
