"""Self-contained pages that show entities, or errors, in their text. Each is yielded a piece at a time."""

from base64 import b64encode
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from html import escape
from itertools import groupby

from nerlift.formats.writing.colours import colour, colour_numbers
from nerlift.text.alignment import covering_tokens, cut_to_fit
from nerlift.text.scoring.errors import mismatches
from nerlift.text.segmenting.pieces import split_record
from nerlift.text.sentence import Sentence, Span

_STYLE = """
body { max-width: 62rem; margin: 2rem auto; padding: 0 1rem; font: 16px/1.9 system-ui, sans-serif;
  color: #1c1c1c; background: #fff; overflow-wrap: anywhere }
h1 { font-size: 1.4rem; line-height: 1.3 }
h2 { font-size: 1.15rem; margin: 0 }
h3 { font-size: .9rem; margin: 1rem 0 .2rem }
section { display: grid; grid-template-columns: 4.5rem minmax(0, 1fr); column-gap: .8rem; padding: .4rem 0;
  border-top: 1px solid #e3e3e3; content-visibility: auto; contain-intrinsic-height: auto 3rem }
section.errors { grid-template-columns: 4.5rem 4.5rem minmax(0, 1fr) }
section > span { color: #666; font-size: .8rem; line-height: 1.9rem; user-select: none }
section > span:first-child { text-align: right }
section.errors > span:first-child { grid-row: span 3 }
section > small { grid-column: 3; color: #666; line-height: 1.5 }
img { max-width: 100% }
section > p { margin: 0; white-space: pre-wrap; unicode-bidi: plaintext }
mark { padding: .1em .3em; border-radius: .3em; color: inherit; background: var(--colour);
  print-color-adjust: exact; box-decoration-break: clone }
mark[data-label]::after { content: attr(data-label); margin-inline: .4em .15em; font-size: .68em;
  font-weight: 700; white-space: nowrap; unicode-bidi: isolate }
.legend mark { display: inline-block; margin: .15em; line-height: 1.5 }
.errors mark:not(.wrong) { background: #eee; color: #555 }
mark.wrong { box-shadow: inset 0 -2px #b00020 }
table { display: inline-table; vertical-align: top; margin: 0 3rem 1.5rem 0; border-collapse: collapse;
  line-height: 1.5; font-variant-numeric: tabular-nums }
caption { text-align: left; font-weight: 700 }
td, th { padding: .1rem .6rem; border-bottom: 1px solid #e3e3e3; text-align: right }
th { white-space: nowrap }
table.prose :is(td, th):last-child { text-align: left }
td:first-child, th:first-child { padding-left: 0; text-align: left }
"""
_END = "</body>\n</html>\n"


def entity_page(records: Iterable[Sentence], labels: Sequence[str], title: str) -> Iterator[str]:
    """Show every record, with its entities coloured by type. `labels` lists the types that can occur."""
    styles = _label_styles(labels)
    yield _start(title, styles)
    legend = (f'<mark class="{style}">{escape(label)}</mark>' for label, style in styles.items())
    yield f'<p class="legend">{" ".join(legend)}</p>\n'
    for document, group in groupby(records, lambda record: record.document):
        yield _heading(document)
        for record in group:
            yield f"<section><span>{record.line or ''}</span>{_marked(record, styles)}</section>\n"
    yield _END


def error_page(
    gold: Sequence[Sentence],
    predicted: Sequence[Sentence],
    title: str,
    summary: str = "",
    labels: Sequence[str] = (),
) -> Iterator[str]:
    """Show each sentence whose labellings differ, below the HTML `summary`. `labels` are the model's."""
    styles = _label_styles(labels, [*gold, *predicted])
    pairs = enumerate(zip(gold, predicted, strict=True), 1)
    wrong = [
        (n, wanted, found) for n, (wanted, found) in pairs if wanted.character_spans != found.character_spans
    ]
    yield _start(title, styles) + summary
    yield f"<h2>Records with errors: {len(wrong):,} of {len(gold):,}</h2>\n"
    yield "<p>Errors are coloured and underlined. Entities that the model got right are grey.</p>\n"
    if overlapped := sum(len(record.overlapped) for record in gold):
        yield f"<p>Gold spans that overlap a longer one are scored, but not shown: {overlapped:,}.</p>\n"
    for document, group in groupby(wrong, lambda each: each[1].document):
        yield _heading(document)
        for number, wanted, found in group:
            place = f"line {wanted.line}" if wanted.line else f"record {number}"
            yield from _differences(wanted, found, styles, place, ("gold", "predicted"))
    yield _END


def audit_page(
    suspects: Sequence[tuple[Sentence, Sentence, float]], title: str, labels: Sequence[str]
) -> Iterator[str]:
    """Show, in order, each record whose suggested labels differ from its own, with its score."""
    styles = _label_styles(labels, [record for *pair, _ in suspects for record in pair])
    differing = [each for each in suspects if each[0].character_spans != each[1].character_spans]
    yield _start(title, styles)
    yield f"<h2>Records that the model would label otherwise: {len(differing):,} of {len(suspects):,}</h2>\n"
    yield "<p>The likeliest mistakes come first. Differences are coloured and underlined.</p>\n"
    for record, suggested, score in differing:
        place = f"{f'line {record.line}<br>' if record.line else ''}score {score:.2f}"
        note = "" if record.document is None else f"Document {record.document}"
        yield from _differences(record, suggested, styles, place, ("labelled", "suggested"), note)
    yield _END


def html_picture(png: bytes, description: str) -> str:
    return (
        f'<p><img alt="{escape(description)}" src="data:image/png;base64,{b64encode(png).decode()}"/></p>\n'
    )


def html_table(
    title: object, headings: Iterable[object], rows: Iterable[Iterable[object]], ends_in_prose: bool = False
) -> str:
    def line(tag: str, cells: Iterable[object]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>\n"

    body = line("th", headings) + "".join(line("td", row) for row in rows)
    opening = '<table class="prose">' if ends_in_prose else "<table>"
    return f"{opening}<caption>{escape(str(title))}</caption>\n{body}</table>\n"


def _label_styles(labels: Sequence[str], records: Iterable[Sentence] = ()) -> dict[str, str]:
    """Name each type's CSS class by number, so that users' labels never reach the style sheet."""
    others = {span.label for record in records for span in record.spans}
    return {label: f"type{number}" for label, number in colour_numbers(labels, others).items()}


def _start(title: str, styles: dict[str, str]) -> str:
    colours = "".join(f".{style} {{ --colour: {colour(n)} }}\n" for n, style in enumerate(styles.values()))
    return (
        '<!DOCTYPE html>\n<html>\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(title)}</title>\n<style>{_STYLE}{colours}</style>\n</head>\n"
        f"<body>\n<h1>{escape(title)}</h1>\n"
    )


def _heading(document: str | None) -> str:
    return "" if document is None else f"<h3>Document {escape(document)}</h3>\n"


def _differences(
    wanted: Sentence,
    found: Sentence,
    styles: dict[str, str],
    place: str,
    sides: tuple[str, str],
    note: str | None = None,
) -> Iterator[str]:
    """Below each pair of sentences goes `note`, or else the kind and offsets of each error."""
    wanted = cut_to_fit(wanted, found.character_spans)
    found = replace(wanted, spans=covering_tokens(wanted.offsets, found.character_spans), scores=found.scores)
    first_token = 0
    for above, below in zip(
        split_record(wanted, also_whole=found.spans),
        split_record(found, also_whole=wanted.spans),
        strict=True,
    ):
        if errors := set(above.spans) ^ set(below.spans):
            start = wanted.offsets[first_token][0] - above.offsets[0][0]
            kinds = ", ".join(
                f"{each.kind} at {start + each.span.start}–{start + each.span.end}"
                for each in mismatches(above.character_spans, below.character_spans)
            )
            yield (
                f'<section class="errors"><span>{place}</span>'
                f"<span>{sides[0]}</span>{_marked(above, styles, errors)}"
                f"<span>{sides[1]}</span>{_marked(below, styles, errors)}"
                f"<small>{escape(kinds if note is None else note)}</small></section>\n"
            )
        first_token += len(above)


def _marked(record: Sentence, styles: dict[str, str], errors: Collection[Span] = ()) -> str:
    parts, position = [], 0
    for span, entity in zip(record.spans, record.entities, strict=True):
        style = styles[entity.label] + (" wrong" if span in errors else "")
        hint = "" if entity.score is None else f' title="score {entity.score:.2f}"'
        parts += [
            escape(record.text[position : entity.start]),
            f'<mark class="{style}" data-label="{escape(entity.label)}"{hint}>{escape(entity.text)}</mark>',
        ]
        position = entity.end
    return f'<p dir="auto">{"".join(parts)}{escape(record.text[position:])}</p>'
