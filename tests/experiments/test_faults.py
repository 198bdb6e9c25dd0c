import os
import resource
import shutil
import signal
import sys
from pathlib import Path

import pytest

import nerlift
from nerlift.experiments.run import run_folder
from nerlift.training.checkpoints import read_checkpoint

# Runs the command, and dies just before the file of the given name would take its place for the second time.
KILLED_IN_A_SAVE = """
import os, sys
from nerlift.cli.main import main

name, saves = sys.argv[1], []
def kill(event, arguments):
    if event == "os.rename" and os.path.basename(arguments[1]) == name:
        saves.append(os.truncate(arguments[0], 100) if saves else None)
        if len(saves) == 2:
            os.kill(os.getpid(), 9)
sys.addaudithook(kill)
del sys.argv[:2]
main()
"""


@pytest.mark.parametrize(
    ("given", "named"),
    [
        (["optim.lrr=1"], "Did you mean optim.lr?"),
        (["optim.lr=fast"], "optim.lr"),
        (["data.train=absent.conll"], "absent.conll"),
        (["data.train=empty.conll"], "empty.conll"),
        (["trainer.max_epoch=1"], "Did you mean trainer.max_epochs?"),
        (["trainer.max_epochs=many"], "trainer.max_epochs is many"),
        (["trainer.devices=0"], "trainer.devices is 0"),
        (["trainer.precision=7"], "Precision"),
        (["trainer.val_check_interval=500"], "val_check_interval"),
        (["trainer.strategy=fsdp"], "trainer.strategy is fsdp"),
        (["trainer=ddp", "trainer.num_nodes=2"], "MASTER_ADDR"),
        (["model.unit=3"], "Did you mean model.units?"),
        (["seed=1,2"], "Add -m"),
        (["-m", "optim.lrr=1,2"], "Did you mean optim.lr?"),
        (["-m", "seed=1,2", "data.train=absent.conll"], "absent.conll"),
        (["-m", "seed=1,2", "data.train=empty.conll"], "empty.conll"),
    ],
)
def test_a_mistake_gives_one_line_and_leaves_nothing(runs, given, named):
    Path("empty.conll").touch()
    refused = runs.here(*given, "out=run")
    errors = [line for line in refused.stderr.splitlines() if not line.startswith(("Job run", "Sentences:"))]
    assert (refused.returncode, refused.stdout, len(errors)) == (1, "", 1), errors
    assert errors[0].startswith("Error: ") and named in errors[0]
    assert not Path("run").exists()


def test_a_folder_with_the_users_own_files_of_our_names_is_refused(runs):
    Path("mine/logs").mkdir(parents=True)
    for resume in ("false", "true"):
        assert "already holds logs" in runs.here("out=mine", f"resume={resume}").stderr
    assert [*Path("mine").iterdir()] == [Path("mine/logs")]


def test_a_read_only_folder_is_refused(runs):
    Path("locked").mkdir(0o555)
    as_a_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if as_a_user and not shutil.which("setpriv"):
        pytest.skip("root may write anywhere")
    refused = runs.finish(runs.start("out=locked/run", before=as_a_user))
    assert refused.returncode == 1
    assert "could not write to locked/run" in refused.stderr and refused.stderr.count("\n") == 1


def test_a_full_disk_leaves_the_last_checkpoint_whole(runs):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    runs.at_step(10, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1])))
    try:
        failed = runs.here("out=full")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert failed.returncode == 1 and "could not write to full" in failed.stderr
    assert sorted(path.name for path in Path("full/checkpoints").iterdir()) == ["best.ckpt", "last.ckpt"]
    assert read_checkpoint("full/checkpoints/last.ckpt")["global_step"] == 8
    runs.here("out=full", "resume=true")
    runs.here("out=whole")
    assert runs.result("full") == runs.result("whole")


def test_a_kill_during_a_save_leaves_the_last_checkpoint_whole(runs):
    process = runs.start("out=killed", before=[sys.executable, "-c", KILLED_IN_A_SAVE, "last.ckpt"])
    assert runs.finish(process).returncode == -signal.SIGKILL
    assert [*Path("killed").rglob("*.partial")]
    assert read_checkpoint("killed/checkpoints/last.ckpt")["global_step"] == 8
    runs.here("out=killed", "resume=true")
    runs.here("out=whole")
    assert runs.result("killed") == runs.result("whole")
    assert not [*Path("killed").rglob("*.partial")]


def test_a_damaged_checkpoint_is_refused_by_name(runs):
    runs.stop_at(3)
    runs.here("out=run")
    os.truncate(Path("run", run_folder.LAST), 5000)
    assert "last.ckpt is damaged" in runs.here("out=run", "resume=true").stderr


def test_a_loss_that_is_not_finite_stops_the_run(runs):
    failed = runs.here("optim.lr=1e30", "out=run")
    assert failed.returncode == 1 and "Lower the learning rate" in failed.stderr
    assert not Path("run/model").exists()
    assert runs.here("out=run").returncode == 0


@pytest.mark.parametrize("sweep", [[], ["-m"]])
def test_paths_with_spaces_brackets_and_accents(runs, sweep):
    train, out = "données, l'été [1] (2).conll", "résultats [a] (b)"
    shutil.copy(Path(nerlift.__file__).parent / "samples/sample_news/train.conll", train)
    assert runs.here(*sweep, f"data.train={train}", f"out={out}").returncode == 0
    (model,) = Path(out).rglob("model")
    assert runs.here(*sweep, f"source.model={model}", f"out={out} 2", command="adapt").returncode == 0
