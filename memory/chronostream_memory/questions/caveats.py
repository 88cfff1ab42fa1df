"""Saying so when an answer rests on memory or inference, and not on what is in sight."""

from chronostream_memory.graph.model import Object
from chronostream_memory.questions.scene import Scene
from chronostream_memory.questions.wording import be, duration, is_plural, listed, sentence, the

_MOST_NAMED = 3


def caveat(scene: Scene) -> str:
    """Nothing, or sentences with a space before each."""
    things = scene.inquiry.located.values()
    inferred = [thing for thing in things if thing.inferred]
    unseen = [thing for thing in things if not thing.inferred and thing.state in ("occluded", "out_of_view")]
    notes = [*scene.inquiry.notes, *(_inferred(scene, thing) for thing in inferred[:_MOST_NAMED])]
    if len(unseen) == 1:
        thing = unseen[0]
        ago = f", from {duration(scene.t - thing.last_seen)} ago" if scene.t - thing.last_seen >= 0.05 else ""
        its = "their" if is_plural(the(thing)) else "its"
        notes.append(f"{be(the(thing))} {_why_unseen(scene, thing)}, so {its} position is remembered{ago}")
    elif unseen:
        names = listed(map(the, unseen)) if len(unseen) <= _MOST_NAMED else f"{len(unseen)} of these"
        notes.append(f"{names} are out of sight, so their positions are remembered")
    return "".join(f" {sentence(note)}" for note in notes)


def _why_unseen(scene: Scene, thing: Object) -> str:
    cover = scene.now.get(thing.hidden_by) if thing.hidden_by else None
    if cover:
        return f"hidden by {the(cover)}"
    return {"occluded": "hidden", "held": "being held"}.get(thing.state, "out of view")


def _inferred(scene: Scene, thing: Object) -> str:
    unseen = duration(scene.t - thing.last_seen)
    why = f"it is {_why_unseen(scene, thing)}, and was last seen {unseen} ago"
    return f"the position of {the(thing)} is inferred: {why}"
