import logging
import time

from nerlift import progress
from nerlift.training.trainers import quietly


def test_work_that_is_stuck_in_one_step_is_still_heard_from(monkeypatch, caplog):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0.01)
    caplog.set_level(logging.INFO, "nerlift")

    def wait_for(words):
        deadline = time.monotonic() + 30
        while words not in caplog.text:
            assert time.monotonic() < deadline
            time.sleep(0.01)

    with progress.showing_progress("Reading", 4) as reach, quietly():
        wait_for("Reading: 0:00 so far")
        reach(1)
        wait_for("Reading: 25%, about")
