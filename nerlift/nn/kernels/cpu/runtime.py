"""Threads and memory for the compiled kernels."""

import math
import os
import sys
import threading
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from nerlift.nn.kernels.cpu.free_cores import FreeCores

# Below this many multiplications, waking other threads costs more than it saves.
PARALLEL_WORK = 500_000
# Above this many, the work outlasts any wait for a core that another program has.
_LONG_WORK = 500_000_000

# Numba's fallback thread pool aborts when two callers enter it, so a second caller works alone.
_pool = threading.Lock()
_local = threading.local()
_pool_process = os.getpid()
_cores = FreeCores()
_config: Any = numba.config


def launch(kernel: Any, work: int, *arguments: Any) -> Any:
    """Call `kernel(threads, *arguments)` with as many threads as torch may use, and are free.

    Kernels share out whole outputs, so their results do not depend on that number.
    """
    wanted = torch.get_num_threads()
    threads = wanted if work > _LONG_WORK else _cores.of(wanted)
    if getattr(_local, "threads", None) != threads:
        _choose_pool()
        numba.set_num_threads(min(threads, _config.NUMBA_NUM_THREADS))
        if torch.get_num_threads() != wanted:  # Starting Numba's pool resets OpenMP's thread count.
            torch.set_num_threads(wanted)
        _local.threads = threads
    # OpenMP's threads do not survive a fork.
    if threads == 1 or work < PARALLEL_WORK or os.getpid() != _pool_process or not _pool.acquire(False):
        return kernel(1, *arguments)
    try:
        return kernel(threads, *arguments)
    finally:
        _pool.release()


def _choose_pool() -> None:
    """Numba reads this when it first starts its threads. A user's own choice stands."""
    if _config.THREADING_LAYER != "default":
        return
    if sys.platform == "darwin":
        # There, Numba's OpenMP is another copy than torch's, and two in one process can crash it.
        _config.THREADING_LAYER = "workqueue"
    elif "NUMBA_THREADING_LAYER_PRIORITY" not in os.environ:
        # Numba prefers TBB, which conda and OpenVINO bring. Its threads would fight with torch's.
        _config.THREADING_LAYER_PRIORITY = ["omp", "tbb", "workqueue"]


def empty(*shape: int) -> np.ndarray:
    """Return float32 memory that starts on a cache line. NumPy, unlike torch, asks for huge pages."""
    size = math.prod(shape)
    if size < 1 << 20:
        return torch.empty(shape, dtype=torch.float32, device="cpu").numpy()
    memory = np.empty(size + 16, np.float32)
    start = -memory.ctypes.data % 64 // 4
    return memory[start : start + size].reshape(shape)


def array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()
