"""Many callers, one tagger: whatever arrives while a batch is tagged makes up the next."""

import asyncio
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from nerlift.tagging.prediction import Tagged
from nerlift.tagging.tagger import Tagger
from nerlift.text.batching import batch_slices

# A long request goes in turns of this many characters, so that a short one does not wait for all of it.
_TURN = 5_000
_BATCH = 50_000


class _Turn(NamedTuple):
    texts: Sequence[str]
    answer: asyncio.Future[list[Tagged]]


class Batcher:
    def __init__(self, tagger: Tagger) -> None:
        self._tagger, self._thread = tagger, ThreadPoolExecutor(1, "nerlift")
        self._waiting: deque[_Turn] = deque()
        self._worker: asyncio.Task[None] | None = None

    async def predict(self, texts: Sequence[str]) -> list[Tagged]:
        found: list[Tagged] = []
        for part in batch_slices(texts, _TURN):
            self._waiting.append(turn := _Turn(texts[part], asyncio.get_running_loop().create_future()))
            if self._worker is None or self._worker.done():
                self._worker = asyncio.create_task(self._work())
            found += await turn.answer
        return found

    async def _work(self) -> None:
        while self._waiting:
            turns, size = [], 0
            while self._waiting and size < _BATCH:
                turns.append(turn := self._waiting.popleft())
                size += sum(map(len, turn.texts))
            await self._answer(turns)

    async def _answer(self, turns: Sequence[_Turn]) -> None:
        if not (turns := [turn for turn in turns if not turn.answer.done()]):
            return
        texts = [text for turn in turns for text in turn.texts]
        try:
            found = await asyncio.get_running_loop().run_in_executor(
                self._thread, self._tagger.predict, texts
            )
        except Exception as error:
            if len(turns) == 1 and not turns[0].answer.done():
                turns[0].answer.set_exception(error)
            for turn in turns:  # One caller's text must not fail the others.
                await self._answer([turn])
            return
        for turn in turns:
            own, found = found[: len(turn.texts)], found[len(turn.texts) :]
            if not turn.answer.done():
                turn.answer.set_result(own)
