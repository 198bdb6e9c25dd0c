"""`nerlift check`: say what files hold and what is odd in them, before any training."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from nerlift.cli import options
from nerlift.errors import NerliftError
from nerlift.formats.read_options import ReadOptions
from nerlift.garbage import collector_paused

_EXAMPLES = 5


@options.reads_corpora
def check(
    files: Annotated[list[str] | None, typer.Argument(metavar="FILE...", help=options.CORPUS_HELP)] = None,
    as_json: options.Json = False,
    vectors: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Check a file of word vectors.")
    ] = None,
    gazetteer: Annotated[Path | None, typer.Option(metavar="PATH", help="Check lists of names.")] = None,
    *,
    given: ReadOptions,
) -> None:
    """Show the counts, types, repairs and conflicts of corpora, and the sentences that they share."""
    from nerlift.cli.tables import show
    from nerlift.formats.checking import check_corpora

    if not (files or vectors or gazetteer):
        raise NerliftError("There is nothing to check. Give a corpus, --vectors FILE or --gazetteer PATH.")
    with collector_paused():
        report = check_corpora([options.source(file) for file in files or ()], given)
    if vectors:
        from nerlift.lexicon.vectors.files import describe_vectors

        report["vectors"] = describe_vectors(Path(options.located(vectors)))
    if gazetteer:
        from nerlift.lexicon.gazetteer_files import describe_gazetteer

        report["gazetteer"] = describe_gazetteer(Path(options.located(gazetteer)))
    if as_json:
        print(json.dumps(report, indent=2))
        return
    for file in report["files"]:
        show(*_corpus(file, report["files"][0]["file"]), "")
    show(*map(_overlap, report["overlap"]))
    for kind in ("vectors", "gazetteer"):
        show(*_lexicon(report.get(kind, {})))


def _corpus(file: Mapping[str, Any], first_name: str) -> Iterator[Any]:
    from nerlift.cli.tables import table
    from nerlift.formats.read_options import brief, describe_lines, describe_note

    yield file["file"]
    counted = ["documents"] * bool(file["documents"]) + ["records"] * (file["records"] != file["sentences"])
    yield ", ".join(f"{key}: {file[key]:,}" for key in [*counted, "sentences", "tokens", "entities"])
    for unit, key in (("a sentence", "sentence_tokens"), ("an entity", "entity_tokens")):
        yield f"tokens in {unit}: median {file[key]['median']}, longest {file[key]['longest']}"
    yield f"sentences with no entity: {file['sentences_without_entities']:,}"
    yield f"repeated sentences: {file['repeated_sentences']:,}"
    if file["types"]:
        yield table("", ["Type", "Entities"], [(name, f"{count:,}") for name, count in file["types"].items()])
    yield from map(describe_note, file["notes"])
    if (lost := file["out_of_reach"])["count"]:
        yield (
            f"spans that no model trained on {first_name} can find: {lost['count']:,} ({lost['share']:.1%})"
        )
        for reason, count in Counter(span["reason"] for span in lost["spans"]).items():
            spans = [span for span in lost["spans"] if span["reason"] == reason]
            lines = describe_lines([*dict.fromkeys(span["line"] for span in spans)])
            yield f"  those that {reason}: {count:,}, such as {brief(spans[0]['text'])} ({lines})"
    if lacking := file["types_not_in_first_file"]:
        yield f"types that {first_name} lacks, which a model trained on it will miss: {', '.join(lacking)}"
    if conflicts := file["conflicts"]:
        yield f"sentences labelled in conflicting ways: {len(conflicts):,}"
        for conflict in conflicts[:_EXAMPLES]:
            yield f"  {brief(conflict['text'])} ({describe_lines(conflict['lines'])})"
    if mixed := list(file["names_with_several_types"].items()):
        yield f"names labelled with several types: {len(mixed):,}"
        for name, types in mixed[:_EXAMPLES]:
            yield f"  {brief(name)}: " + ", ".join(f"{label} {count:,}" for label, count in types.items())


def _overlap(pair: Mapping[str, Any]) -> str:
    from nerlift.formats.read_options import describe_lines

    line = f"sentences of {pair['second']} shared with {pair['first']}: {pair['shared_sentences']:,}"
    if pair["shared_sentences"]:
        line += f" ({describe_lines(pair['lines'])}); labelled differently: {pair['labelled_differently']:,}"
    return line


def _lexicon(description: Mapping[str, Any]) -> Iterator[Any]:
    from nerlift.cli.tables import table
    from nerlift.formats.read_options import describe_note

    for key, value in description.items():
        if key == "notes":
            yield from (f"{note.get('file', description['file'])}: {describe_note(note)}" for note in value)
        elif key == "types":
            examples = description["first_entries"]
            rows = [(label, f"{count:,}", "; ".join(examples[label])) for label, count in value.items()]
            yield table("", ["Type", "Entries", "First entries"], rows)
        elif key != "first_entries":
            yield f"{key.replace('_', ' ')}: {value}"
