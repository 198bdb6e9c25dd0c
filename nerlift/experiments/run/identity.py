"""All that a run's result depends on: nerlift's version, the settings, and the content that they name."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from xxhash import xxh3_64_hexdigest

from nerlift.experiments.config.corpora import PREFIX
from nerlift.experiments.config.overrides import PATH_SETTINGS
from nerlift.experiments.config.settings import RANKS, Settings
from nerlift.experiments.run.inputs import digest, paths
from nerlift.lexicon.hub import SHIPPED, hub_config, is_hub_id, model_folder

Identity = dict[str, Any]

_NOT_RESULTS = ("out", "resume", "logger", "trainer.enable_progress_bar", "trainer.log_every_n_steps")
# These may also hold a hub id, a table's name or the values themselves.
_MODELS = ("source.model", "teacher", "model.encoder")
_PATH_OR_NAME = (*_MODELS, "embeddings.path", "data.tag_names")


def affects_result(key: str) -> bool:
    return not f"{key}.".startswith(tuple(f"{name}." for name in _NOT_RESULTS))


def identity_of(settings: Settings) -> Identity:
    """Also refuses a missing file, before any work starts."""
    identity = {key: value for key, value in flat(asdict(settings)) if affects_result(key)}
    method, out = settings.method, Path(settings.out).expanduser().resolve()
    adapter = method.word_adapter
    is_used = {
        "source.model": method.from_source,
        "source.data.train": method.lam,
        **{
            f"method.word_adapter.{name}": adapter.enabled and getattr(adapter, name) != RANKS
            for name in ("pairs", "source_counts", "target_counts")
        },
    }
    for key, value in identity.items():
        if value is None or key not in {*PATH_SETTINGS, *_PATH_OR_NAME} or not is_used.get(key, True):
            continue
        if key in _MODELS and is_hub_id(value):
            # The hub's cache names a folder after its commit.
            identity[key] = {"name": value, "revision": hub_config(value).parent.name}
        elif key in _MODELS and value.startswith(SHIPPED):
            identity[key] = {"content": [digest(model_folder(value))]}
        elif key not in _PATH_OR_NAME or _is_path(value):
            found = paths(value, key)
            identity[key] = {
                "content": [digest(model_folder(path) if key in _MODELS else path, out) for path in found]
            }
    return json.loads(json.dumps({**identity, "nerlift": version("nerlift")}))


def short_hash(identity: Identity) -> str:
    return xxh3_64_hexdigest(json.dumps(identity, sort_keys=True).encode())[:8]


def differences(before: Identity, now: Identity) -> list[str]:
    return [
        f"the content of {key} has changed"
        if isinstance(before.get(key), dict) or isinstance(now.get(key), dict)
        else f"{key} was {before.get(key)} and is now {now.get(key)}"
        for key in {**before, **now}
        if before.get(key) != now.get(key)
    ]


def flat(section: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in section.items():
        if isinstance(value, Mapping):
            yield from flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _is_path(value: Any) -> bool:
    return isinstance(value, str) and (value.startswith(PREFIX) or os.path.exists(os.path.expanduser(value)))  # noqa: PTH110, PTH111 (Path raises on a long list of names)
