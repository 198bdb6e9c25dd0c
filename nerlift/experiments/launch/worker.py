"""One process of a DDP run, which `processes.run_in_workers` starts and gives its settings."""

import logging
import os
import pickle
import signal
import sys
import threading
import traceback

from nerlift.errors import NerliftError


def main() -> None:
    for name in ("SIGINT", "SIGUSR2"):  # The parent gets these too, and answers with SIGTERM.
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    settings, out, typed, levels, error_file = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    for name, level in levels.items():
        logging.getLogger(name).setLevel(level)
    if logging.lastResort:
        logging.lastResort.setLevel(logging.NOTSET)
    try:
        from nerlift.experiments.run.main import run

        run(settings, out, typed)
    except Exception as error:
        is_explained = isinstance(error, NerliftError | OSError)
        reason = NerliftError(str(error)) if is_explained else RuntimeError(traceback.format_exc())
        error_file.write_bytes(pickle.dumps(reason))
        sys.exit(1)


def _end_with_parent() -> None:
    """The pipe closes however the parent ends, and with the parent goes the lock on the run's folder."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    main()
