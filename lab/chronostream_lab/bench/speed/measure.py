"""One measured number, with the target that it is held to, if it has one."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Measure:
    name: str
    value: float
    unit: str = ""
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self) -> bool | None:
        if self.at_most is not None:
            return bool(self.value <= self.at_most)
        return None if self.at_least is None else bool(self.value >= self.at_least)

    def __str__(self) -> str:
        line = f"{self.name:<52}{round(self.value, 2):>10g} {self.unit:<4}"
        if self.met is None:
            return line.rstrip()
        target = f"at least {self.at_least:g}" if self.at_most is None else f"at most {self.at_most:g}"
        return f"{line} {target}: {'met' if self.met else 'MISSED'}"


def against(ours: list[Measure], releases: list[Measure], at_most: float) -> list[Measure]:
    """Each figure, the release's, and the first as a multiple of the second."""
    return [
        measure
        for own, other in zip(ours, releases, strict=True)
        for measure in (
            own,
            Measure(f"{other.name}: the release", other.value, other.unit),
            Measure(f"{own.name}: against it", own.value / other.value, "×", at_most=at_most),
        )
    ]
