import gc
import mmap
import platform
from pathlib import Path

import pytest

from nerlift.garbage import collector_paused, release_memory


@pytest.mark.parametrize("switch", [gc.disable, gc.enable])
def test_the_collector_is_left_as_it_was_found_even_after_an_error(switch):
    switch()
    before = gc.isenabled()
    with pytest.raises(KeyError), collector_paused():
        raise KeyError(gc.isenabled())
    after = gc.isenabled()
    gc.enable()
    assert after == before


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Only glibc's heap keeps its holes.")
def test_the_holes_between_live_blocks_are_given_back():
    def resident_megabytes():
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE / 1e6

    blocks = [b"x" * (80_000 + number % 2) for number in range(1250)]
    del blocks[::2]
    before = resident_megabytes()
    release_memory()
    assert before - resident_megabytes() > 30
