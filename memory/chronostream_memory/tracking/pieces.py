"""Detections that are not one whole thing each: pieces of one, and masks that run over several."""

import itertools
import math

import numpy as np
from scipy.spatial import KDTree

from chronostream_memory.geometry import surfaces
from chronostream_memory.geometry.arrays import Vec3
from chronostream_memory.geometry.box_fitting import fit_box
from chronostream_memory.graph.appearance import appearance_gap, recognition_gap, size_ratio
from chronostream_memory.preemption import yielding
from chronostream_memory.tracking import separation, shapes
from chronostream_memory.tracking.depth_view import DepthView
from chronostream_memory.tracking.overlaps import ALL_ON_IT, ON_IT, Overlaps
from chronostream_memory.tracking.sightings import FEWEST_POINTS, VOXEL_REACH, Sighting
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.track import POSSIBLE_LABEL, SAME_LABEL, Track

# Shares of a surface, and ratios of size. Wider gates give fewer duplicates, and join more neighbours.
_TAKES_IN = 0.7  # A detection has taken a whole track in,
_NO_MORE = 0.8  # and has more in it than that track.
_ON_SOME = 0.4  # A detection that lies so far on one track is no piece of the next.
_MAX_JOINED = 1.15  # Pieces together, over the whole.
_OVERGROWN = 1.3  # A sighting this much larger than its track may have run over a neighbour.
_PART = 2  # Regions of different colours join only if their sizes are within this ratio.
_HALF = 0.35  # A piece this large beside the other is a vote to part them, and less is a crumb.
_PARTING_VOTES = 4  # More follows fewer split masks, and parts neighbours later.
_VOTE_EVERY_S = 0.6  # A detector repeats its mistakes, so views closer in time are one vote.


class Pieces:
    """For one keyframe."""

    def __init__(self, state: FoldState, view: DepthView, overlaps: Overlaps) -> None:
        self._state, self._view, self._overlaps = state, view, overlaps
        self._split: set[Track] = set()
        self.parted: dict[int, Track] = {}
        """By the `id` of a sighting that is to start a track: the one that it has been part of."""

    def several_in(self, sighting: Sighting) -> list[Track]:
        """The tracks that one detection took in together, which is a vote that they are one."""
        overlaps = self._overlaps.of(sighting)
        inside = [
            track
            for track, overlap in overlaps.items()
            if overlap.covered > _TAKES_IN
            and not track.dismissed
            and self._overlaps.best_for(track) is sighting
            if sighting.region or self._is_like(sighting, track)
        ]
        apart: set[Track] = set()
        for pair in itertools.combinations(inside, 2):
            if self._may_be_one(*pair):
                separation.vote_together(*pair)
            if all(overlaps[track].known < _NO_MORE for track in pair) and self._stay_two(*pair):
                apart.update(pair)
        return [track for track in inside if track in apart]

    def owner_of(self, sighting: Sighting, matches: list[tuple[Sighting, Track]]) -> Track | None:
        """The track whose other detection this is a piece of. The two sightings are joined."""
        overlaps = self._overlaps.of(sighting)
        known = {track: overlaps[track].known if track in overlaps else 0.0 for _, track in matches}
        on_some = max(known.values(), default=0.0) > _ON_SOME
        for main, track in sorted(matches, key=lambda match: -known[match[1]]):
            if (on_some and not known[track]) or not self._may_belong(sighting, track, known[track]):
                continue
            whole = None if known[track] > ON_IT else track.shape.whole_size or track.box.size
            if whole is None and self._parts(track, main, sighting):
                return None
            if self._join(main, sighting, whole):
                if track in overlaps and (first := self._overlaps.of(main).get(track)):
                    first.again |= overlaps[track].again
                return track
        for _, track in matches:  # The fingers cut a held thing into pieces.
            share = track.held and surfaces.share_within(
                sighting.surface, track.box, self._state.profile.contact_m
            )
            if share > ON_IT and self._is_like(sighting, track):
                return track
        return None

    def note_whole(self, matches: list[tuple[Sighting, Track]]) -> None:
        """A track that one detection took in has a vote less for parting."""
        for sighting, track in matches:
            whole = track not in self._split and self._overlaps.of(sighting)[track].covered > _TAKES_IN
            if whole and track.identity.splits > -_PARTING_VOTES and self._take_vote(track):
                track.count_split(track.identity.splits - 1)

    def joined(self, sightings: list[Sighting], tracks: list[Track]) -> list[Sighting]:
        """Puts together the halves of a moving thing's detection, lest each be taken for another object."""
        if not tracks:
            return sightings

        def size_of_whole(sighting: Sighting) -> Vec3 | None:
            like = [track for track in tracks if self._is_like(sighting, track)]
            nearest = min(like, key=lambda t: math.dist(t.box.center, sighting.box.center), default=None)
            return (nearest.shape.whole_size or nearest.box.size) if nearest else None

        whole: list[tuple[Sighting, Vec3 | None]] = []
        for sighting in yielding(sightings):
            for place, (other, size) in enumerate(whole):
                if size and self._join(other, sighting, size):
                    whole[place] = other, size_of_whole(other)
                    break
            else:
                whole.append((sighting, size_of_whole(sighting)))
        return [sighting for sighting, _ in whole]

    def trim(self, sighting: Sighting, track: Track) -> None:
        """Takes from a sighting what it has of the track's known neighbours."""
        if size_ratio(sighting.box, track.box) < _OVERGROWN:
            return
        for other, overlap in self._overlaps.of(sighting).items():
            distinct = not separation.are_kin(track, other) or separation.votes_apart(track, other) > 0
            if other is track or not (overlap.known and distinct and other.confirmed):
                continue
            points = sighting.surface[:, :3]
            own_m, its_m = (KDTree(each.surface[:, :3]).query(points)[0] for each in (track, other))
            reach_m = max(self._state.profile.contact_m, 2 * VOXEL_REACH * other.shape.voxel_m)
            kept = (own_m <= its_m) | (its_m > reach_m)
            if kept.sum() >= FEWEST_POINTS:
                sighting.surface = sighting.surface[kept]
                sighting.box = fit_box(sighting.surface)

    def _may_be_one(self, first: Track, second: Track) -> bool:
        if len(first.presence.rests) > 1 or len(second.presence.rests) > 1:
            return False  # One was seen to come to the other.
        if first.published_label != second.published_label and min(first.name_score, second.name_score) > 0:
            return False
        # From afar a small thing runs together with whatever it stands on.
        matched = 1 / _PART < size_ratio(first.box, second.box) < _PART
        return separation.are_kin(first, second) and (
            matched or recognition_gap(self._state.profile, first, second) < 1
        )

    def _stay_two(self, first: Track, second: Track) -> bool:
        if not self._may_be_one(first, second):
            return first.confirmed and second.confirmed
        alike = appearance_gap(self._state.profile, first, second) < 1
        return separation.votes_apart(first, second) > (0 if alike else separation.ONE_THING)

    def _is_like(self, sighting: Sighting, track: Track) -> bool:
        alike = appearance_gap(self._state.profile, sighting, track) < 1
        return alike and track.share_of(sighting.label) > SAME_LABEL

    def _may_belong(self, sighting: Sighting, track: Track, known: float) -> bool:
        if sighting.region and track.identity.region:
            return known > ON_IT and recognition_gap(self._state.profile, sighting, track) < 1
        if track.share_of(sighting.label) > POSSIBLE_LABEL or sighting.region:
            return True
        # What lies flat in a tray or on a mat is on its surface too, so there the colour must be the same.
        solid = not track.shape.basin_m and track.box.size[2] > self._state.profile.contact_m
        solid |= appearance_gap(self._state.profile, sighting, track) < 1 / 2
        fine = self._state.profile.shapes.fine_depth and sighting.appearance.rgb is not None
        return known > ALL_ON_IT and solid and fine

    def _parts(self, track: Track, main: Sighting, piece: Sighting) -> bool:
        """Takes two detections on one track as a vote to part it, and does so once there are enough."""
        touch = separation.touch(main, piece)
        if track.departure or track.shape.given or touch > ON_IT or size_ratio(piece.box, main.box) < _HALF:
            return False
        two = separation.are_two(self._view, main, piece)
        self._split.add(track)
        if (touch or two) and self._take_vote(track):  # Otherwise something in front has cut it in two.
            track.count_split(track.identity.splits + 1 + two)
        if track.identity.splits < _PARTING_VOTES:
            return False
        own_m, its_m = (KDTree(each.surface[:, :3]).query(track.surface[:, :3])[0] for each in (main, piece))
        if (own := own_m < its_m).sum() < FEWEST_POINTS:
            return False
        track.count_split(0)
        shapes.cut(self._state, self._view, track, own)
        self.parted[id(piece)] = track
        return True

    def _take_vote(self, track: Track) -> bool:
        if due := not 0 < self._view.t - track.identity.voted < _VOTE_EVERY_S:
            track.note_vote(self._view.t)
        return due

    def _join(self, main: Sighting, piece: Sighting, within: Vec3 | None) -> bool:
        """Adds a piece of the same colour to a sighting, if together they are no larger than `within`."""
        profile = self._state.profile
        far = within is not None and math.dist(main.box.center, piece.box.center) > math.hypot(*within)
        if far or appearance_gap(profile, main, piece) > 1:
            return False
        both, voxel_m = surfaces.fuse(main.surface, piece.surface, max(main.voxel_m, piece.voxel_m))
        box = fit_box(both)
        if within is not None:
            sides, room = (np.array([max(size[:2]), size[2]]) for size in (box.size, within))
            too_large = (sides > _MAX_JOINED * room + profile.contact_m).any()
            if (
                too_large
                or size_ratio(box, within) > _MAX_JOINED
                or separation.are_two(self._view, main, piece)
            ):
                return False
        main.surface, main.voxel_m, main.box = both, voxel_m, box
        main.detections += piece.detections
        return True
