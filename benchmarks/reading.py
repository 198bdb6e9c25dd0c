"""Time `convert` and `check`, and measure the memory of `convert` and `eval` at ten times the size.

python benchmarks/reading.py train.conll --model runs/mine/model --against ../older-checkout
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROGRAM = "from nerlift.cli.main import main; main()"


def run(checkout: Path, *arguments: object, out: Path | str = os.devnull) -> tuple[float, float]:
    """Return the command's CPU seconds and its peak memory in MB."""
    environment = os.environ | {"PYTHONPATH": str(checkout), "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-P", "-c", PROGRAM, *map(str, arguments)]
    with Path(out).open("wb") as file:
        process = subprocess.Popen(command, env=environment, stdout=file, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed in {checkout}: nerlift {' '.join(command[4:])}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))


def write_shapes(corpus: Path, folder: Path, copies: int) -> dict[str, Path]:
    """Write the corpus in several shapes. Each copy ends its sentences with a token of its own."""
    files = {
        "CoNLL": "a.conll",
        "tokens and tags": "b.jsonl",
        "text and spans": "c.jsonl",
        "JSON list": "d.json",
    }
    paths = {shape: folder / f"{copies}{name}" for shape, name in files.items()}
    run(ROOT, "convert", corpus, "--to", "conll", out=folder / "clean.conll")
    with (
        paths["CoNLL"].open("w") as conll,
        paths["tokens and tags"].open("w") as tagged,
        paths["text and spans"].open("w") as spans,
        paths["JSON list"].open("w") as listed,
    ):
        for copy in range(copies):
            for block in filter(str.strip, (folder / "clean.conll").read_text("utf-8").split("\n\n")):
                rows = [line.split("\t") for line in block.strip("\n").split("\n")]
                if rows[0][0] == "-DOCSTART-":
                    continue
                rows += [[f"copy{copy}", *rows[-1][1:-1], "O"]] * bool(copy)
                conll.write("".join("\t".join(row) + "\n" for row in rows) + "\n")
                tokens, tags, label, start = [row[0] for row in rows], [row[-1] for row in rows], [], 0
                for token, tag in zip(tokens, tags, strict=True):
                    label += [[start, 0, tag[2:]]] * (tag[0] == "B")
                    if tag != "O":
                        label[-1][1] = start + len(token)
                    start += len(token) + 1
                tagged.write(json.dumps({"tokens": tokens, "ner_tags": tags}) + "\n")
                spans.write((line := json.dumps({"text": " ".join(tokens), "label": label})) + "\n")
                listed.write(("," if listed.tell() else "[") + line)
        listed.write("]")
    return paths


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model", type=Path, help="Also measure eval with this model.")
    parser.add_argument("--against", type=Path, help="Another checkout of nerlift, to run side by side.")
    parser.add_argument("--copies", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--repeats", type=int, default=3, help="The fastest counts.")
    given = parser.parse_args()
    checkouts = [ROOT, *([given.against] if given.against else [])]
    print("| Command | File | Copies |", " | ".join(f"{each.name}: seconds | MB" for each in checkouts), "|")
    with tempfile.TemporaryDirectory() as folder:
        for copies in given.copies:
            paths = write_shapes(given.corpus, Path(folder), copies)
            works = [
                ((command, path), shape) for command in ("convert", "check") for shape, path in paths.items()
            ]
            works += [(("eval", given.model, paths["CoNLL"]), "CoNLL")] * bool(given.model)
            for arguments, shape in works:
                trials = [[run(each, *arguments) for each in checkouts] for _ in range(given.repeats)]
                cells = ["{:.2f} | {:.0f}".format(*min(column)) for column in zip(*trials, strict=True)]
                print(f"| {arguments[0]} | {shape} | {copies} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
