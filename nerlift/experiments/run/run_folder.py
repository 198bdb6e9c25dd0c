"""A run's folder, in which nothing that an earlier run wrote is ever replaced."""

import filecmp
import json
import logging
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from omegaconf import OmegaConf

from nerlift.errors import NerliftError
from nerlift.experiments.config.settings import Settings
from nerlift.experiments.run.identity import Identity, differences
from nerlift.lexicon.vectors.tables import MANIFEST_FILE, TABLE_FILE, VECTOR_FILES
from nerlift.storage import atomic

log = logging.getLogger(__name__)

CONFIG, METRICS, MODEL, PREDICTIONS = "config.yaml", "metrics.json", "model", "test.conll"
IDENTITY, CHECKPOINTS, LOGS = "identity.json", "checkpoints", "logs"
BEST, LAST = f"{CHECKPOINTS}/best.ckpt", f"{CHECKPOINTS}/last.ckpt"
HISTORY = "history.json"
_RESULTS = (METRICS, MODEL, PREDICTIONS, LAST)
# Written before there is anything to keep. The identity, first to come and last to go, marks them as ours.
_BEGINNINGS = (CONFIG, HISTORY, CHECKPOINTS, LOGS, IDENTITY)
# All that a run puts in those folders. Anything else there is the user's.
_CONTENTS = (
    BEST,
    *(f"{CHECKPOINTS}/{name}" for name in VECTOR_FILES),
    f"{LOGS}/metrics.csv",
    f"{LOGS}/wandb",
)
_IDENTITY_KEYS = {
    "seed",
    "data.train",
    "method.name",
    "method.from_source",
    "optim.patience",
}
_DRAFT = re.compile(r"\.(.+)\.[0-9a-f]{8}\.partial")


class NeverStarted(NerliftError):
    """Settings that Lightning refused only when asked to train."""


def has_checkpoint(out: Path) -> bool:
    return (out / LAST).exists()


def has_results(out: Path) -> bool:
    return any((out / name).exists() for name in _RESULTS)


def check_usable(out: Path, identity: Identity, resume: bool) -> None:
    """Refuse a folder that holds anything to keep, unless it is this very run's and is to be resumed."""
    if out.exists() and not out.is_dir():
        raise NerliftError(f"out is {out}, which is a file. Give a new folder.")
    found = [name for name in (*_RESULTS, *_BEGINNINGS) if (out / name).exists()]
    if is_ours := _is_a_run(out):
        found = [name for name in found if name in _RESULTS]
    if found and not (resume and is_ours):
        start = "Go on with resume=true, give" if is_ours and METRICS not in found else "Give"
        end = ", or delete that run first" if is_ours else ": nerlift cannot tell that it wrote them"
        raise NerliftError(f"{out} already holds {', '.join(found)}. {start} another out={end}.")
    if found and (changes := differences(_read(out / IDENTITY), identity)):
        raise NerliftError(
            f"The run in {out} cannot be resumed: {'; '.join(changes)}. Undo that, or give another out=."
        )


def _is_a_run(out: Path) -> bool:
    try:
        return json.loads((out / IDENTITY).read_bytes()).keys() >= _IDENTITY_KEYS
    except OSError, ValueError, AttributeError, RecursionError:
        return False


@contextmanager
def locked(out: Path, wait: bool) -> Iterator[None]:
    """Keep other runs out for as long as this process lives. Folders made in vain are removed."""
    made = [folder for folder in (out, *out.parents) if not folder.exists()]
    lock = FileLock(path := out / ".nerlift.lock")
    try:
        with writing(out):
            out.mkdir(parents=True, exist_ok=True)
            _acquire(lock, out, wait)
        yield
    finally:
        if lock.is_locked:
            with suppress(OSError):
                path.unlink()
            lock.release()
        with suppress(OSError):
            for folder in made:
                folder.rmdir()


def _acquire(lock: FileLock, out: Path, wait: bool) -> None:
    try:
        lock.acquire(blocking=False)
    except Timeout:
        if not wait:
            raise NerliftError(
                f"Another process is training in {out}. Stop it, or give another out=."
            ) from None
        log.info("Another process is running this job. Waiting for it.")
        lock.acquire(poll_interval=0.5)


@contextmanager
def writing(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise NerliftError(
            f"The run could not write to {out} ({error}). Make room or give permission there, "
            "then give the same command with resume=true."
        ) from None


@contextmanager
def begun(out: Path, settings: Settings, identity: Identity) -> Iterator[None]:
    """Clear away what a killed or failed run left unfinished, and say which run this is."""
    own = {Path(name).name for name in (*_RESULTS, *_BEGINNINGS, *_CONTENTS)}
    for path in [*out.glob(".*.partial"), *out.glob(f"{CHECKPOINTS}/.*.partial")]:
        if (draft_of := _DRAFT.fullmatch(path.name)) and draft_of[1] in own:
            _remove(path)
    if not has_results(out):
        _clear(out)
        for name, text in (
            (IDENTITY, json.dumps(identity, indent=2)),
            (CONFIG, OmegaConf.to_yaml(asdict(settings))),
        ):
            with atomic(out / name) as draft:
                draft.write_text(text, encoding="utf-8")
    try:
        yield
    except NeverStarted:
        if not has_results(out):
            _clear(out)
        raise


def _clear(out: Path) -> None:
    if not _is_a_run(out):
        return
    for name in (*_CONTENTS, CONFIG, HISTORY, IDENTITY):
        _remove(out / name)
    for name in (CHECKPOINTS, LOGS):
        with suppress(OSError):
            (out / name).rmdir()


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def share_vectors(job: Path) -> None:
    """Make a finished job's vector tables read-only links to one copy that its sweep keeps."""
    for table in (job / folder / TABLE_FILE for folder in (MODEL, CHECKPOINTS)):
        # A file system may have no links, and each job then keeps its own.
        with suppress(OSError):
            shared = job.parent / ".sweeps" / "vectors" / _read(table.with_name(MANIFEST_FILE))["fingerprint"]
            shared.parent.mkdir(parents=True, exist_ok=True)
            if not shared.exists():
                shared.hardlink_to(table)
                shared.chmod(shared.stat().st_mode & ~0o222)
            elif filecmp.cmp(shared, table, shallow=False):
                with atomic(table, durable=False) as draft:
                    draft.hardlink_to(shared)


def read_metrics(out: Path) -> dict[str, Any]:
    return _read(out / METRICS)


def _read(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except ValueError:
        raise NerliftError(f"{path} is damaged. Give another out=, or delete that run first.") from None


def write_metrics(out: Path, metrics: dict[str, Any]) -> None:
    """Write the file whose presence says that the run finished."""
    with atomic(out / METRICS) as draft:
        draft.write_text(json.dumps(metrics, indent=2) + "\n")
