"""Servers that are different, small, busy, slow or gone."""

import asyncio

import pytest
from prometheus_client import REGISTRY

from chronostream_service.reasoning.chat import REASONING_TOKENS
from chronostream_service.reasoning.errors import ModelBusy, ModelError, ModelTimeout, PromptTooLong
from tests.support.model_server import HANG, Refusal, refusal


def counted(name, **labels):
    return REGISTRY.get_sample_value(f"chronostream_model_{name}_total", labels) or 0


def ids(request):
    return {part["uuid"] for part in request.parts if "uuid" in part}


def test_pictures_travel_once_and_again_after_a_cache_miss(start_model, start_film):
    model = start_model("Tea.")
    film = start_film(model)
    film.shoot(3)
    hits, cached = counted("images", how="cache_hit"), counted("tokens", kind="cached")
    film.put("What is it?")
    film.put("What is it?")
    model.cache.clear()
    assert film.put("What is it?").value == "Tea."
    assert [sum(bool(p.get("image_url")) for p in request.parts) for request in model.requests] == [3, 0, 3]
    assert len(model.refusals) == 1
    assert (counted("images", how="cache_hit") - hits, counted("tokens", kind="cached") - cached) == (3, 48)


def test_tenants_share_no_cache(start_model, start_film):
    model = start_model("Tea.")
    film = start_film(model)
    film.shoot(2)
    for film.tenant in ("acme", "other"):
        film.put("What is it?")
    first, second = model.requests
    assert len(ids(first) | ids(second)) == 4 and first.body["cache_salt"] != second.body["cache_salt"]


def test_another_server_gets_plain_requests_and_none_of_what_it_refuses(start_model, start_film):
    model = start_model(
        ['{"answer": "B"}', Refusal(400, "response_format is not supported"), "A"], vllm=False
    )
    film = start_film(model)
    film.shoot(2)
    assert [film.put("Which?", options=["tea", "coffee"]).choice for _ in range(2)] == [1, 0]
    assert ["response_format" in request.body for request in model.requests] == [True, True, False]


@pytest.mark.parametrize("vllm", [True, False])
def test_a_refused_schema_is_never_sent_again(start_model, start_film, vllm):
    model = start_model(Refusal(400, "This json_schema is not supported"), vllm=vllm)
    film = start_film(model)
    film.shoot(1)
    assert film.loop.run(film.reasoner.name_objects(film.view(), "Tidy up")) == []
    assert ["response_format" in request.body for request in model.requests] == [True, False]


def test_a_reasoning_model_gets_its_own_limit_with_room_to_think(start_model, start_film):
    def reasoning(request):
        if "max_tokens" in request.body:
            return refusal("max_tokens")
        return refusal("temperature") if "temperature" in request.body else "Tea."

    model = start_model(reasoning, vllm=False)
    film = start_film(model)
    assert [film.put("What is it?", max_tokens=100).value for _ in range(2)] == ["Tea."] * 2
    assert len(model.refusals) == 2
    assert model.requests[-1].body["max_completion_tokens"] == 100 + REASONING_TOKENS


def test_a_server_without_tools_is_asked_for_them_once(start_model, start_film):
    model = start_model("2", tools=False)
    film = start_film(model)
    film.spot("mug", (1, 0, 0))
    assert [film.put("How many handles?").value for _ in range(2)] == [2, 2]
    assert len(model.refusals) == 1 and "structured_outputs" in model.requests[1].body


@pytest.mark.parametrize("traits", [{"vllm": False, "context": 900}, {"images": 5}, {"images": 1}])
def test_an_overflow_gets_a_smaller_prompt_that_still_ends_now(start_model, start_film, traits):
    model = start_model("Tea.", **traits)
    film = start_film(model)
    film.spot("mug", (1, 0, 0))
    film.shoot(100)
    assert film.put("What is in the mug?").value == "Tea."
    assert model.refusals and model.requests[0].times[-1] == 100


def test_a_question_that_can_never_fit_says_so(start_model, start_film):
    film = start_film(start_model(vllm=False, context=600))
    with pytest.raises(PromptTooLong, match="Shorten"):
        film.put("Why " * 1500)


def test_a_busy_server_is_tried_again_a_few_times(start_model, start_film):
    busy = Refusal(503, "queue full")
    film = start_film(start_model([busy, "Tea.", busy, busy, busy]))
    assert film.put("What?").value == "Tea."
    with pytest.raises(ModelError, match="queue full"):
        film.put("What?")


@pytest.mark.parametrize(
    ("traits", "fix"),
    [
        ({"key": "secret"}, "CHRONOSTREAM_MODEL_API_KEY"),
        ({"models": ("llava",)}, "CHRONOSTREAM_MODEL to .* llava"),
    ],
)
def test_a_wrong_setting_is_named(start_model, start_film, traits, fix):
    with pytest.raises(ModelError, match=fix):
        start_film(start_model(**traits)).put("What?")


def test_the_deadline_ends_the_servers_work_too(start_model, start_film):
    model = start_model(HANG)
    with pytest.raises(ModelTimeout):
        start_film(model, model_timeout_s=2).put("What?")
    assert not model.requests or model.abandoned.wait(30)


def test_only_so_many_run_and_wait(start_model, start_film):
    model = start_model([HANG, "Tea."])
    film = start_film(model, model_concurrency=1, model_queue=1)

    async def crowd():
        running = asyncio.create_task(film.asking("What?"))
        assert await asyncio.to_thread(model.hanging.acquire, timeout=30)
        waiting = asyncio.create_task(film.asking("What?"))
        await asyncio.sleep(0)
        with pytest.raises(ModelBusy):
            await film.asking("What?")
        assert len(model.requests) == 1
        running.cancel()
        return await waiting

    assert film.loop.run(crowd()).raw == "Tea."
