"""How well `audit` finds the mistakes that a corrected copy of a file reveals, beside cleanlab.

python benchmarks/auditing.py GOLD CORRECTED MODEL...

It needs `pip install cleanlab`. cleanlab gets the same model's probabilities for each token, both by IOB2 tag
and merged by type, and is credited with the better result. audit's settings were
chosen on every second document of CoNLL-2003's test set, so the other documents are also scored alone.
"""

from pathlib import Path
from statistics import mean, stdev

import numpy as np
import typer
from cleanlab.token_classification.rank import get_label_quality_scores
from sklearn.metrics import average_precision_score

import nerlift
from nerlift.labelling.marginals import tag_marginals
from nerlift.nn.tags import END, INSIDE
from nerlift.text.sentence import Sentence


def cleanlab_scores(tagger: nerlift.Tagger, gold: list[Sentence]) -> list[np.ndarray]:
    tags = tagger.model.network.head.crf.tags
    marginals = [rows for _, _, rows in tag_marginals(tagger.model, gold, temperature=1)]
    given = [tags.encode([each.spans], [len(each)]) for each in gold]
    by_type = tags.types + 1
    scores = []
    for classes in (by_type, by_type + len(tags.labels) * np.isin(tags.places, (END, INSIDE))):
        merge = np.eye(classes.max() + 1)[classes]
        labels, chances = [classes[row].tolist() for row in given], [rows @ merge for rows in marginals]
        scores.append(-get_label_quality_scores(labels, [rows.clip(0, 1) for rows in chances])[0])
    return scores


def main(gold: Path, corrected: Path, models: list[str]) -> None:
    records = nerlift.read_corpus(gold)
    pairs = zip(records, nerlift.read_corpus(corrected), strict=True)
    is_wrong = np.array([a.spans != b.spans for a, b in pairs])
    numbers = {name: n for n, name in enumerate(dict.fromkeys(each.document for each in records))}
    is_odd = np.array([numbers[each.document] % 2 == 1 for each in records])
    print(f"{is_wrong.sum()} of {len(records)} sentences were corrected")
    rows = []
    for model in models:
        tagger = nerlift.load(model)
        by_line = {each.record.line: each.score for each in nerlift.audit(tagger, records)}
        scores, peer = np.array([by_line[each.line] for each in records]), cleanlab_scores(tagger, records)
        row = {"wrong in the top 50": is_wrong[scores.argsort()[-50:]].mean()}
        for name, part in {"all": slice(None), "other half": is_odd}.items():
            ours, *theirs = (average_precision_score(is_wrong[part], each[part]) for each in (scores, *peer))
            row |= {
                f"{name}, audit": ours,
                f"{name}, cleanlab": max(theirs),
                f"{name}, ratio": ours / max(theirs),
            }
        rows.append(row)
        print(f"{model}:", "; ".join(f"{name} {value:.3f}" for name, value in row.items()), flush=True)
    for name in rows[0] if rows[1:] else ():
        values = [float(row[name]) for row in rows]
        print(f"{name}: {mean(values):.3f} ± {stdev(values):.3f}")


if __name__ == "__main__":
    typer.run(main)
