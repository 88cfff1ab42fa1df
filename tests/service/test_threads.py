import asyncio
import threading

import pytest

from chronostream_service import logs
from chronostream_service.gateway.threads import MAX_THREADS, in_thread
from tests.support.service_api import PATIENCE_S


def test_a_call_gives_its_result_or_its_error_and_knows_its_request():
    async def calls():
        logs.request_id.set("r1")
        assert await in_thread(logs.request_id.get) == "r1"
        assert await in_thread(threading.get_ident) != threading.get_ident()
        with pytest.raises(ValueError, match="seven"):
            await in_thread(int, "seven")

    asyncio.run(calls())


def test_calls_run_side_by_side_up_to_the_limit_and_one_cancelled_while_it_waits_never_runs():
    together, released, ran = threading.Barrier(MAX_THREADS + 1), threading.Event(), []

    def hold():
        together.wait(PATIENCE_S)
        return released.wait(PATIENCE_S)

    async def calls():
        holding = [asyncio.create_task(in_thread(hold)) for _ in range(MAX_THREADS)]
        await asyncio.to_thread(together.wait, PATIENCE_S)
        dropped, kept = (asyncio.create_task(in_thread(ran.append, name)) for name in ("dropped", "kept"))
        await asyncio.sleep(0)
        dropped.cancel()
        holding.pop().cancel()
        released.set()
        assert all(await asyncio.gather(*holding))
        await kept

    asyncio.run(calls())
    assert ran == ["kept"]
