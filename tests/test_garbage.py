import gc

import pytest

from nerlift.garbage import collector_paused


@pytest.mark.parametrize("switch", [gc.disable, gc.enable])
def test_the_collector_is_left_as_it_was_found_even_after_an_error(switch):
    switch()
    before = gc.isenabled()
    with pytest.raises(KeyError), collector_paused():
        raise KeyError(gc.isenabled())
    after = gc.isenabled()
    gc.enable()
    assert after == before
