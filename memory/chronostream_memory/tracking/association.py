"""Which sighting is which object: first those that stayed put, then those that may have moved."""

import math

import msgspec

from chronostream_memory.geometry import footprints, surfaces
from chronostream_memory.geometry.arrays import Mask, Vec3
from chronostream_memory.geometry.box_fitting import fit_box
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.depth_test import share_on_show
from chronostream_memory.graph.appearance import appearance_gap, size_ratio
from chronostream_memory.tracking import capacity, hints, motion, shapes
from chronostream_memory.tracking.assignment import assign
from chronostream_memory.tracking.depth_view import DepthView, Tests
from chronostream_memory.tracking.gating import Gating
from chronostream_memory.tracking.sightings import FIT_TOLERANCE, VOXEL_REACH, Sighting
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.track import POSSIBLE_LABEL, SAME_LABEL, Track

# Shares of a surface, and ratios of size. Wider gates give fewer duplicates, and join more neighbours.
OTHER_COLOR = 1.3  # An appearance gap that not even the same place outweighs.
_PART_RATIO = 0.3  # A smaller sighting, under another label, is not even compared.
_TOUCH = 0.8  # Points this many contact distances apart are the same point.
_OVERLAPS = 0.4  # Enough for a sighting of the same label to be the object.
_MOSTLY = 0.5  # In one box; or on the surface of what is enclosed.
_ON_IT = 0.6  # Enough under any label.
_MIN_RATIO = 0.5
_MAX_RATIO = 1.6
_TIE_BREAK = 0.3  # The weight of colour, of being confirmed, and of a track id.
_TAKES_IN = 0.7  # A detection has taken a whole object in,
_NO_MORE = 0.8  # and has more in it than that object.
_MIN_SUPPLANTING_RATIO = 0.6
_SAME_SIZE = 0.2
_ALL_ON_IT = 0.85  # Enough for a piece under any label.
_ADVANCED = 0.15  # So much of its place hidden, by a sighting
_ADVANCED_KNOWN = 0.75  # no more of which is known, may be a step towards the camera.
_MAX_JOINED_HEIGHT = 1.15  # Pieces together, over the whole.
_COLOR_SIGHTINGS = 8  # Colour is the mean of about so many. More is steadier, and lags the light.


class Overlap(msgspec.Struct):
    known: float
    """The share of the sighting that lies on the object's surface."""
    covered: float
    """The share of the object's surface on show that the sighting takes in."""
    again: Mask


class Association:
    """One keyframe's matching. `owners` maps each detection's index to the track that it went to."""

    def __init__(self, state: FoldState, view: DepthView, tests: Tests) -> None:
        self._state, self._view, self._tests = state, view, tests
        self._gating = Gating(state, view, tests)
        self._overlaps: dict[tuple[int, int], Overlap] = {}
        self._matched: dict[int, Track] = {}
        self.owners: dict[int, Track] = {}
        self.fresh: list[tuple[Track, Sighting]] = []

    def run(self, sightings: list[Sighting]) -> None:
        state = self._state
        resting = {track.number: track for sighting in sightings for track in self._touched_by(sighting)}
        left = [sighting for sighting in sightings if not self._spans_several(sighting, resting)]
        free = [track for number, track in sorted(resting.items()) if number not in self._matched]
        staying = assign(left, free, self._cost_in_place)
        for sighting, track in staying:
            self._claim(track, sighting)
        left = [sighting for sighting in left if sighting.detections[0] not in self.owners]
        self._note_supplanted(left, free)

        nearby = {track.number: track for track in state.active()} | {n: state.tracks[n] for n in self._tests}
        loose = [track for number, track in sorted(nearby.items()) if number not in self._matched]
        loose = [track for track in loose if self._gating.may_have_left(track)]
        left = self._joined_pieces([s for s in left if not self._is_a_piece(s, staying)], loose)
        moving = assign(left, loose, self._gating.cost)
        for sighting, track in moving:
            self._claim(track, sighting)
        left = [s for s in left if s.detections[0] not in self.owners and not self._is_a_piece(s, moving)]

        for sighting, track in staying:
            self._stay(track, sighting)
        for sighting, track in moving:
            motion.follow(state, self._view, track, sighting, self._tests[track.number])
            self._note(track, sighting)
        for sighting in left:
            self._start(sighting)

    # In place.

    def _touched_by(self, sighting: Sighting) -> list[Track]:
        profile, touched = self._state.profile, []
        for track in self._state.near(sighting.box.center, sighting.box.radius_m + profile.contact_m):
            test = self._tests.get(track.number)
            if test is None or test.empty or track.departure or track.held or track.presence.inferred:
                continue
            if (
                track.share_of(sighting.label) < POSSIBLE_LABEL
                and not _PART_RATIO < size_ratio(sighting.box, track.box) < 2
            ):
                continue
            radius_m = max(
                _TOUCH * profile.contact_m, VOXEL_REACH * max(track.shape.voxel_m, sighting.voxel_m)
            )
            known, _, again = surfaces.touching(sighting.surface, track.surface, radius_m)
            covered = share_on_show(test.classes, again)
            self._overlaps[id(sighting), track.number] = Overlap(known, covered, again)
            touched.append(track)
        return touched

    def _cost_in_place(self, sighting: Sighting, track: Track) -> float | None:
        overlap = self._overlaps.get((id(sighting), track.number))
        if overlap is None:
            return None
        gap = appearance_gap(self._state.profile, sighting, track)
        if gap > OTHER_COLOR:
            return None
        label = track.share_of(sighting.label)
        mutual = min(overlap.known, overlap.covered)
        if label > SAME_LABEL:
            fits = (
                max(overlap.known, overlap.covered) > _OVERLAPS
                or _share_boxed(track.upright, sighting.box) > _MOSTLY
            )
            fits &= not track.presence.enclosed or overlap.known > _MOSTLY
        else:
            # Under another label, only the same surface at the same size is the same thing.
            fits = mutual > _ON_IT and _MIN_RATIO < size_ratio(sighting.box, track.box) < _MAX_RATIO
        if not fits or self._gating.is_contested(sighting, track):
            return None
        hinted = hints.is_hinted(track, self._view.camera, sighting.hint, self._view.t)
        return 3 - overlap.known - overlap.covered - label / 2 + _TIE_BREAK * (gap - track.confirmed - hinted)

    def _spans_several(self, sighting: Sighting, resting: dict[int, Track]) -> bool:
        """Whether one detection took in neighbours that are known to be separate. They all count as seen."""
        inside = [
            track
            for number, track in sorted(resting.items())
            if (overlap := self._overlaps.get((id(sighting), number)))
            and overlap.covered > _TAKES_IN
            and overlap.known < _NO_MORE
            and track.confirmed
            and track.share_of(sighting.label) > SAME_LABEL
            and appearance_gap(self._state.profile, sighting, track) < 1
        ]
        apart = [track for track in inside if any(_are_apart(track, other) for other in inside)]
        for track in apart:
            for other in apart:
                if other.id in track.identity.apart:
                    track.count_apart(other, track.identity.apart[other.id] - 1)
            self._claim(track, sighting)
            self._tests[track.number].shared = True
            track.match(self._view.t)
        return bool(apart)

    def _note_supplanted(self, unmatched: list[Sighting], tracks: list[Track]) -> None:
        # With no check of colour, each keyframe must say so anew.
        for number in () if self._state.profile.identity.checks_color else self._tests:
            self._state.tracks[number].supplant(False)
        for track in tracks:
            free = track.number not in self._matched and not track.presence.enclosed
            if free and any(self._supplants(sighting, track) for sighting in unmatched):
                track.supplant(True)

    def _supplants(self, sighting: Sighting, track: Track) -> bool:
        """Whether it is of another colour, and has the object's surface or its very space."""
        overlap, ratio = self._overlaps.get((id(sighting), track.number)), size_ratio(sighting.box, track.box)
        if overlap is None or appearance_gap(self._state.profile, sighting, track) <= OTHER_COLOR:
            return False
        if _MIN_SUPPLANTING_RATIO < ratio < _MAX_RATIO and min(overlap.known, overlap.covered) > _TAKES_IN:
            return True
        return (
            abs(ratio - 1) < _SAME_SIZE
            and not track.shape.basin_m
            and _share_boxed(track.upright, sighting.box) > _ON_IT
        )

    def _is_a_piece(self, sighting: Sighting, matches: list[tuple[Sighting, Track]]) -> bool:
        """Whether it is the rest of an object that another detection matched. If so, the two are joined."""
        overlaps = [self._overlaps.get((id(sighting), track.number)) for _, track in matches]
        # A detector's second box of one table is no piece of the next, though the two would fit its length.
        on_some = any(overlap and overlap.known > _OVERLAPS for overlap in overlaps)
        for (main, track), overlap in zip(matches, overlaps, strict=True):
            if on_some and not (overlap and overlap.known):
                continue
            on_it = overlap is not None and overlap.known > _ON_IT
            kin = track.share_of(sighting.label) > POSSIBLE_LABEL or (
                on_it
                and self._state.profile.shapes.fine_depth
                and sighting.appearance.rgb
                and not track.shape.basin_m
                and track.box.size[2] > self._state.profile.contact_m
                and overlap
                and overlap.known > _ALL_ON_IT
            )
            if kin and self._join(
                main, sighting, None if on_it else track.shape.whole_size or track.box.size
            ):
                if overlap and (first := self._overlaps.get((id(main), track.number))):
                    first.again |= overlap.again
                self.owners.update(dict.fromkeys(sighting.detections, track))
                return True
        return False

    def _stay(self, track: Track, sighting: Sighting) -> None:
        test, overlap = self._tests[track.number], self._overlaps[id(sighting), track.number]
        track.find()
        advanced = (
            test.nearer >= _ADVANCED and overlap.known < _ADVANCED_KNOWN and self._gating.arrived(sighting)
        )
        if not (track.shape.given or track.dismissed) and not motion.slid(
            self._state, self._view, track, sighting, test, advanced
        ):
            shapes.refine(self._state, self._view, track, sighting, test, overlap.again)
        self._note(track, sighting)

    # Pieces.

    def _joined_pieces(self, sightings: list[Sighting], tracks: list[Track]) -> list[Sighting]:
        """Puts together the halves of a detection that was split, lest each be taken for another object."""
        whole: list[Sighting] = []
        for sighting in sightings:
            for other in whole:
                nearest = min(tracks, key=lambda t: math.dist(t.box.center, other.box.center), default=None)
                if nearest and self._join(other, sighting, nearest.shape.whole_size or nearest.box.size):
                    break
            else:
                whole.append(sighting)
        return whole

    def _join(self, main: Sighting, piece: Sighting, within: Vec3 | None) -> bool:
        """Adds a piece of the same colour to a sighting, if together they are no larger than `within`."""
        profile = self._state.profile
        apart_m = math.dist(main.box.center, piece.box.center)
        if appearance_gap(profile, main, piece) > 1 or (within and apart_m > math.hypot(*within)):
            return False
        both, voxel_m = surfaces.fuse(main.surface, piece.surface, max(main.voxel_m, piece.voxel_m))
        box = fit_box(both, profile.contact_m * FIT_TOLERANCE)
        if within and (
            size_ratio(box, within) > 1 + _SAME_SIZE
            or box.size[2] > _MAX_JOINED_HEIGHT * within[2] + profile.contact_m
        ):
            return False
        main.surface, main.voxel_m, main.box = both, voxel_m, box
        main.detections += piece.detections
        return True

    # Bookkeeping.

    def _claim(self, track: Track, sighting: Sighting) -> None:
        self._matched[track.number] = track
        self.owners.update(dict.fromkeys(sighting.detections, track))
        test = self._tests.get(track.number) or self._view.test(track.surface, track.upright)
        test.sighted = True
        self._tests[track.number] = test

    def _start(self, sighting: Sighting) -> None:
        if not capacity.make_room(self._state):
            return
        track = self._state.add(sighting.box, self._view.t)
        track.describe(dict.fromkeys(sighting.votes, 1e-9), sighting.appearance)
        track.see_from(self._view.position, self._state.ledger.odometer_m)
        shapes.restart(self._state, self._view, track, sighting)
        self._claim(track, sighting)
        self._note(track, sighting)
        self.fresh.append((track, sighting))

    def _note(self, track: Track, sighting: Sighting) -> None:
        track.sight(self._view.t, sighting.token, max(sighting.votes.values()))
        hints.give(self._state, track, self._view.camera, sighting.hint)
        # One corner says less about what a thing is than a view of it all.
        whole = min(1.0, size_ratio(sighting.box, track.box)) ** 2
        rate = whole / min(track.identity.sightings, _COLOR_SIGHTINGS)
        votes = {label: weight * whole for label, weight in sighting.votes.items()}
        track.describe(votes, track.appearance.blended(sighting.appearance, rate))


def _are_apart(first: Track, second: Track) -> bool:
    """Two things stay two if one was seen to come to the other, or they are mostly detected as two."""
    came = len(first.presence.rests) > 1 or len(second.presence.rests) > 1
    return first is not second and (
        came or min(first.identity.apart.get(second.id, 0), second.identity.apart.get(first.id, 0)) > 1
    )


def _share_boxed(first: Box, second: Box) -> float:
    """The share of the smaller box that lies in the other."""
    return footprints.shared_volume_m3(first, second) / max(min(first.volume_m3, second.volume_m3), 1e-9)
