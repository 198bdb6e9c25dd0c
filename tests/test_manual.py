"""The examples in the docs and the notebooks run as written, in an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[1]
PAGES = [
    page.stem
    for page in sorted((ROOT / "docs").glob("*.md"))
    if re.search("```(bash|python)\n", page.read_text("utf-8"))
]
INTERPRETERS = {"bash": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch, offline_hub):
    for name, value in offline_hub.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("WANDB_MODE", "offline")


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_examples_run(page):
    """`sh` blocks need a cluster, an account or outside data, and are left out."""
    text = (ROOT / "docs" / f"{page}.md").read_text("utf-8")
    blocks = re.findall(r"^```(bash|python)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert blocks
    for language, interpreter in INTERPRETERS.items():
        script = "\n".join(code for kind, code in blocks if kind == language)
        done = subprocess.run([*interpreter, script], capture_output=True, text=True, timeout=900)
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs_and_draws_a_picture(path):
    notebook = nbformat.read(path, 4)
    # A shell command that fails does not stop a notebook by itself.
    notebook.cells.insert(0, nbformat.v4.new_code_cell("get_ipython().system_raise_on_error = True"))
    NotebookClient(notebook, timeout=900).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
