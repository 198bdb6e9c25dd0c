"""seqeval's own classification report, which is what papers quote."""

from collections.abc import Sequence

from nerlift.text.alignment import covering_tokens, cut_to_fit
from nerlift.text.schemes import tags_from_spans
from nerlift.text.sentence import Sentence, Span


class SeqevalReport:
    """Both labellings as IOB2 tags. A gold token is cut where a prediction starts or ends inside it."""

    def __init__(self) -> None:
        self._gold: list[list[str]] = []
        self._predicted: list[list[str]] = []

    def add(self, record: Sentence, predicted: Sequence[Span]) -> None:
        if record.spans or predicted:
            record = cut_to_fit(record, predicted)
            self._gold.append(tags_from_spans(record.spans, len(record)))
            self._predicted.append(tags_from_spans(covering_tokens(record.offsets, predicted), len(record)))

    def text(self) -> str:
        from seqeval.metrics import classification_report
        from seqeval.scheme import IOB2

        if not self._gold:
            return "seqeval has no report, as there is no entity on either side."
        modes = {"default mode": {}, "strict mode, IOB2": {"mode": "strict", "scheme": IOB2}}
        return "\n".join(
            f"seqeval, {name}\n"
            + classification_report(self._gold, self._predicted, digits=4, zero_division=0, **mode)
            for name, mode in modes.items()
        )
