"""The scorer, given accounts whose faults are known."""

from dataclasses import replace
from functools import cache

import msgspec
import pytest

from chronostream_lab.bench.memory.account import Account, Claim
from chronostream_lab.bench.memory.score import Scorer
from chronostream_lab.bench.memory.truth import Truth
from chronostream_lab.bench.memory.witness import Witness
from chronostream_lab.sim.episodes import KINDS, build_episode
from chronostream_memory.graph.model import Cause, Event


@cache
def truth_of(kind):
    episode = build_episode(kind, seed=1)
    witness = Witness(episode.stage)
    for _ in episode.stage.world.play(episode.script(), fps=10):
        witness.record(episode.stage.head.capture().truth)
    return Truth(witness)


def flawless(truth):
    claims = {
        sample: [
            Claim(s.thing.id, s.thing.label, s.boxes[sample]) for s in truth.stories if s.glimpsed[sample]
        ]
        for sample in range(0, truth.last + 1, 5)
    }
    events = [
        Event(
            id,
            truth.samples[min(true.latest, truth.last)].t,
            true.type,
            "",
            true.object,
            true.box.center if true.box else None,
            cause=Cause(min(true.causes)) if true.causes else None,
        )
        for id, true in enumerate(truth.events)
        if true.required
    ]
    return Account(claims, events)


def edited(account, edit):
    return replace(
        account, claims={sample: edit(sample, claims) for sample, claims in account.claims.items()}
    )


def required(truth):
    return {(event.type, *sorted(event.causes)) for event in truth.events if event.required} - {("appeared",)}


@pytest.mark.parametrize("kind", KINDS)
def test_the_truth_itself_scores_full_marks(kind):
    score = Scorer(truth_of(kind)).score(flawless(truth_of(kind)))
    assert score.mismatches == []
    assert score.counts["identity/right"] == score.counts["identity/claimed"] > 0


@pytest.mark.parametrize(
    ("kind", "events"),
    [
        ("viewpoint", {("occluded", "viewpoint"), ("reappeared",)}),
        ("occlusion", {("moved", "external"), ("occluded", "external"), ("reappeared",)}),
        ("unwatched", {("moved", "unobserved")}),
        ("twins", {("moved", "external"), ("moved", "unobserved")}),
        ("shell_game", {("moved", "carried"), ("occluded", "external"), ("reappeared",)}),
        ("container", {("moved", "carried")}),
        ("covered_removal", {("missing", "unobserved")}),
        ("action", {("moved", "action"), ("moved", "external")}),
        ("collision", {("moved", "action"), ("moved", "collision")}),
        ("room_move", {("moved", "unobserved")}),
        ("person", {("moved", "external")}),
    ],
)
def test_each_plot_asks_for_the_events_that_it_is_about(kind, events):
    assert events <= required(truth_of(kind))


@pytest.mark.parametrize(
    "kind", ["still", "viewpoint", "look_away", "room_still", "block_row", "two_cameras", "chair_row"]
)
def test_a_move_reported_in_a_still_scene_is_counted(kind):
    truth = truth_of(kind)
    account = flawless(truth)
    claim = account.claims[50][0]
    account.events.append(Event(99, 5.0, "moved", "", claim.id, claim.box.center))
    assert Scorer(truth).score(account).counts["still/false"] == 1


def test_twins_that_swap_ids_lose_identity_and_a_merge_does_not():
    truth = truth_of("twins")

    def renamed(names):
        return edited(
            flawless(truth),
            lambda sample, claims: [
                c._replace(id=names.get(c.id, c.id)) if sample < 80 else c for c in claims
            ],
        )

    swapped = Scorer(truth).score(renamed({"twin 1": "twin 2", "twin 2": "twin 1"})).counts
    merged = Scorer(truth).score(replace(renamed({"twin 1": "old"}), survivors={"old": "twin 1"})).counts
    assert swapped["identity/right"] < 0.85 * swapped["identity/true"]
    assert merged["identity/right"] == merged["identity/true"]


def test_a_duplicate_and_a_ghost_are_spare():
    truth = truth_of("move")

    def with_extras(_, claims):
        ghost = claims[0]._replace(id="ghost", box=claims[0].box.shifted((0, 0, 0.3)))
        return [*claims, claims[0]._replace(id="duplicate"), ghost]

    counts = Scorer(truth).score(edited(flawless(truth), with_extras)).counts
    assert [counts[f"objects/{kind}"] for kind in ("spare", "duplicate", "phantom")] == [2, 1, 1]


def test_a_block_left_where_it_was_hidden_is_not_located():
    truth = truth_of("shell_game")
    account = flawless(truth)
    stale = edited(account, lambda _, claims: [account.claims[0][0], *claims[1:]])
    right, wrong = (Scorer(truth).score(each).counts for each in (account, stale))
    assert (
        right["hidden/located"] == right["hidden/trials"] == wrong["hidden/trials"] > wrong["hidden/located"]
    )


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"cause": Cause("external")}, ["cause"]),
        ({"position": (0.5, 0.5, 0.77)}, ["false", "missed"]),
        ({"t": 1.0}, ["false", "missed"]),
    ],
)
def test_an_event_needs_the_right_cause_place_and_time(change, expected):
    truth = truth_of("unwatched")
    account = flawless(truth)
    account.events = [
        msgspec.structs.replace(e, **change) if e.type == "moved" else e for e in account.events
    ]
    assert [line.partition(":")[0] for line in Scorer(truth).score(account).mismatches] == expected


def test_one_displacement_reported_twice_is_false_once():
    truth = truth_of("move")
    account = flawless(truth)
    account.events += [event for event in account.events if event.type == "moved"]
    counts = Scorer(truth).score(account).counts
    assert counts["moved/said"] == 2 * counts["moved/right"] == 4
