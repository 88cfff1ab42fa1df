"""Tenant keys, and the tickets that stand in for them on one session."""

import base64
import hashlib
import hmac
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import get_args

import msgspec
from starlette.requests import HTTPConnection

from chronostream_client.wire.sessions import Scope
from chronostream_service.problems import ProblemError

OPEN_TENANT = "default"
"""Whose every session is where the server has no keys."""
TICKET_PREFIX = "cst1."


class Claims(msgspec.Struct, frozen=True, array_like=True):
    session: str
    scopes: tuple[Scope, ...]
    expires_at: float


@dataclass(frozen=True)
class Ticket:
    """Its claims are not to be believed until `verify` has passed."""

    text: str
    claims: Claims

    @classmethod
    def signed(cls, claims: Claims, secret: bytes) -> "Ticket":
        payload = msgspec.msgpack.encode(claims)
        signature = hmac.digest(secret, payload, "sha256")
        return cls(f"{TICKET_PREFIX}{_base64(payload)}.{_base64(signature)}", claims)

    @classmethod
    def parse(cls, text: str) -> "Ticket":
        payload = text.removeprefix(TICKET_PREFIX).partition(".")[0]
        try:
            return cls(text, msgspec.msgpack.decode(base64.urlsafe_b64decode(payload + "=="), type=Claims))
        except (ValueError, msgspec.DecodeError):
            raise unauthorized("The ticket is not valid. Ask for a new one.") from None

    def verify(self, secret: bytes) -> None:
        if not hmac.compare_digest(self.text.encode(), Ticket.signed(self.claims, secret).text.encode()):
            raise unauthorized("The ticket is not valid. Ask for a new one.")
        if time.time() >= self.claims.expires_at:
            raise unauthorized("The ticket has expired. Ask for a new one.")


ALL_SCOPES: tuple[Scope, ...] = get_args(Scope)


class Keys:
    def __init__(self, tenants_by_key: Mapping[str, str]) -> None:
        self._digests = [(_digest(key), tenant) for key, tenant in tenants_by_key.items()]
        self.tenants = frozenset(tenants_by_key.values() or [OPEN_TENANT])

    def identify(self, connection: HTTPConnection) -> str | Ticket:
        """A tenant, or a ticket that is still to be verified."""
        scheme, _, bearer = connection.headers.get("authorization", "").partition(" ")
        bearer = bearer.strip() if scheme.lower() == "bearer" else ""
        if bearer.startswith(TICKET_PREFIX):
            return Ticket.parse(bearer)
        if not bearer and (ticket := connection.query_params.get("ticket")):
            return Ticket.parse(ticket)
        if not self._digests:
            return OPEN_TENANT
        if not bearer:
            raise unauthorized(
                "Give a key or a ticket, as `Authorization: Bearer` or in a client's CHRONOSTREAM_API_KEY."
            )
        # Every key is compared, by digest, so that the time taken tells nothing of any.
        given = _digest(bearer)
        if tenants := [tenant for digest, tenant in self._digests if hmac.compare_digest(digest, given)]:
            return tenants[0]
        raise unauthorized("The key is not known. Check it against the server's CHRONOSTREAM_API_KEYS.")


def unauthorized(detail: str) -> ProblemError:
    return ProblemError(401, "unauthorized", detail, {"WWW-Authenticate": "Bearer"})


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()


def _base64(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()
