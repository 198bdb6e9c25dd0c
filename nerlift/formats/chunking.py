"""A stream of records in chunks that are worth a call to the network, without waiting for a slow source."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, wait
from threading import Thread

from nerlift.text.sentence import Sentence

CHUNK_TOKENS = 30_000
# For raw text, which is cut into tokens later.
_CHARACTERS_A_TOKEN = 5


def in_chunks(records: Iterable[Sentence], patience: float | None = None) -> Iterator[list[Sentence]]:
    """Yield about `CHUNK_TOKENS` tokens at a time, or what has arrived after `patience` seconds.

    If reading fails, the records before the fault are yielded first.
    """
    source = iter(records)
    arrived: deque[Sentence] = deque()

    def read_chunk(more: Future[bool]) -> None:
        size = 0
        try:
            while size < CHUNK_TOKENS and (record := next(source, None)) is not None:
                arrived.append(record)
                size += (len(record) or len(record.text) // _CHARACTERS_A_TOKEN) + 1
            more.set_result(size >= CHUNK_TOKENS)
        except Exception as error:
            more.set_exception(error)

    while True:
        more: Future[bool] = Future()
        # Not an executor's thread: the program must be able to end while this one waits for input.
        Thread(target=read_chunk, args=[more], daemon=True).start()
        finished = False
        while not finished:
            finished = bool(wait([more], patience).done)
            if arrived:
                yield [arrived.popleft() for _ in range(len(arrived))]
        if not more.result():
            return
