"""Why words could not be tied to the memory."""

from typing import Literal


class Unanswerable(Exception):
    """The memory cannot tell, several things fit, or the request makes no sense."""

    def __init__(
        self, status: Literal["unknown", "ambiguous", "unsupported"], text: str, objects: tuple[str, ...] = ()
    ) -> None:
        super().__init__(text)
        self.status, self.text, self.objects = status, text, objects


def unknown(text: str) -> Unanswerable:
    return Unanswerable("unknown", text)
