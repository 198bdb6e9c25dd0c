"""Training from a list of terms and raw text, beside plain matching.

With no --terms, the list is the names in 300 of TRAIN's sentences, and the raw text is 4,000 others.
Anything after the options goes to `nerlift adapt`.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from random import Random
from statistics import fmean, stdev
from tempfile import TemporaryDirectory

import nerlift
from nerlift.experiments.config.corpora import locate
from nerlift.labelling.term_matching import mark_terms
from nerlift.text.scoring.counts import score_records


def measure(options, settings, seed, folder):
    raw, test = (nerlift.read_corpus(locate(name, name)) for name in (options.train, options.test))
    terms = locate(options.terms, "--terms") if options.terms else folder / "terms.tsv"
    if not options.terms:
        Random(seed).shuffle(raw)
        names = {f"{entity.label}\t{entity.text}\n" for each in raw[:300] for entity in each.entities}
        terms.write_text("".join(sorted(names)), "utf-8")
        raw = raw[300:4300]
    (folder / "raw.jsonl").write_text("".join(json.dumps({"text": each.text}) + "\n" for each in raw))
    files = f"data.terms={terms}", f"data.unlabelled={folder}/raw.jsonl", f"data.test={options.test}"
    command = [
        sys.executable,
        "-m",
        "nerlift",
        "adapt",
        *files,
        *settings,
        f"seed={seed}",
        f"out={folder}/run",
    ]
    subprocess.run(command, check=True, capture_output=True)
    matched = [each.character_spans for each in mark_terms(nerlift.read_gazetteer(terms), test)]
    trained = json.loads((folder / "run/metrics.json").read_text())["test"]["f1"]
    return 100 * score_records(test, matched)["f1"], 100 * trained


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--terms")
    parser.add_argument("--seeds", default="0,1,2")
    options, settings = parser.parse_known_args()
    results = []
    for seed in options.seeds.split(","):
        with TemporaryDirectory() as folder:
            results.append(measure(options, settings, int(seed), Path(folder)))
        print(f"Seed {seed}: matching {results[-1][0]:.1f}, trained {results[-1][1]:.1f}", flush=True)
    if len(results) > 1:
        print(*(f"{fmean(each):.1f} ± {stdev(each):.1f}" for each in zip(*results, strict=True)), sep=" | ")
