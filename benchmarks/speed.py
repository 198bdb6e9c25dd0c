"""nerlift beside its peers, in one run, on the same sentences and model sizes. `make bench` runs this.

Each figure comes from a process of its own. The peers run in their own environment.
"""

import argparse
import json
import os
import random
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from nerlift import read_corpus
from nerlift.errors import NerliftError
from nerlift.experiments.config.corpora import locate

CORPORA = {
    "news": "corpus:conll2003/train.txt",
    "tweets": "corpus:wnut17/train.txt",
    "biomedical": "corpus:bc2gm/train.txt",
}
# Each work's title, and the baseline's work that it is compared with.
WORKS = {
    "train": ("Train the base model", "train"),
    "adapt": ("Train with both adapters", "adapt"),
    "tag": ("Tag", "tag"),
    "single": ("Tag one 20-token sentence", "single"),
    "train_command": ("`nerlift train`, 20 epochs, start to end", "train"),
    "tag_command": ("`nerlift tag`, a million tokens, start to end", "tag"),
}
GPU_WORKS = {"sweep": ("`nerlift adapt -m`, 16 jobs at once with both adapters, start to end", "adapt")}
ONLY_AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+f16c,+bmi,+bmi2,+sse4.2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}
PEERS = {
    "plain": ("plain_torch", ("train", "adapt", "tag", "single")),
    "flair": ("flair_tagger", ("train", "tag", "single")),
    "spacy": ("spacy_ner", ("tag", "single")),
}


def make_job(corpus, count, device, folder):
    """Draw `count` sentences, repeating the corpus if it is smaller. Every corpus gets four types."""
    draw = random.Random(0)
    sentences = [sentence for sentence in corpus if all(token.strip() for token in sentence.tokens)]
    draw.shuffle(sentences)
    chosen = (sentences * -(-count // len(sentences)))[:count]
    labels = sorted({span.label for sentence in chosen for span in sentence.spans})
    return {
        "tokens": [sentence.tokens for sentence in chosen],
        "spans": [
            [
                (start, end, "ABCD"[labels.index(label) % 4 if len(labels) >= 4 else (end - start) % 4])
                for start, end, label in sentence.spans
            ]
            for sentence in chosen
        ],
        "singles": [sentence.tokens[:20] for sentence in reversed(sentences) if len(sentence) >= 20][:300],
        "device": device,
        "folder": folder,
    }


def measure(python, contender, work, job):
    script = Path(__file__).parent / "contenders" / f"{contender}.py"
    done = subprocess.run([python, script, work, job], capture_output=True, text=True)
    if done.returncode:
        if contender == "ours":
            sys.exit(done.stderr)
        print(f"{contender} is left out of {work}: {done.stderr.strip().splitlines()[-1]}", file=sys.stderr)
        return None
    return json.loads(done.stdout.splitlines()[-1])


def cell(results):
    if not all(results):
        return ""
    rate, megabytes = (median(result[key] for result in results) for key in ("rate", "megabytes"))
    return f"{rate:,.0f} ({megabytes:,.0f} MB)"


def one_round(corpus, options, folder):
    """Return each work's results by contender. They take turns, so that a busy spell slows both."""
    job, results = Path(folder, "job.json"), {}
    # The other works need the model that `train` saves.
    for work in (work for work in WORKS | GPU_WORKS if work in ("train", *options.works)):
        count = options.tagged if work == "tag" else options.sentences
        job.write_text(json.dumps(make_job(corpus, count, options.device, folder)))
        results[work] = {"ours": measure(sys.executable, "ours", work, job)}
        for peer in options.peers:
            script, works = PEERS[peer]
            results[work][peer] = measure(options.peers_python, script, work, job) if work in works else None
    return results


def compare(name, corpus, options):
    with TemporaryDirectory() as folder:
        rounds = [one_round(corpus, options, folder) for _ in range(options.rounds)]
    for work, contenders in rounds[0].items():
        title, baseline = (WORKS | GPU_WORKS)[work]
        ratios = [
            each[work]["ours"]["rate"] / plain["rate"]
            for each in rounds
            if (plain := each.get(baseline, {}).get("plain"))
        ]
        ratio = f"{median(ratios):.1f}x" if ratios else ""
        ratio += f" ({min(ratios):.1f} to {max(ratios):.1f})" if ratios[1:] else ""
        cells = [cell([each[work][contender] for each in rounds]) for contender in contenders]
        print("|", " | ".join([name, title, ratio, *cells]), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers-python", required=True, help="The Python of the peers' environment.")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=[*PEERS])
    parser.add_argument("--corpora", nargs="+", default=[*CORPORA], help="Names, or files of your own.")
    parser.add_argument("--works", nargs="+", choices=WORKS | GPU_WORKS, default=[*WORKS])
    parser.add_argument("--rounds", type=int, default=1, help="Give the median of this many.")
    parser.add_argument("--avx2", action="store_true", help="Hold every contender to AVX2.")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--sentences", type=int, default=3000, help="How many to train on.")
    parser.add_argument("--tagged", type=int, default=3000, help="How many to tag.")
    options = parser.parse_args()
    os.environ.update(ONLY_AVX2 if options.avx2 else {})
    print("Tokens a second, and peak memory. The ratio is nerlift's speed over plain PyTorch's.\n")
    headings = ["Text", "Work", "Ratio", "nerlift", *options.peers]
    print("|", " | ".join(headings), "|\n" + "|---" * len(headings) + "|")
    for name in options.corpora:
        try:
            compare(name, read_corpus(locate(CORPORA.get(name, name), "--corpora")), options)
        except NerliftError as error:
            print(f"{name} is left out: {error}", file=sys.stderr)


if __name__ == "__main__":
    main()
