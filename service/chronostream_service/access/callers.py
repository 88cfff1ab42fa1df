"""On whose behalf the present request or stream runs."""

from contextvars import ContextVar

from chronostream_service.shares import Kind, Shares


class Caller:
    """Its `claim` is held from its arrival until it is answered, except while it waits."""

    def __init__(self, shares: Shares, tenant: str) -> None:
        self._shares = shares
        self.tenant = tenant
        self.kind: Kind = "manage"
        self.session = ""
        self.claim = shares.claim(tenant, self.kind)
        self.has_left = False

    def wants(self, tenant: str, kind: Kind, session: str) -> None:
        if (tenant, kind) != (self.tenant, self.kind):
            former, self.claim = self.claim, self._shares.claim(tenant, kind)
            self.claim.renew()
            former.drop()
        self.tenant, self.kind, self.session = tenant, kind, session


CALLER: ContextVar[Caller] = ContextVar("caller")
