"""An exported model as a wheel. Its code is nerlift's own files, under the new package's name."""

import ast
import keyword
import re
import subprocess
import sys
from collections.abc import Iterator
from importlib.metadata import metadata, requires, version
from pathlib import Path

from nerlift.errors import NerliftError

MODEL_FOLDER = "model"
_PACKAGE, _RUNTIME = Path(__file__).parents[1], "nerlift.serving.runtime"
_NEEDS = ("numpy", "onnxruntime", "pyahocorasick", "regex", "tokenizers", "xxhash")
_TAKEN = {*sys.stdlib_module_names, *_NEEDS, "ahocorasick", "nerlift", "huggingface_hub", "torch"}
_INIT = '''\
"""A named-entity tagger, exported by nerlift {version}. `load().tag(texts)` returns each text's entities."""

from pathlib import Path

from {name}._nerlift.errors import NerliftError
from {name}._nerlift.serving.runtime import Tagger
from {name}._nerlift.text.sentence import Entity

__all__ = ["Entity", "NerliftError", "Tagger", "load"]


def load(threads: int | None = None) -> Tagger:
    """By default, it tags on all the processor's cores."""
    return Tagger(Path(__file__).with_name("{folder}"), threads)
'''


def package_name(name: str) -> str:
    """Return the name to import, which has `_` for each `-`."""
    package = name.replace("-", "_")
    if not re.fullmatch(r"[A-Za-z](\w{0,98}[A-Za-z0-9])?", package, re.ASCII) or keyword.iskeyword(package):
        raise NerliftError(f"{name!r} cannot name a package. Use letters, digits and _, as in my_tagger.")
    if package.lower() in _TAKEN:
        raise NerliftError(f"{name!r} is the name of a package that the tagger needs. Choose another.")
    return package


def write_wheel(root: Path, name: str, release: str, card: str, out: Path) -> Path:
    """Pack `root`, which holds the model in `NAME/model`, and return the wheel's path."""
    _copy_code(root / name / "_nerlift", name)
    (root / name / "py.typed").touch()
    init = _INIT.format(name=name, version=version("nerlift"), folder=MODEL_FOLDER)
    (root / name / "__init__.py").write_text(init, "utf-8")
    (about := root / f"{name.lower()}-{release}.dist-info").mkdir()
    needs = {
        need.partition(";")[0] for need in requires("nerlift") or () if re.split(r"\W", need)[0] in _NEEDS
    }
    fields = [
        "Metadata-Version: 2.1",
        f"Name: {name}",
        f"Version: {release}",
        "Summary: A named-entity tagger",
        f"Requires-Python: {metadata('nerlift')['Requires-Python']}",
        "Description-Content-Type: text/markdown",
        *(f"Requires-Dist: {need}" for need in sorted(needs) if "<" not in need),
    ]
    (about / "METADATA").write_text("\n".join([*fields, "", card]), "utf-8", "backslashreplace")
    (about / "WHEEL").write_text(
        "Wheel-Version: 1.0\nGenerator: nerlift\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    )
    subprocess.run([sys.executable, "-m", "wheel", "pack", root, "-d", out], check=True, capture_output=True)
    return next(out.glob("*.whl"))


def _copy_code(destination: Path, name: str) -> None:
    waiting, done = [_RUNTIME], set()
    while waiting:
        source = _file_of(module := waiting.pop())
        if module in done or not source.is_file():
            continue
        done.add(module)
        waiting += _imports(code := source.read_text("utf-8"))
        (copy := destination / source.relative_to(_PACKAGE)).parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(
            re.sub(r"^from nerlift\b", f"from {name}._nerlift", code, flags=re.MULTILINE), "utf-8"
        )
    # A package's own first file may import what the runtime has no use for.
    for folder in (destination, *filter(Path.is_dir, [*destination.rglob("*")])):
        (folder / "__init__.py").touch()


def _file_of(module: str) -> Path:
    return _PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")


def _imports(code: str) -> Iterator[str]:
    """Yield each of nerlift's modules that the code may import as it loads."""
    for node in ast.parse(code).body:
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("nerlift."):
            yield from (str(node.module), *(f"{node.module}.{each.name}" for each in node.names))
