"""How a route reaches the vision-language model."""

import asyncio

from fastapi import Request

from chronostream_client.wire.questions import Question
from chronostream_memory.geometry.arrays import RgbImage
from chronostream_memory.language.setting import Setting
from chronostream_memory.planning.planner import Planner
from chronostream_service.access.session import Read, SessionAccess
from chronostream_service.history.layout import Progress
from chronostream_service.reasoning.answering import ModelAnswer
from chronostream_service.reasoning.conversation import Conversation
from chronostream_service.reasoning.errors import ModelError
from chronostream_service.reasoning.phrases import noun_phrases
from chronostream_service.reasoning.prefix import CausalPrefix


async def model_answer(session: SessionAccess, read: Read, question: Question) -> ModelAnswer:
    if (reasoner := session.gateway.reasoner) is None:
        raise ModelError(
            "This server has no model. Start one with `chronostream vllm`, and set CHRONOSTREAM_MODEL_URL."
        )
    prefix = _prefix(session, read, await asyncio.to_thread(session.setting, read))
    try:
        return await reasoner.answer(prefix, question, read.at if read.final else None)
    finally:
        if question.conversation:
            await asyncio.to_thread(_drop_if_outdated, session, question.conversation)


def _drop_if_outdated(session: SessionAccess, conversation: str) -> None:
    """What was forgotten while the model answered must not come back in its conversation."""
    then, now = (Progress.of(head.progress) for head in (session.head, session.current_head()))
    if then.generation != now.generation:
        Conversation(session.documents, conversation).delete()


def model_planner(request: Request, session: SessionAccess, read: Read) -> Planner | None:
    """Make it on the event loop, and use it in a thread. None where no model is set."""
    reasoner = session.gateway.reasoner
    return reasoner.planner(_prefix(session, read), request.receive) if reasoner else None


async def look_for_nouns(session: SessionAccess, text: str, read: Read | None = None) -> None:
    """Has an open-vocabulary perceiver look, from its next keyframe, for what a question or goal names.

    Where `read` holds objects that wait for names, those that may be it go first.
    """
    if _finds_phrases(session) or (read and _awaits_names(session, read)):
        await session.add_phrases(await asyncio.to_thread(noun_phrases, text))


async def look_for_goal(
    session: SessionAccess, read: Read, goal: str, picture: RgbImage | None = None
) -> None:
    """The goal's nouns, and then whatever the model finds to matter to it."""
    await look_for_nouns(session, goal, read)
    if _finds_phrases(session) and (reasoner := session.gateway.reasoner):
        await session.add_phrases(await reasoner.name_objects(_prefix(session, read), goal, picture))


def _finds_phrases(session: SessionAccess) -> bool:
    traits = session.gateway.perceivers.traits(session.config.perception)
    return traits is not None and traits.finds_phrases


def _awaits_names(session: SessionAccess, read: Read) -> bool:
    traits, now = session.gateway.perceivers.traits(session.config.perception), read.past.now
    is_named_late = traits is not None and traits.names and session.config.pace == "live"
    return is_named_late and not now.objects.keys() <= now.embeddings.keys()


def _prefix(session: SessionAccess, read: Read, setting: Setting | None = None) -> CausalPrefix:
    return CausalPrefix(
        session.id,
        session.tenant,
        read.past,
        read.past.frames,
        session.frames.pictures,
        session.documents,
        setting,
    )
