"""`Idempotency-Key`. The key decides the new thing's id, so a retry on any gateway finds the same thing."""

import hashlib
import secrets
import time
from dataclasses import dataclass
from typing import Annotated

import msgspec
from fastapi import Depends, Header, Request

from chronostream_memory.graph import codec
from chronostream_service.problems import ProblemError
from chronostream_service.store.documents import Documents

IdempotencyKey = Annotated[
    str | None, Header(max_length=255, description="A retry with the same key creates nothing more.")
]


@dataclass(frozen=True)
class Creation:
    key: str | None
    path: str
    request_digest: str

    def id(self, owner: str) -> str:
        """Random, or else always the same for this key and `owner`: a tenant, or a session's id."""
        if not self.key:
            return secrets.token_hex(10)
        # Not `codec.encode`: the id must outlast a change of format.
        return hashlib.sha256(b"\x01" + msgspec.msgpack.encode((owner, self.path, self.key))).hexdigest()[:20]

    def check_same(self, earlier_digest: str) -> None:
        if earlier_digest != self.request_digest:
            detail = "Idempotency-Key: it was used before for another request. Give each request its own."
            raise ProblemError(409, "idempotency_conflict", detail)

    def register(self, documents: Documents) -> float:
        """When this request was first made, in Unix time. Refuses a key that was used for another. Blocks."""
        now, name = time.time(), f"idempotency:{self.id(documents.session)}"
        if not self.key or documents.swap(name, None, codec.encode((self.request_digest, now))):
            return now
        digest, first_made_at = codec.decode(documents.get(name) or b"", tuple[str, float])
        self.check_same(digest)
        return first_made_at


async def _creation(request: Request, idempotency_key: IdempotencyKey = None) -> Creation:
    digest = hashlib.sha256(await request.body()).hexdigest() if idempotency_key else ""
    return Creation(idempotency_key, request.url.path, digest)


Creating = Annotated[Creation, Depends(_creation)]
