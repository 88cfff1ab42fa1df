"""What each conversation was last about, so that "it" in the next question means that."""

import hashlib
from collections.abc import Sequence

from chronostream_memory.graph import codec
from chronostream_memory.language.references import AFOREMENTIONED, IT, MAX_LISTED, THEM
from chronostream_service.store.documents import Documents

MAX_CONVERSATIONS = 256
"""Of a session. The one that has been silent longest gives way."""

_KEY = "conversation:topics"


def referents(documents: Documents, conversation: str | None) -> dict[str, Sequence[str]]:
    """It blocks. "Them" may be one thing, such as the keys."""
    ids = _decoded(documents.get(_KEY)).get(_digest(conversation)) if conversation else None
    return dict.fromkeys((IT, THEM, AFOREMENTIONED), ids) if ids else {}


def remember(documents: Documents, conversation: str, ids: Sequence[str]) -> None:
    """It blocks. With no ids, "it" means nothing any more: an older topic would be the wrong one."""
    name = _digest(conversation)
    while True:  # A swap fails only because another went through, so all writers finish.
        stored = documents.get(_KEY)
        topics = _decoded(stored)
        if topics.pop(name, None) is None and not ids:
            return
        topics |= {name: tuple(ids)} if 0 < len(ids) <= MAX_LISTED else {}
        if documents.swap(_KEY, stored, codec.encode(dict(list(topics.items())[-MAX_CONVERSATIONS:]))):
            return


def _digest(conversation: str) -> str:
    return hashlib.sha256(conversation.encode(errors="replace")).hexdigest()[:32]


def _decoded(stored: bytes | None) -> dict[str, tuple[str, ...]]:
    return codec.decode(stored, dict[str, tuple[str, ...]]) if stored else {}
