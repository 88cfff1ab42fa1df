"""One measured number, beside its target."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Figure:
    name: str
    value: float
    """A percentage, unless the name gives a unit."""
    samples: int
    """How many questions, things or trials it rests on."""
    at_least: float | None = None
    below: float | None = None

    @property
    def target(self) -> str | None:
        if self.at_least is not None:
            return f">= {self.at_least:g}"
        return None if self.below is None else f"< {self.below:g}"

    @property
    def met(self) -> bool | None:
        if self.at_least is not None:
            return self.value >= self.at_least
        return None if self.below is None else self.value < self.below
