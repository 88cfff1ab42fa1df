"""Embedding the pictures of many callers at once. One session's few crops leave a GPU nearly idle."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from chronostream_memory.geometry.arrays import RgbImage
from chronostream_memory.graph.embeddings import Embedding

MAX_BATCH = 32
"""Pictures. The model takes as many in one pass."""


class _Request(NamedTuple):
    pictures: Sequence[RgbImage]
    reply: asyncio.Future[list[Embedding]]


class PictureBatches:
    """A batch is what has gathered by the time that its turn comes, so nobody waits for one to fill."""

    def __init__(self, embed: Callable[[list[RgbImage]], list[Embedding]], turns: asyncio.Semaphore) -> None:
        self._embed, self._turns = embed, turns
        self._waiting: deque[_Request] = deque()
        self._working: asyncio.Task[None] | None = None

    async def embed(self, pictures: Sequence[RgbImage]) -> list[Embedding]:
        """If it is cancelled while it waits, its pictures are never worked on."""
        request = _Request(pictures, asyncio.get_running_loop().create_future())
        self._waiting.append(request)
        if self._working is None or self._working.done():
            self._working = asyncio.create_task(self._work())
        try:
            return await request.reply
        finally:
            self._waiting = deque(other for other in self._waiting if other is not request)

    async def _work(self) -> None:
        while self._waiting:
            async with self._turns:
                if batch := self._take():
                    await self._answer(batch)

    def _take(self) -> list[_Request]:
        batch, size = [], 0
        while self._waiting and (not size or size + len(self._waiting[0].pictures) <= MAX_BATCH):
            batch.append(self._waiting.popleft())
            size += len(batch[-1].pictures)
        return batch

    async def _answer(self, batch: list[_Request]) -> None:
        try:
            embeddings = await asyncio.to_thread(self._embed, [p for each in batch for p in each.pictures])
        except Exception as error:
            for _, reply in batch:
                if not reply.cancelled():
                    reply.set_exception(error)
            return
        for pictures, reply in batch:
            own, embeddings = embeddings[: len(pictures)], embeddings[len(pictures) :]
            if not reply.cancelled():
                reply.set_result(own)
