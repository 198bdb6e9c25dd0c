from itertools import count, islice
from threading import Event

import pytest

from nerlift.formats.chunking import CHUNK_TOKENS, in_chunks
from nerlift.text.sentence import Sentence


@pytest.mark.parametrize("length", [0, 99])
def test_no_more_is_read_than_a_chunk(length):
    numbers = count()
    chunks = list(islice(in_chunks(Sentence(["a"] * length, line=number) for number in numbers), 2))
    read = next(numbers)
    assert [record.line for chunk in chunks for record in chunk] == list(range(read))
    assert read == 2 * CHUNK_TOKENS // (length + 1)


def test_what_has_arrived_does_not_wait_for_the_rest():
    answered = Event()

    def slow_source():
        yield Sentence(["first"])
        answered.wait(10)
        yield Sentence(["second"])

    chunks = in_chunks(slow_source(), patience=0.01)
    assert next(chunks) == [Sentence(["first"])]
    answered.set()
    assert list(chunks) == [[Sentence(["second"])]]


def test_records_before_a_fault_come_first():
    chunks = in_chunks(Sentence([str(1 / number)]) for number in [1, 0, 2])
    assert next(chunks) == [Sentence(["1.0"])]
    with pytest.raises(ZeroDivisionError):
        next(chunks)
