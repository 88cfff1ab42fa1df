"""The objects that a description's noun and colour may stand for, before anything else is asked of them."""

import functools
from dataclasses import replace

from chronostream_memory.graph.model import Object
from chronostream_memory.language import looks, names, wording
from chronostream_memory.language.errors import Unanswerable
from chronostream_memory.language.names import Matches
from chronostream_memory.language.nouns import APPEARANCES, COLORS, ROOMS, TOWERS
from chronostream_memory.language.references import ANAPHORS, Description
from chronostream_memory.language.resolution import telling_apart
from chronostream_memory.language.resolution.stacks import towers
from chronostream_memory.language.resolution.surroundings import Surroundings

_OF_THE_PAST = frozenset({"missing", "seen", "new", "moved"})


class Candidates:
    def __init__(self, around: Surroundings, *, lenient: bool) -> None:
        """`lenient`: a word for a thing's look may go unchecked. The reply then says so."""
        self._now, self._setting, self._notes = around.now, around.setting, around.cited.notes
        self._lenient = lenient
        self._called = functools.cache(self._find_called)

    def of(self, asked: Description, missing: bool) -> Matches:
        """With `missing`, those that have gone too."""
        noun, tests = asked.noun or "object", {rule.test for rule in asked.conditions}
        matches = self._called(noun)
        if asked.noun and noun not in ANAPHORS:
            single = asked.is_singular and not (asked.pick or tests or asked.color)
            if asked.pick or tests or names.is_plural(noun):
                matches = replace(matches, objects=names.with_subkinds(self._now, noun, matches.objects))
            matches = looks.less_guesses(self._now, matches, noun, self._setting, single=single)
        if asked.color:
            written = names.match(self._now, f"{asked.color} {noun}")
            matches = written if written.objects else names.with_color(matches, asked.color)
        found = matches.objects
        if not missing and tests.isdisjoint(_OF_THE_PAST):
            found = [thing for thing in found if thing.state != "missing"]
        if not (asked.noun or asked.among or "supports" in tests):
            found = [thing for thing in found if not names.structure_of(thing)]
        return replace(matches, objects=found)

    def with_parts_named(self, asked: Description) -> Description:
        """A handle is no object of its own, so "the mug with the red handle" is a look of the mug."""
        for rule in asked.conditions if self._setting.embed else ():
            part = rule.to.noun if rule.test == "with" and isinstance(rule.to, Description) else None
            if part and not rule.negated and not names.named(self._now, part):
                rules = tuple(other for other in asked.conditions if other is not rule)
                noun = f"{asked.noun or 'thing'} with {wording.a(part)}"
                return asked.model_copy(update={"noun": noun, "conditions": rules})
        return asked

    def _find_called(self, noun: str) -> Matches:
        if noun in ANAPHORS:
            return Matches(self._referred_to(noun))
        matches = names.match(self._now, noun, self._setting.nameable)
        if matches.objects:
            return matches
        if noun in TOWERS:
            return Matches(telling_apart.only_tower(towers(self._now)))
        first, _, rest = noun.partition(" ")
        kind = names.named(self._now, rest) if first in COLORS else []
        if any(map(names.color_of, kind)):  # A measured colour outranks a look.
            return matches
        if (alike := looks.by_look(self._now, noun, self._setting)).objects:
            return alike
        is_of_look = first in APPEARANCES or first in ROOMS or names.is_known_noun(first)
        may_skip = (
            self._lenient and is_of_look and rest and not (self._now.embeddings or names.is_anything(rest))
        )
        if may_skip and self._called(rest).objects:
            self._notes[f"I couldn't check “{first}”"] = None
            return self._called(rest)
        return matches

    def _referred_to(self, word: str) -> list[Object]:
        if word not in self._setting.referents:
            raise Unanswerable("unsupported", f'It is not clear what "{word}" means. Name the object.')
        return list(filter(None, map(self._now.get, self._setting.referents[word])))
