"""Reading the vectors of a spaCy pipeline, without loading the pipeline."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np

from nerlift.errors import NerliftError
from nerlift.lexicon.vectors.reduction import reduce_table
from nerlift.lexicon.vectors.tables import WordTable

VOCAB_FILES = ("vectors", "key2row", "strings.json")


def vocab_folder(name_or_path: str) -> Path:
    """Find the `vocab` folder of an installed package, a package's folder or a saved pipeline."""
    root = Path(name_or_path)
    if not root.is_dir():
        spec = find_spec(name_or_path) if name_or_path.isidentifier() else None
        if not (spec and spec.origin):
            raise NerliftError(
                f"{name_or_path!r} is neither a folder nor an installed spaCy pipeline. "
                "Install one with vectors, as in `python -m spacy download en_core_web_lg`."
            )
        root = Path(spec.origin).parent
    for folder in (root, root / "vocab", *sorted(root.glob("*/vocab"))):
        if all((folder / name).is_file() for name in VOCAB_FILES):
            return folder
    raise NerliftError(f"{root} holds no spaCy vocabulary. Name a pipeline, such as en_core_web_lg.")


def spacy_arrays(folder: Path, name: str, dim: int) -> dict[str, np.ndarray]:
    try:
        from spacy.vocab import Vocab
    except ImportError:
        raise NerliftError("Reading spaCy's vectors needs spaCy: pip install 'nerlift[spacy]'.") from None
    try:
        vocab = Vocab().from_disk(folder, exclude=["lookups"])
    except (ValueError, EOFError) as error:
        raise NerliftError(f"Cannot read the vectors in {folder} ({error}). Install them again.") from None
    pairs = sorted(vocab.vectors.key2row.items(), key=lambda pair: pair[1])
    row_of = {vocab.strings[key]: row for key, row in pairs if key in vocab.strings}
    if not row_of:
        raise NerliftError(
            f"{name} has no table of word vectors (small and floret pipelines have none). "
            "Use one that has, such as en_core_web_lg."
        )
    table = np.asarray(vocab.vectors.data)[: pairs[-1][1] + 1]
    return WordTable.arrays(reduce_table(table, dim, name), row_of)
