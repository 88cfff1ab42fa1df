"""Tenant keys, and the tickets that stand in for them on one session."""

import base64
import hashlib
import hmac
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import get_args

import msgspec
from cachetools import LRUCache
from starlette.requests import HTTPConnection

from chronostream_client.wire.sessions import Scope
from chronostream_service.config import SessionConfig
from chronostream_service.problems import ProblemError
from chronostream_service.shares import NOBODY

OPEN_TENANT = "default"
"""Whose every session is where the server has no keys."""
TICKET_PREFIX = "cst1."
REMEMBERED_TICKETS = 20_000

ALL_SCOPES: tuple[Scope, ...] = get_args(Scope)


@dataclass(frozen=True)
class Key:
    tenant: str
    digest: bytes


class Claims(msgspec.Struct, frozen=True, array_like=True):
    session: str
    scopes: tuple[Scope, ...]
    expires_at: float
    id: str


@dataclass(frozen=True)
class Ticket:
    """Its claims are not to be believed until `Keys.verify` has passed."""

    text: str
    claims: Claims

    @classmethod
    def signed(cls, claims: Claims, secret: bytes, key: Key) -> "Ticket":
        """It ends with the session's secret or with the key. The secret stops guesses at the key."""
        payload = msgspec.msgpack.encode(claims)
        signature = hmac.digest(secret, key.digest + payload, "sha256")
        return cls(f"{TICKET_PREFIX}{_base64(payload)}.{_base64(signature)}", claims)

    @classmethod
    def parse(cls, text: str) -> "Ticket":
        payload = text.removeprefix(TICKET_PREFIX).partition(".")[0]
        try:
            return cls(text, msgspec.msgpack.decode(base64.urlsafe_b64decode(payload + "=="), type=Claims))
        except (ValueError, msgspec.DecodeError):
            raise unauthorized("The ticket is not valid. Ask for a new one.") from None


class Keys:
    def __init__(self, tenants_by_key: Mapping[str, str]) -> None:
        self._is_open = not tenants_by_key
        listed = tenants_by_key or {"": OPEN_TENANT}
        self._keys = [Key(tenant, _digest(key)) for key, tenant in listed.items()]
        self._tenants_by_ticket: LRUCache[str, str] = LRUCache(REMEMBERED_TICKETS)

    def identify(self, connection: HTTPConnection) -> Key | Ticket:
        """A ticket is still to be verified."""
        scheme, _, bearer = connection.headers.get("authorization", "").partition(" ")
        bearer = bearer.strip() if scheme.lower() == "bearer" else ""
        if bearer.startswith(TICKET_PREFIX):
            return Ticket.parse(bearer)
        if not bearer and (ticket := connection.query_params.get("ticket")):
            return Ticket.parse(ticket)
        if self._is_open:
            return self._keys[0]
        if not bearer:
            raise unauthorized(
                "Give a key or a ticket, as `Authorization: Bearer` or in a client's CHRONOSTREAM_API_KEY."
            )
        # Every key is compared, by digest, so that the time taken tells nothing of any.
        given = _digest(bearer)
        if keys := [key for key in self._keys if hmac.compare_digest(key.digest, given)]:
            return keys[0]
        raise unauthorized("The key is not known. Check it against the server's CHRONOSTREAM_API_KEYS.")

    def known_tenant(self, connection: HTTPConnection) -> str:
        """Whom to charge, as far as can be told without the store. It grants nothing."""
        with suppress(ProblemError):
            given = self.identify(connection)
            return given.tenant if isinstance(given, Key) else self._tenants_by_ticket.get(given.text, NOBODY)
        return NOBODY

    def verify(self, ticket: Ticket, tenant: str, config: SessionConfig) -> None:
        """On the event loop."""
        self._tenants_by_ticket.pop(ticket.text, None)
        genuine = (Ticket.signed(ticket.claims, config.secret, k) for k in self._keys if k.tenant == tenant)
        if not any(hmac.compare_digest(ticket.text.encode(), each.text.encode()) for each in genuine):
            raise unauthorized("The ticket is revoked or not valid, or its key is gone. Ask for a new one.")
        if ticket.claims.id in config.revoked_tickets:
            raise unauthorized("The ticket has been revoked. Ask for a new one.")
        if time.time() >= ticket.claims.expires_at:
            raise unauthorized("The ticket has expired. Ask for a new one.")
        self._tenants_by_ticket[ticket.text] = tenant


def unauthorized(detail: str) -> ProblemError:
    return ProblemError(401, "unauthorized", detail, {"WWW-Authenticate": "Bearer"})


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()


def _base64(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()
