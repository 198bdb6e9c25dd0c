import json
import os
import re
import shutil
import signal
from pathlib import Path

import pytest
from omegaconf import OmegaConf

import nerlift
from nerlift.experiments.run import inputs

LEARNS = "trainer.max_epochs=5"


def job(pattern):
    (folder,) = Path("sweep").glob(f"*{pattern}*")
    return folder


def rows(result):
    lines = [line for line in result.stdout.splitlines() if line.startswith(("│", "┃"))]
    return [[cell.strip() for cell in re.split("[│┃]", line)[1:-1]] for line in lines]


def statuses(result):
    return [row[-1] for row in rows(result)[1:]]


def test_a_job_is_the_same_alone_and_a_second_sweep_does_only_what_is_missing(runs):
    first = runs.here("-m", "seed=0,1", LEARNS, "out=sweep")
    dev, test, *_ = runs.result(job("seed=1"))
    assert rows(first)[0] == ["Job", "seed", "Dev F1", "Test F1", "Status"]
    assert rows(first)[2] == ["2", "1", f"{100 * dev['f1']:.2f}", f"{100 * test['f1']:.2f}", "trained"]
    runs.here("seed=1", LEARNS, "out=alone")
    assert runs.result("alone") == runs.result(job("seed=1")) != runs.result(job("seed=0"))
    files = runs.files(job("seed=1"))
    again = runs.here("-m", "seed=2,1", LEARNS, "resume=true", "logger.project=other", "out=sweep")
    assert statuses(again) == ["trained", "done before"]
    assert runs.files(job("seed=1")) == files


def test_each_file_is_read_once_and_a_changed_one_makes_a_new_job(runs, monkeypatch):
    shutil.copy(Path(nerlift.__file__).parent / "samples/sample_news/train.conll", "mine.conll")
    Path("vectors.txt").write_text("the 1 0\nof 0 1\n")
    inputs._read_once.cache_clear()
    read, original = [], inputs.read_records
    monkeypatch.setattr(
        inputs, "read_records", lambda path, how: read.append(path.name) or original(path, how)
    )
    settings = ["-m", "data.train=mine.conll", "embeddings=auto", "embeddings.path=vectors.txt", "out=sweep"]
    assert runs.here(*settings, "seed=0,1").stderr.count("Preparing the vectors") == 1
    assert read.count("mine.conll") == 1
    for changed, addition in (("vectors.txt", "in 1 1\n"), ("mine.conll", "\nOslo B-LOC\n")):
        with Path(changed).open("a") as file:
            file.write(addition)
        assert statuses(runs.here(*settings, "seed=0")) == ["trained"]
    assert read.count("mine.conll") == 2


def test_a_failed_job_loses_no_other_and_sets_the_exit_status(runs):
    result = runs.here("-m", "optim.lr=1e30,-1,0.05", "hydra.sweeper.max_batch_size=1", "out=sweep")
    assert (result.returncode, statuses(result)) == (1, ["failed", "failed", "trained"])
    assert "Job 1: The loss is" in result.stderr and "Job 2: optim.lr is -1" in result.stderr
    assert "2 of 3 jobs failed" in result.stderr


def test_sigterm_stops_the_sweep_and_the_same_command_goes_on(runs):
    runs.stop_at(11)
    stopped = runs.here("-m", "seed=0,1", "out=sweep")
    assert (stopped.returncode, statuses(stopped)) == (128 + signal.SIGTERM, ["stopped"])
    again = runs.here("-m", "seed=0,1", "out=sweep")
    assert again.stderr.count("Resuming") == 1 and statuses(again) == ["trained", "trained"]
    runs.here("out=alone")
    assert runs.result("alone") == runs.result(job("seed=0"))


def test_joblib_jobs_share_the_cache_and_equal_a_run_alone(runs):
    pytest.importorskip("hydra_plugins.hydra_joblib_launcher")
    Path("vectors.txt").write_text("the 1 0\nof 0 1\n")
    vectors = ["embeddings=file", "embeddings.path=vectors.txt"]
    launcher = ["-m", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]
    result = runs.finish(runs.start(*launcher, *vectors, "seed=0,0,-1,1", "out=sweep"))
    assert (result.returncode, statuses(result)[2:]) == (1, ["failed", "trained"]), result.stderr
    assert result.stderr.count("Preparing the vectors") == 1
    assert result.stderr.count("Epoch   1 of") == 2
    runs.here(*vectors, "seed=1", "out=alone")
    assert runs.result("alone") == runs.result(job("seed=1"))


def test_optuna_maximises_dev_f1_past_a_failed_trial_and_repeats_no_work(runs):
    pytest.importorskip("hydra_plugins.hydra_optuna_sweeper")
    search = ["-m", "hydra/sweeper=optuna", "hydra.sweeper.n_trials=10", LEARNS, "out=sweep"]
    search.append("optim.lr=choice(-1,0.0001,0.05)")
    first = runs.here(*search)
    assert first.returncode == 1 and {"failed", "trained"} <= {*statuses(first)}
    (results,) = Path("sweep").glob(".sweeps/*/optimization_results.yaml")
    best, dev = OmegaConf.load(results), json.loads((job("lr=0.05") / "metrics.json").read_text())["dev"]
    assert best.best_value == dev["f1"] > runs.result(job("lr=0.0001"))[0]["f1"]
    again = runs.here(*search)
    assert [row[:-1] for row in rows(again)] == [row[:-1] for row in rows(first)]
    assert "trained" not in statuses(again)


@pytest.mark.parametrize("sampler", ["tpe", "grid"])
def test_a_search_whose_trials_all_fail_says_so(runs, sampler):
    pytest.importorskip("hydra_plugins.hydra_optuna_sweeper")
    search = ["-m", "hydra/sweeper=optuna", "hydra.sweeper.n_trials=2", "optim.lr=choice(1e30,1e31)"]
    search.append(f"hydra/sweeper/sampler={sampler}")
    assert "2 of 2 jobs failed" in runs.here(*search, "out=sweep").stderr


def test_optuna_keeps_its_study_in_a_database(runs):
    optuna = pytest.importorskip("optuna")
    study = ["hydra.sweeper.storage=sqlite:///study.db", "hydra.sweeper.study_name=rates"]
    search = ["-m", "hydra/sweeper=optuna", "hydra.sweeper.n_trials=1", "optim.lr=interval(0.01,0.1)"]
    for _ in range(2):
        assert statuses(runs.here(*search, *study, "out=sweep")) == ["trained"]
    assert len(optuna.load_study("rates", "sqlite:///study.db").trials) == 2


def test_a_job_that_submitit_requeues_resumes_by_itself(runs):
    pytest.importorskip("hydra_plugins.hydra_submitit_launcher")
    epochs = ["trainer.max_epochs=16", "optim.patience=16"]
    process = runs.start("-m", "hydra/launcher=submitit_local", *epochs, "out=sweep")
    runs.wait_for("sweep/*/checkpoints/last.ckpt", process)
    # The job is the child of the process whose number submitit takes for its id.
    logs = runs.wait_for("sweep/.sweeps/*/.submitit/*/*_log.err", process)
    (task,) = Path(f"/proc/{logs.parent.name}/task/{logs.parent.name}/children").read_text().split()
    os.kill(int(task), signal.SIGUSR2)
    result = runs.finish(process)
    assert (result.returncode, statuses(result)) == (0, ["trained"]), result.stderr
    assert "after SIGUSR2" in logs.read_text() and "Resuming" in logs.read_text()
    runs.here(*epochs, "out=alone")
    assert runs.result("alone") == runs.result(job("max_epochs"))
