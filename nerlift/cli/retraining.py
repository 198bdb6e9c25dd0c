"""What `audit` and `curve` share: how to train models on parts of a file."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from nerlift.labelling.fitting import Fit
    from nerlift.tagging.model import Model
    from nerlift.text.sentence import Sentence

Source = Annotated[
    str | None,
    typer.Option(
        metavar="MODEL", help="Adapt this model with the defaults, and ignore how MODEL was trained."
    ),
]


def is_training_file(model: "Model", records: Sequence["Sentence"]) -> bool:
    """Not all of it need have been trained on: a part may have been held out, or added since."""
    from nerlift.text.segmenting.pieces import training_sentences
    from nerlift.text.splits.fingerprints import count_seen

    sentences = training_sentences(records) if model.history.trained_on else []
    return 4 * count_seen(sentences, model.history.trained_on) > len(sentences)


def fit_for(model: str, source: str | None) -> tuple["Fit", "Model | None"]:
    """Return a way to train, and the model that it starts from."""
    if source is None:
        from nerlift.experiments.run.retraining import as_its_run_did

        return as_its_run_did(model)
    from nerlift.labelling.fitting import Adapting
    from nerlift.tagging.opening import load_model

    return Adapting(start := load_model(source)), start
