"""The service's settings. Each is a `CHRONOSTREAM_*` variable; perception and reasoning have their own."""

import ipaddress
import os
import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

KIB, MIB, GIB = 2**10, 2**20, 2**30

_Commas = Annotated[tuple[str, ...], NoDecode]


def _default_data_dir() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "chronostream"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="CHRONOSTREAM_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    host: str = Field("127.0.0.1", description="The address to listen on.")
    port: int = Field(8400, ge=0, le=65535, description="The port to listen on.")
    mapper_port: int = Field(0, ge=0, le=65535, description="A mapper's, for health and metrics. 0: any.")
    store: SecretStr | None = Field(None, description="A Redis URL. Unset, `serve` uses SQLite.")
    data: Path = Field(default_factory=_default_data_dir, description="The folder of the SQLite store.")
    blobs: str | None = Field(
        None, description="A folder, or s3://BUCKET/PREFIX, for pictures and old history."
    )
    log_format: Literal["auto", "json", "text"] = Field("auto", description="`auto` is text on a terminal.")
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    drain_s: int = Field(0, ge=0, description="How long it goes on serving, unready, after SIGTERM.")

    api_keys: SecretStr | None = Field(None, description="tenant:key,… A tenant may have several.")
    allow_open: bool = Field(False, description="Serve beyond loopback with no keys.")
    import_tenants: _Commas = Field((), description="Tenants that may import, where there are keys.")
    cors_origins: _Commas = Field((), description="Web origins that may call the API, or *.")

    max_message_bytes: PositiveInt = Field(16 * MIB, description="A streamed message.")
    max_body_bytes: PositiveInt = Field(32 * MIB, description="A request's body, but for an import.")
    max_pixels: PositiveInt = Field(2**24, description="One picture or depth map, decoded.")
    max_objects: PositiveInt = Field(5000, description="In one session's memory.")
    max_session_bytes: PositiveInt = Field(4 * GIB, description="Stored for one session.")
    max_sessions: PositiveInt = Field(10_000, description="For one tenant.")
    max_sockets: PositiveInt = Field(2000, description="For one tenant, on each gateway.")
    max_requests_per_s: PositiveFloat = Field(2000, description="For one tenant, on each gateway.")
    max_work_s: PositiveFloat = Field(10.0, description="CPU time for one question or plan.")
    max_uploads: int = Field(2, ge=0, le=100, description="Recordings that a gateway takes at once.")
    max_upload_bytes: PositiveInt = Field(1 * GIB, description="One such recording.")
    max_upload_s: PositiveFloat = Field(3600, description="How long one may take to arrive and be read.")

    window: PositiveInt = Field(32, description="Messages that a client may keep unanswered.")
    max_buffered_bytes: PositiveInt = Field(1 * GIB, description="Unanswered input on one gateway.")
    max_inbox_bytes: PositiveInt = Field(32 * MIB, description="One session's backlog before acks wait.")
    max_all_inboxes_bytes: PositiveInt = Field(1 * GIB, description="All backlogs before acks wait.")
    cached_sessions: PositiveInt = Field(256, description="Sessions whose history a gateway keeps at hand.")

    lease_s: PositiveFloat = Field(4.0, description="How long a silent mapper keeps its sessions.")
    idle_s: PositiveFloat = Field(20.0, description="How long a mapper keeps a session with no input.")
    max_leases: PositiveInt = Field(256, description="Sessions that one mapper holds at once.")
    live_deadline_s: PositiveFloat = Field(10.0, description="How long `live` pace waits for perception.")

    @field_validator("cors_origins", "import_tenants", mode="before")
    @classmethod
    def _split(cls, listed: object) -> object:
        if not isinstance(listed, str):
            return listed
        return tuple(item.strip().rstrip("/") for item in listed.split(",") if item.strip())

    @field_validator("api_keys")
    @classmethod
    def _keys_are_well_formed(cls, keys: SecretStr | None) -> SecretStr | None:
        if keys is not None:
            _parse_keys(keys)
        return keys

    @property
    def tenants_by_key(self) -> dict[str, str]:
        return {} if self.api_keys is None else _parse_keys(self.api_keys)


def _parse_keys(keys: SecretStr) -> dict[str, str]:
    tenants: dict[str, str] = {}
    for number, pair in enumerate(filter(str.strip, keys.get_secret_value().split(",")), 1):
        tenant, _, key = (part.strip() for part in pair.partition(":"))
        if not re.fullmatch(r"[\w.@-]+", tenant) or not re.fullmatch(r"[!-~]+", key):
            raise ValueError(f"entry {number} is not tenant:key; write, for example, acme:s3cret,lab:0ther")
        if tenants.setdefault(key, tenant) != tenant:
            raise ValueError(f"entry {number} repeats another tenant's key; give each its own")
    if not tenants:
        raise ValueError("it holds no key; write tenant:key, or leave it unset")
    return tenants
