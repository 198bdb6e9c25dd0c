"""What a new user does, with the shipped BiLSTM and no network. It runs on every system."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import nerlift

SAMPLES = Path(nerlift.__file__).with_name("samples")


def test_adapt_evaluate_tag_and_export(tmp_path):
    def run(*arguments, **options):
        environment = {**os.environ, "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "2"}
        done = subprocess.run(
            [sys.executable, *map(str, arguments)],
            capture_output=True,
            cwd=tmp_path,
            env=environment,
            **options,
        )
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout

    test, text = SAMPLES / "sample_posts/test.conll", "Zoë saw Coldplay in Manchester on saturday"
    run(
        "-m",
        "nerlift",
        "adapt",
        "source.model=nerlift:fast",
        "data=sample_posts",
        "trainer.max_epochs=8",
        "out=run",
    )
    assert json.loads(run("-m", "nerlift", "eval", "run", test, "--json", "--plot", "plot.png"))["f1"] > 0.6
    assert run("-m", "nerlift", "tag", "run", test, "--to", "parquet").startswith(b"PAR1")
    entities = json.loads(run("-m", "nerlift", "tag", "run", input=text.encode()))["entities"]
    run("-m", "nerlift", "export", "run", "--name", "posts", "--out", "dist")
    zipfile.ZipFile(tmp_path / "dist/posts-1.0-py3-none-any.whl").extractall(tmp_path)
    script = f"import json, posts; print(json.dumps([each.text for each in posts.load().tag([{text!a}])[0]]))"
    assert json.loads(run("-c", script)) == [entity["text"] for entity in entities] != []
