"""Small values that gateways keep with a session: tasks, actions and conversations."""

from dataclasses import dataclass

from chronostream_service.store.interface import Store
from chronostream_service.store.values import Table


@dataclass(frozen=True)
class Documents:
    """Its methods block, so call them off the event loop. Keys start with their kind, as in `task:ID`."""

    store: Store
    session: str
    refusal: Exception | None = None
    """Raised in place of any write that would take more room."""

    def get(self, key: str) -> bytes | None:
        return self.store.get(self.session, Table.DOCUMENTS, [key])[0]

    def starting_with(self, prefix: str) -> list[bytes]:
        keys = [key for key in self.store.keys(self.session, Table.DOCUMENTS) if key.startswith(prefix)]
        return list(filter(None, self.store.get(self.session, Table.DOCUMENTS, keys)))

    def swap(self, key: str, expected: bytes | None, new: bytes | None) -> bool:
        """Writes `new` (None deletes) only if the document is still `expected` (None: absent)."""
        if self.refusal and len(new or b"") > len(expected or b""):
            raise self.refusal
        return self.store.swap(self.session, key, expected, new)
