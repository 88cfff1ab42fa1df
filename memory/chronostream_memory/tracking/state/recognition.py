"""What an image-text model has made of a track's views."""

from collections import Counter

import msgspec

from chronostream_memory.graph.naming import Naming, Viewpoint

MAX_LOGITS = 32
UNLISTED_LOGIT = -10.0
"""Of a label that was not among a view's likeliest."""


class Recognition(msgspec.Struct, frozen=True, omit_defaults=True):
    best: Viewpoint
    latest: Viewpoint
    weight: float
    """The sum of its views' squared qualities, so that the best ones decide."""
    views: int = 1
    logits: dict[str, float] = {}
    plain: bool = False
    colors: dict[str, float] = {}
    """Votes, by the roots of the views' qualities: the largest view may be a mask that ran over."""
    labels: tuple[tuple[str, float], ...] = ()
    """The likeliest, with their chances, once the logits are weighed by its size and shape."""
    background: bool = False
    """It is part of a wall, floor or ceiling, or a fragment of a listed thing."""

    @classmethod
    def of(cls, naming: Naming) -> "Recognition":
        seen = naming.viewpoint
        colors = {naming.color: seen.quality**0.5} if naming.color else {}
        return cls(seen, seen, seen.quality**2, logits=dict(naming.logits), plain=naming.plain, colors=colors)

    @property
    def color(self) -> str | None:
        """None where the views have no majority, and the mean of all its sightings says more."""
        half = sum(self.colors.values()) / 2
        return next((color for color, votes in self.colors.items() if votes > half), None)

    def rate_of(self, other: "Recognition") -> float:
        return other.weight / (self.weight + other.weight)

    def joined(self, other: "Recognition") -> "Recognition":
        rate = self.rate_of(other)
        logits = {
            label: (1 - rate) * self.logits.get(label, UNLISTED_LOGIT)
            + rate * other.logits.get(label, UNLISTED_LOGIT)
            for label in self.logits | other.logits
        }
        likeliest = sorted(logits, key=lambda label: (-logits[label], label))[:MAX_LOGITS]
        better = other if other.best.quality > self.best.quality else self
        return msgspec.structs.replace(
            better,
            latest=other.latest,
            weight=self.weight + other.weight,
            views=self.views + other.views,
            colors=dict(Counter(self.colors) + Counter(other.colors)),
            logits={label: round(logits[label] - logits[likeliest[0]], 2) for label in likeliest},
        )
