from collections import Counter

from nerlift.tagging.history import History
from nerlift.text.sentence import Sentence
from nerlift.text.splits.fingerprints import name_fingerprint


def test_it_keeps_its_own_names_and_not_its_sources():
    source = History().followed_by([Sentence(["Oslo"], [(0, 1, "LOC")])], Counter())
    history = source.followed_by([Sentence(["St", ".", "Ives", "is"], [(0, 3, "LOC")])], Counter())
    assert history.names == {name_fingerprint("ST. IVES")}
    assert History.restore(history.describe()) == history


def test_a_history_with_no_names_still_loads():
    assert History.restore({"word_counts": {"a": 2}, "trained_on": "01" + "00" * 7}) == History({"a": 2}, {1})
