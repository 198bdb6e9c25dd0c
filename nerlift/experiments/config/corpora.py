"""Where the named corpora are: in the package, under `$NERLIFT_DATA`, in the cache, or a download away."""

import csv
import logging
import os
from pathlib import Path

from nerlift.errors import NerliftError
from nerlift.experiments.config.ontonotes_split import SHARES, split_newswire
from nerlift.storage import cache_folder

log = logging.getLogger(__name__)

PREFIX = "corpus:"
_SAMPLES = Path(__file__).parents[2] / "samples"
_LICENSED = {
    "conll2003": "CoNLL-2003 needs a licence for its Reuters text: see "
    "https://www.clips.uantwerpen.be/conll2003/ner/ "
    "and https://trec.nist.gov/data/reuters/reuters.html. Its eng.train, eng.testa and eng.testb are "
    "train.txt, dev.txt and test.txt.",
    "ontonotes": "OntoNotes 5.0 needs a licence: see https://catalog.ldc.upenn.edu/LDC2013T19. "
    "Unpack the release as it is.",
}


def locate(location: str, setting: str) -> Path:
    """Return the file or folder that a setting names, as a path or as `corpus:NAME/FILE`."""
    if not location.startswith(PREFIX):
        path = Path(location).expanduser()
        if not location or not path.exists():
            raise NerliftError(f"{setting} is {location!r}, which does not exist. Check the path.")
        return path
    name = location.removeprefix(PREFIX)
    cache = cache_folder() / "data"
    folders = [*(Path(folder).expanduser() for folder in [os.environ.get("NERLIFT_DATA")] if folder), cache]
    for folder in (_SAMPLES, *folders):
        if (path := folder / name).exists():
            return path
    corpus, _, part = name.partition("/")
    if corpus == "ontonotes" and part in SHARES:
        for release in filter(Path.is_dir, (folder / corpus for folder in folders)):
            return split_newswire(release) / part
        name = corpus
    advice = f"Put it at {cache / name}, or at $NERLIFT_DATA/{name}."
    with Path(__file__).with_name("downloads.tsv").open(encoding="utf-8") as table:
        files = [
            row for row in csv.DictReader(table, delimiter="\t") if f"{row['path']}/".startswith(f"{name}/")
        ]
    if not files:
        reason = _LICENSED.get(corpus, "It is not among the corpora that nerlift can download.")
        raise NerliftError(f"{name} was not found. {reason} {advice}")
    for file in files:
        _download(file["url"], file["sha256"], cache / file["path"], advice)
    return cache / name


def _download(url: str, sha256: str, path: Path, advice: str) -> None:
    import pooch

    log.info("Downloading %s", url)
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        pooch.retrieve(url, f"sha256:{sha256}", path.name, path.parent)
    except (OSError, ValueError) as error:
        reason = "its checksum is wrong" if isinstance(error, ValueError) else type(error).__name__
        raise NerliftError(f"{url} could not be downloaded ({reason}). {advice}") from None
