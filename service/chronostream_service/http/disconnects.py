"""Giving up work whose caller has gone."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from starlette.types import Receive

from chronostream_service.problems import ProblemError

T = TypeVar("T")


class CallerLeft(ProblemError):
    def __init__(self) -> None:
        super().__init__(499, "caller_left", "The caller closed the connection before its reply was ready.")


async def unless_caller_leaves(receive: Receive, work: Coroutine[Any, Any, T]) -> T:
    """Cancels `work` when an ASGI request, already read, is dropped. vLLM then stops generating."""

    async def leaving() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass

    working, watching = asyncio.create_task(work), asyncio.create_task(leaving())
    try:
        await asyncio.wait((working, watching), return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise CallerLeft
        return working.result()
    finally:
        working.cancel()
        watching.cancel()
        await asyncio.gather(working, watching, return_exceptions=True)
