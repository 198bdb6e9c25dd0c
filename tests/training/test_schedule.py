from nerlift.recipe import BILSTM
from nerlift.training.schedule import dev_checks

default_epochs = BILSTM.default_epochs


def test_small_corpora_get_many_passes_and_large_ones_few():
    assert [default_epochs(size) for size in (10, 100, 14_041, 10**7)] == [300, 200, 10, 3]


def test_the_last_epoch_is_checked_and_patience_lasts_as_long_whatever_the_epochs_divide_by():
    for epochs in range(20, 301):
        gap, patience = dev_checks(epochs, 20, 8)
        assert epochs % gap == 0 and 0.2 * epochs < gap * patience <= 0.4 * epochs


def test_no_size_of_corpus_is_checked_much_more_than_twenty_times():
    for epochs in map(default_epochs, range(1, 3000)):
        assert 20 <= epochs // dev_checks(epochs, 20, 8)[0] < 40
