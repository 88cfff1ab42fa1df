"""What one operation works with: the resolver, and the unit and the options that the reply must suit."""

from collections.abc import Sequence
from dataclasses import dataclass

from chronostream_memory.geometry.boxes import Box
from chronostream_memory.language import wording
from chronostream_memory.language.resolution.resolver import Resolver
from chronostream_memory.language.units import Unit, convert
from chronostream_memory.questions import option_words
from chronostream_memory.questions.answer import Evidence

MAX_FRAMES_CITED = 16


@dataclass(eq=False)
class Inquiry(Resolver):
    unit: Unit | None = None
    options: Sequence[str] = ()
    """Without their letters."""

    @property
    def offers_compass(self) -> bool:
        return option_words.is_compass(self.options)

    def evidence(self) -> Evidence:
        tokens = (thing.tokens[-1] for thing in self.cited.objects.values() if thing.tokens)
        frames = self.cited.frames | dict.fromkeys(token.frame for token in tokens if token.frame is not None)
        return Evidence(tuple(self.cited.objects), tuple(self.cited.events), tuple(frames)[:MAX_FRAMES_CITED])

    def say(self, value: float, unit: Unit) -> str:
        """A quantity in the unit asked for."""
        converted = convert(value, unit, self.unit) if self.unit else None
        if self.unit and converted is not None:
            return wording.amount(converted, self.unit)
        return wording.length(value) if unit == "m" else wording.amount(value, unit)

    def say_size(self, box: Box) -> str:
        length, width, height = (
            self.say(side_m, "m") for side_m in (box.length_m, box.width_m, box.height_m)
        )
        return f"{length} by {width}, and {height} high"
