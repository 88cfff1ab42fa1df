"""The model's three jobs: answering a question, planning a move, and naming what to look for."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias, TypeVar

from starlette.types import Receive

from chronostream_client.wire.questions import Question
from chronostream_memory.geometry.arrays import RgbImage
from chronostream_memory.planning.planner import Directive, Planner, Situation, Verdict
from chronostream_service.http.disconnects import unless_caller_leaves
from chronostream_service.reasoning import metrics, phrases, planner
from chronostream_service.reasoning.answering import Dialogue, ModelAnswer
from chronostream_service.reasoning.asking import asking_of
from chronostream_service.reasoning.budget import Load
from chronostream_service.reasoning.chat import Chat
from chronostream_service.reasoning.client import ModelClient
from chronostream_service.reasoning.conversation import Conversation, Exchange
from chronostream_service.reasoning.errors import ModelError, PromptTooLong
from chronostream_service.reasoning.limits import Gate
from chronostream_service.reasoning.pictures import Painter
from chronostream_service.reasoning.policies import DEFAULT_FRAMES
from chronostream_service.reasoning.prefix import CausalPrefix
from chronostream_service.reasoning.prompt import Composer
from chronostream_service.reasoning.settings import ModelSettings

T = TypeVar("T")
Proposing: TypeAlias = Callable[[Situation], Coroutine[Any, Any, Directive | Verdict]]

REPLY_TOKENS = 256
MAX_SHRINKS = 6
NAMING_S = 10.0
"""A new task waits no longer than this for names that it can do without."""

log = logging.getLogger(__name__)


@dataclass
class _Limits:
    """What a prompt may take, and what the last one that was sent did take."""

    tokens: int
    pictures: int
    reply_tokens: int
    with_tools: bool
    sent: Load | None = None


class Reasoner:
    """One for each gateway. Its methods raise `ModelError`, and stop the model's work when cancelled."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._client = ModelClient(settings)
        self._gate = Gate(settings)
        self._painter = Painter(settings.model_frame_pixels)

    async def aclose(self) -> None:
        await self._client.aclose()

    async def answer(self, session: CausalPrefix, question: Question, at: float | None = None) -> ModelAnswer:
        """`at` is the moment asked about, where that is later than the last input that `session` shows."""
        as_of = session.past.now.as_of
        t = max((t for t in (at, as_of) if t is not None), default=-float("inf"))
        name = question.conversation
        conversation = None if name is None else Conversation(session.documents, name)

        def prepare() -> Composer:
            exchanges = conversation.until(t) if conversation else []
            return Composer(session, asking_of(question, session, self._painter), exchanges, self._painter)

        async def attempt(limits: _Limits) -> tuple[Dialogue, ModelAnswer]:
            prompt = await asyncio.to_thread(
                composer.compose, limits.tokens, limits.pictures, limits.with_tools
            )
            limits.sent = prompt.load
            chat = Chat("answer", self._settings.model, (), limits.reply_tokens, session.tenant, session.id)
            dialogue = Dialogue(self._client, self._painter, session, composer.asking, prompt, chat)
            return dialogue, await dialogue.conclude()

        async with self._gate.turn(session.tenant):
            composer = await asyncio.to_thread(prepare)
            dialogue, result = await self._shrinking(attempt, question.max_tokens or REPLY_TOKENS)
        if conversation and dialogue.turn.answer is not None:
            until_s = -1.0 if as_of is None else session.seconds(as_of)
            await asyncio.to_thread(conversation.add, Exchange(t, until_s, dialogue.turn))
        return result

    def evict(self, session: str) -> None:
        self._painter.evict(session)

    def planner(self, session: CausalPrefix, receive: Receive | None = None) -> Planner:
        """Make it on the event loop, and call it from a thread. `receive` is the caller's ASGI channel."""

        async def proposing(situation: Situation) -> Directive | Verdict:
            work = self._propose(replace(session, past=situation.past), situation)
            return await (unless_caller_leaves(receive, work) if receive else work)

        return _ModelPlanner(proposing, asyncio.get_running_loop())

    async def name_objects(
        self, session: CausalPrefix, goal: str, picture: RgbImage | None = None
    ) -> list[str]:
        """Phrases for perception. Empty where the model fails, since the goal's own nouns can serve."""

        def compose() -> Chat:
            messages = self._painter.paint(
                session, phrases.naming_messages(session, goal, picture, self._painter)
            )
            model = self._settings.planner
            return Chat(
                "name", model, messages, phrases.REPLY_TOKENS, session.tenant, session.id, phrases.SHAPE
            )

        try:
            async with self._gate.turn(session.tenant, NAMING_S):
                reply = await self._client.complete(await asyncio.to_thread(compose))
        except ModelError as error:
            log.warning("The model named no objects for session %s. %s", session.id, error)
            return []
        return phrases.read_phrases(reply.text)

    async def _propose(self, session: CausalPrefix, situation: Situation) -> Directive | Verdict:
        def compose(limits: _Limits) -> Chat:
            room = Load(limits.tokens, limits.pictures)
            messages, limits.sent = planner.planning_messages(session, situation, self._painter, room)
            painted, model = self._painter.paint(session, messages), self._settings.planner
            return Chat(
                "plan", model, painted, limits.reply_tokens, session.tenant, session.id, planner.SHAPE
            )

        async def attempt(limits: _Limits) -> str:
            return (await self._client.complete(await asyncio.to_thread(compose, limits))).text

        async with self._gate.turn(session.tenant):
            said = await self._shrinking(attempt, planner.REPLY_TOKENS)
        return await asyncio.to_thread(planner.read_proposal, said, situation)

    async def _shrinking(self, attempt: Callable[[_Limits], Awaitable[T]], reply_tokens: int) -> T:
        """Tries again with a smaller prompt for as long as the server finds it too large."""
        server = await self._client.server()
        context = min(self._settings.model_context_tokens, server.context_tokens or 2**31)
        reply_tokens = min(reply_tokens, context // 2)
        pictures = DEFAULT_FRAMES["all"] if server.max_images is None else server.max_images
        with_tools = self._settings.model_tools and "tools" not in server.refused[self._settings.model]
        limits = _Limits(context - reply_tokens, pictures, reply_tokens, with_tools)
        for _ in range(MAX_SHRINKS):
            try:
                return await attempt(limits)
            except PromptTooLong:
                if (sent := limits.sent) is None:
                    raise
                metrics.RETRIES.labels("overflow").inc()
                if server.max_images is not None and sent.pictures > server.max_images:
                    limits = replace(limits, pictures=server.max_images, sent=None)
                else:
                    limits = replace(limits, tokens=sent.tokens // 2, sent=None)
        return await attempt(limits)


@dataclass(frozen=True)
class _ModelPlanner:
    proposing: Proposing
    loop: asyncio.AbstractEventLoop
    name: Literal["model"] = "model"

    def propose(self, situation: Situation) -> Directive | Verdict:
        return asyncio.run_coroutine_threadsafe(self.proposing(situation), self.loop).result()
