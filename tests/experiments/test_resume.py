import shutil
import signal
from pathlib import Path

import pytest
import torch

import nerlift
from nerlift.experiments.run import run_folder

SAMPLES = Path(nerlift.__file__).parent / "samples"
SOURCE_DATA = "source.data.train=corpus:sample_news/train.conll"


def saved_step(folder):
    return torch.load(Path(folder, run_folder.LAST), weights_only=True)["global_step"]


def fail():
    raise MemoryError


def test_a_killed_process_resumes_to_the_same_weights(runs):
    process = runs.start("trainer.max_epochs=8", "out=killed")
    runs.wait_for("killed/checkpoints/last.ckpt", process)
    process.send_signal(signal.SIGSTOP)
    assert "Another process" in runs.here("trainer.max_epochs=8", "out=killed", "resume=true").stderr
    process.kill()
    runs.finish(process)
    assert "resume=true" in runs.here("trainer.max_epochs=8", "out=killed").stderr
    assert "Resuming" in runs.here("trainer.max_epochs=8", "out=killed", "resume=true").stderr
    runs.here("trainer.max_epochs=8", "out=whole")
    assert runs.result("killed") == runs.result("whole")


# An epoch has eight batches.
@pytest.mark.parametrize(
    ("settings", "signalled", "saved"),
    [
        ([], [3, 7, 8, 9, 16], [3, 7, 8, 9, 16]),
        (["trainer.accumulate_grad_batches=3"], [2, 3], [2, 3]),
        (["trainer.val_check_interval=0.5"], [4], [8]),
        (["trainer.max_steps=20", "trainer.max_epochs=-1"], [3, 8, 16], [3, 8, 16]),
        (["trainer.limit_train_batches=5"], [5, 7], [5, 7]),
        (["trainer.max_epochs=4", "trainer.check_val_every_n_epoch=2"], [8, 19], [8, 19]),
    ],
)
def test_sigterm_saves_and_the_run_goes_on_as_if_it_had_not_stopped(runs, settings, signalled, saved):
    runs.here(*settings, "out=whole")
    for signalled_step, step in zip(signalled, saved, strict=True):
        runs.stop_at(signalled_step)
        assert runs.here(*settings, "out=stopped", "resume=true").returncode == 128 + signal.SIGTERM
        assert saved_step("stopped") == step
    assert runs.here(*settings, "out=stopped", "resume=true").returncode == 0
    assert runs.result("stopped") == runs.result("whole")


@pytest.mark.parametrize("method", ["lift", "init_frozen", "mult_init"])
def test_adapting_resumes_after_ctrl_c_even_in_a_moved_folder(runs, method):
    runs.here("out=source")
    settings = ["source.model=source", SOURCE_DATA, f"method={method}"]
    runs.here(*settings, "out=whole", command="adapt")
    runs.stop_at(11, signal.SIGINT)
    assert runs.here(*settings, "out=stopped", command="adapt").returncode == 128 + signal.SIGINT
    Path("stopped").rename("moved")
    assert "Resuming" in runs.here(*settings, "out=moved", "resume=true", command="adapt").stderr
    assert runs.result("moved") == runs.result("whole")


def test_patience_and_the_best_weights_come_back(runs):
    settings = ["trainer.max_epochs=30", "optim.patience=2", "optim.lr=0.1"]
    runs.here(*settings, "out=whole")
    steps = saved_step("whole")
    assert steps < 30 * 8
    for step in (steps - 4, steps):
        runs.stop_at(step)
        assert runs.here(*settings, "out=stopped", "resume=true").returncode
    runs.here(*settings, "out=stopped", "resume=true")
    assert runs.result("stopped") == runs.result("whole")


def test_a_run_that_lacks_only_its_scores_gets_them_and_a_finished_one_is_left_alone(runs):
    runs.here("out=run")
    result, model = runs.result("run"), runs.files("run/model")
    Path("run/metrics.json").unlink()
    runs.here("out=run", "resume=true")
    assert (runs.result("run"), runs.files("run/model")) == (result, model)
    files = runs.files("run")
    assert "finished already" in runs.here("out=run", "resume=true").stderr
    assert "already holds" in runs.here("out=run").stderr
    assert runs.files("run") == files


def test_a_changed_setting_or_corpus_is_refused_by_name(runs):
    for name in ("mine.conll", "renamed.conll"):
        shutil.copy(SAMPLES / "sample_news/train.conll", name)
    runs.stop_at(3)
    runs.here("data.train=mine.conll", "out=run")
    files = runs.files("run")
    refused = runs.here("data.train=mine.conll", "optim.lr=0.01", "out=run", "resume=true")
    assert "optim.lr was 0.05 and is now 0.01" in refused.stderr
    with Path("mine.conll").open("a") as file:
        file.write("\nOslo B-LOC\n")
    refused = runs.here("data.train=mine.conll", "out=run", "resume=true")
    assert "the content of data.train has changed" in refused.stderr
    assert runs.files("run") == files
    assert runs.here("data.train=renamed.conll", "out=run", "resume=true").returncode == 0


def test_a_run_inside_its_input_folder_is_no_part_of_the_input(runs):
    for name, text in (("a", "Oslo"), ("b", "Rome")):
        Path(f"notes/{name}").mkdir(parents=True)
        Path(f"notes/{name}/1.txt").write_text(f"{text} is big.")
        Path(f"notes/{name}/1.ann").write_text(f"T1\tLOC 0 4\t{text}\n")
    settings = ["data.train=notes/a", "data.dev=notes/b/1.txt", "out=notes/a/run", "resume=true"]
    runs.here(*settings)
    assert "finished already" in runs.here(*settings).stderr
    Path("notes/b/1.ann").write_text("T1\tORG 0 4\tRome\n")
    assert "the content of data.dev has changed" in runs.here(*settings).stderr


def test_a_run_that_slurm_requeued_resumes_by_itself(runs, monkeypatch):
    runs.stop_at(3)
    runs.here("out=run")
    for name in ("SLURM_RESTART_COUNT", "SLURM_JOB_ID", "SLURM_NTASKS"):
        monkeypatch.setenv(name, "4")
    resumed = runs.here("out=run")
    assert (resumed.returncode, "Resuming" in resumed.stderr) == (0, True)


def test_a_run_that_failed_before_its_first_checkpoint_leaves_its_folder_free(runs):
    runs.at_step(2, fail)
    with pytest.raises(MemoryError):
        runs.here("out=run")
    assert runs.here("out=run", "seed=5").returncode == 0
    assert "seed: 5" in Path("run/config.yaml").read_text()
