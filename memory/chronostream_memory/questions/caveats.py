"""Saying so when an answer rests on memory or inference, and not on what is in sight."""

from chronostream_memory.graph.model import Object
from chronostream_memory.language.wording import be, duration, it, sentence, several, the
from chronostream_memory.questions.inquiry import Inquiry

_MOST_NAMED = 3


def with_caveats(inquiry: Inquiry, text: str) -> str:
    things = inquiry.cited.located.values()
    inferred = [thing for thing in things if thing.inferred]
    unseen = [thing for thing in things if not thing.inferred and thing.state in ("occluded", "out_of_view")]
    notes = [*inquiry.cited.notes]
    for thing in inferred[:_MOST_NAMED]:
        last = f"I last saw {it(the(thing), 'object')} {duration(inquiry.t - thing.last_seen)} ago"
        notes.append(f"{_unseen(inquiry, thing, text, not notes)}, so this is inferred: {last}")
    if len(unseen) == 1:
        unseen_s = inquiry.t - unseen[0].last_seen
        ago = f", from {duration(unseen_s)} ago" if unseen_s >= 0.05 else ""
        notes.append(f"{_unseen(inquiry, unseen[0], text, not notes)}, so this is remembered{ago}")
    elif unseen:
        names = several(unseen) if len(unseen) <= _MOST_NAMED else f"{len(unseen)} of these"
        notes.append(f"{names} are out of sight, so their positions are remembered")
    return " ".join([text, *map(sentence, notes)])


def _unseen(inquiry: Inquiry, thing: Object, text: str, follows_text: bool) -> str:
    """A pronoun will do straight after a reply that is about this thing."""
    name = the(thing)
    is_subject = text.casefold().removeprefix("yes, ").removeprefix("no, ").startswith(f"{name} ".casefold())
    is_alone = len(inquiry.cited.objects) == 1 and text.casefold().count("the ") == 1 and name in text
    subject = be(it(name) if follows_text and (is_subject or is_alone) else name)
    if cover := inquiry.now.get(thing.hidden_by) if thing.hidden_by else None:
        return f"{subject} hidden" + ("" if the(cover) in text else f" by {the(cover)}")
    return f"{subject} { {'occluded': 'hidden', 'held': 'being held'}.get(thing.state, 'out of view') }"
