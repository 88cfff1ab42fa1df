"""Following a session's events as they happen."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable

from websockets.exceptions import ConnectionClosed

from chronostream_client.transport import Transport, raise_if_final, receive
from chronostream_client.wire.graph import Event, EventPage


async def follow(
    transport: Transport, path: str, page_after: Callable[[int], Awaitable[EventPage]], cursor: int
) -> AsyncGenerator[Event, None]:
    """The socket's events are best effort, so it serves as a doorbell and the events are read by cursor."""
    backoff = transport.backoff()
    while True:
        try:
            async with await transport.connect(path) as socket:
                while True:
                    await receive(socket)
                    backoff.reset()
                    more = True
                    while more:
                        page = await page_after(cursor)
                        cursor, more = page.cursor, page.more
                        for event in page.events:
                            yield event
        except (ConnectionClosed, OSError) as error:
            raise_if_final(error)
            await backoff.pause(error)


async def next_within(events: AsyncGenerator[Event, None], idle_s: float | None) -> Event | None:
    try:
        return await asyncio.wait_for(anext(events), idle_s)
    except asyncio.TimeoutError:
        return None
