"""What one operation works with: the resolver, and the unit and the options that the reply must suit."""

from collections.abc import Sequence
from dataclasses import dataclass

from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph.model import Object
from chronostream_memory.language import wording
from chronostream_memory.language.errors import unknown
from chronostream_memory.language.references import Description, Thing
from chronostream_memory.language.resolution import telling_apart
from chronostream_memory.language.resolution.resolver import Resolver
from chronostream_memory.language.units import Unit, convert
from chronostream_memory.questions import close_calls, option_words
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

    def with_its_place_settled(self, thing: Thing) -> Thing:
        """In "the pillows on the bed to my right" the side tells which bed, where there are several."""
        if isinstance(thing, Description) and (lowered := thing.lowered()):
            place = lowered.conditions[-1].to
            assert isinstance(place, Description)
            if len(self.matches(place.without_tests()).objects) > 1 and self.meant(place):
                return lowered
        return thing

    def counted(self, thing: Thing, *, missing: bool = False) -> list[Object]:
        """Every object that fits; none only where that is a sure answer."""
        matches = self.matches(thing, missing=missing)
        if matches.objects and matches.by_likeness:
            raise unknown(telling_apart.likeness(thing, matches.objects))
        if not matches.objects and (doubt := self.doubt(thing, matches)):
            raise doubt
        if not matches.objects and (nearly := close_calls.against_none(self, Description.of(thing))):
            self.cite(*nearly)
            raise unknown(telling_apart.borderline(thing, nearly))
        return matches.objects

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
