"""Which sighting is which track: first those that stayed put, then those that may have moved."""

import math
from collections.abc import Sequence

from chronostream_memory.geometry import footprints
from chronostream_memory.geometry.arrays import Mask
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph.appearance import OTHER_COLOR, appearance_gap, size_ratio
from chronostream_memory.preemption import yield_point, yielding
from chronostream_memory.tracking import capacity, existence, hints, motion, separation, shapes
from chronostream_memory.tracking.assignment import assign, assign_among
from chronostream_memory.tracking.depth_view import DepthView, Tests
from chronostream_memory.tracking.gating import Gating
from chronostream_memory.tracking.overlaps import ALL_ON_IT, ON_IT, Overlaps
from chronostream_memory.tracking.pieces import Pieces
from chronostream_memory.tracking.sightings import Sighting
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.track import SAME_LABEL, Track

# Shares of a surface, and ratios of size. Wider gates give fewer duplicates, and join more neighbours.
_OVERLAPS = 0.4  # Enough for a sighting of the same label to be the track.
_MOSTLY = 0.5  # In one box; or on the surface of what is enclosed.
_MUTUAL, _AGREED = 0.3, 1.1  # For regions: either share, and their sum.
_MIN_RATIO, _MAX_RATIO = 0.5, 1.6  # Under another label.
_TIE_BREAK = 0.3  # The weight of colour, of being confirmed, of a track id, and of a radius of distance.
_SUPPLANTS, _MIN_SUPPLANTING_RATIO, _SAME_SIZE = 0.7, 0.6, 0.2  # For a thing of another colour in its place.
_ADVANCED = 0.15  # So much of its place hidden, by a sighting
_ADVANCED_KNOWN = 0.75  # no more of which is known, may be a step towards the camera.
_COLOR_SIGHTINGS = 8  # Colour is the mean of about so many. More is steadier, and lags the light.


class Association:
    """One keyframe's matching. `owners` maps each detection's index to the track that it went to."""

    def __init__(
        self,
        state: FoldState,
        view: DepthView,
        tests: Tests,
        sightings: list[Sighting],
        masks: Sequence[Mask | None],
    ) -> None:
        self._state, self._view, self._tests, self._sightings = state, view, tests, sightings
        self._gating = Gating(state, view, tests)
        self._overlaps = Overlaps(state, view, tests, sightings, masks)
        self._pieces = Pieces(state, view, self._overlaps)
        self._matched: set[Track] = set()
        self.owners: dict[int, Track] = {}
        self.fresh: list[tuple[Sighting, Track]] = []

    def run(self) -> None:
        state = self._state
        for sighting in self._sightings:
            for track in self._pieces.several_in(sighting):  # They count as seen, and keep their shapes.
                self._claim(sighting, track)
                self._tests[track.number].shared = True
                track.match(self._view.t)
        free = [track for track in self._overlaps.tracks() if track not in self._matched]
        left, places = self._left(), {track: place for place, track in enumerate(free)}
        near = ((row, track) for row, sighting in enumerate(left) for track in self._overlaps.of(sighting))
        pairs = ((row, places[track]) for row, track in near if track in places)
        staying = assign_among(pairs, left, free, self._cost_in_place)
        for match in staying:
            self._claim(*match)
        self._note_supplanted(free)
        self._join_pieces(staying)
        self._pieces.note_whole(staying)

        nearby = {*state.active(), *map(state.tracks.__getitem__, self._tests)} - self._matched
        loose = sorted(filter(self._gating.may_have_left, nearby), key=lambda track: track.number)
        unmatched = self._pieces.joined([s for s in self._left() if id(s) not in self._pieces.parted], loose)
        moving = assign(unmatched, loose, self._gating.cost)
        for match in moving:
            self._claim(*match)
        self._join_pieces(moving, unmatched)

        for match in yielding(staying):
            self._stay(*match)
        for sighting, track in yielding(moving):
            motion.follow(state, self._view, track, sighting, self._tests[track.number])
            self._note(sighting, track)
        for sighting in self._left(
            [*unmatched, *(s for s in self._sightings if id(s) in self._pieces.parted)]
        ):
            self._start(sighting)
        self._note_apart([*staying, *self.fresh])

    def _left(self, sightings: list[Sighting] | None = None) -> list[Sighting]:
        sightings = self._sightings if sightings is None else sightings
        return [sighting for sighting in sightings if sighting.detections[0] not in self.owners]

    def _cost_in_place(self, sighting: Sighting, track: Track) -> float | None:
        overlap = self._overlaps.of(sighting).get(track)
        if overlap is None:
            return None
        gap, regions = (
            appearance_gap(self._state.profile, sighting, track),
            sighting.region and track.identity.region,
        )
        # In a room the light changes a colour more than a swap is likely to.
        if gap > OTHER_COLOR and not (regions and not self._state.profile.identity.checks_color):
            return None
        label, ratio = track.share_of(sighting.label), size_ratio(sighting.box, track.box)
        if regions:  # One may be any part of the other, so each must be a good share of the other.
            fits = min(overlap.known, overlap.covered) > _MUTUAL and overlap.known + overlap.covered > _AGREED
        elif label > SAME_LABEL:
            boxed = not sighting.region and _share_boxed(track.upright, sighting.box) > _MOSTLY
            fits = boxed or max(overlap.known, overlap.covered) > _OVERLAPS
            fits &= not track.presence.enclosed or overlap.known > _MOSTLY
        else:
            # Under another label, only the same surface at the same size is the same thing.
            fits = min(overlap.known, overlap.covered) > ON_IT and _MIN_RATIO < ratio < _MAX_RATIO
            fits |= overlap.known > ALL_ON_IT and abs(ratio - 1) < _SAME_SIZE and gap < 1
            if (
                sighting.region and gap < 1 and _MIN_RATIO < ratio < _MAX_RATIO
            ):  # Tipped, it loses its shape word.
                fits |= not track.presence.enclosed and _share_boxed(track.upright, sighting.box) > _MOSTLY
        if not fits or self._gating.is_contested(sighting, track):
            return None
        hinted = hints.is_hinted(track, self._view.camera, sighting.hint, self._view.t)
        distance = math.dist(sighting.box.center, track.box.center) / max(
            track.box.radius_m, sighting.box.radius_m
        )
        tie = gap + distance - track.confirmed - hinted
        return 3 - overlap.known - overlap.covered - label / 2 + _TIE_BREAK * tie

    def _note_supplanted(self, tracks: list[Track]) -> None:
        # With no check of colour, each keyframe must say so anew.
        for number in () if self._state.profile.identity.checks_color else self._tests:
            self._state.tracks[number].supplant(False)
        unmatched = self._left()
        for track in yielding(tracks):
            lit = self._state.profile.identity.checks_color or not track.identity.region
            free = lit and track not in self._matched and not track.presence.enclosed
            if free and any(self._supplants(sighting, track) for sighting in unmatched):
                track.supplant(True)

    def _supplants(self, sighting: Sighting, track: Track) -> bool:
        """Whether it is of another colour, and has the track's surface or its very space."""
        overlap, ratio = self._overlaps.of(sighting).get(track), size_ratio(sighting.box, track.box)
        if overlap is None or appearance_gap(self._state.profile, sighting, track) <= OTHER_COLOR:
            return False
        if _MIN_SUPPLANTING_RATIO < ratio < _MAX_RATIO and min(overlap.known, overlap.covered) > _SUPPLANTS:
            return True
        same_size = abs(ratio - 1) < _SAME_SIZE and not track.shape.basin_m
        return same_size and _share_boxed(track.upright, sighting.box) > ON_IT

    def _join_pieces(
        self, matches: list[tuple[Sighting, Track]], among: list[Sighting] | None = None
    ) -> None:
        for sighting in yielding(self._left(among)):
            if track := self._pieces.owner_of(sighting, matches):
                self.owners.update(dict.fromkeys(sighting.detections, track))

    def _stay(self, sighting: Sighting, track: Track) -> None:
        state, view = self._state, self._view
        test, overlap = self._tests[track.number], self._overlaps.of(sighting)[track]
        track.find()
        if not (track.shape.given or track.dismissed or track in self._pieces.parted.values()):
            self._pieces.trim(sighting, track)
            hidden = test.nearer >= _ADVANCED and overlap.known < _ADVANCED_KNOWN
            moved = existence.is_established(state, track) and motion.slid(
                state, view, track, sighting, test, hidden and self._gating.arrived(sighting)
            )
            if not moved and overlap.known < _ADVANCED_KNOWN:
                moved = motion.extended(state, view, track, sighting, self._gating.before(sighting))
            if not moved:
                shapes.refine(state, view, track, sighting, test, overlap.again)
        self._note(sighting, track)

    def _start(self, sighting: Sighting) -> None:
        yield_point()
        state, view = self._state, self._view
        if not capacity.make_room(state):
            return
        for number in self._tests.keys() - state.tracks.keys():  # It gave way.
            del self._tests[number]
        track = state.add(sighting.box, view.t)
        track.describe(dict.fromkeys(sighting.votes, 1e-9), sighting.appearance)
        track.see_from(view.position, state.ledger.odometer_m)
        shapes.restart(state, view, track, sighting)
        self._claim(sighting, track)
        self._note(sighting, track)
        self.fresh.append((sighting, track))
        if whole := self._pieces.parted.get(id(sighting)):
            self._tests[whole.number] = view.test(whole.surface, whole.upright)
            self._tests[whole.number].sighted = True
            separation.vote_apart(whole, track)

    def _claim(self, sighting: Sighting, track: Track) -> None:
        self._matched.add(track)
        self.owners.update(dict.fromkeys(sighting.detections, track))
        if track.number not in self._tests:
            self._tests[track.number] = self._view.test(track.surface, track.upright)
        self._tests[track.number].sighted = True

    def _note(self, sighting: Sighting, track: Track) -> None:
        track.sight(self._view.t, sighting.token, max(sighting.votes.values()), sighting.region)
        hints.give(self._state, track, self._view.camera, sighting.hint)
        # One corner says less about what a thing is than a view of it all.
        whole = min(1.0, size_ratio(sighting.box, track.box)) ** 2
        rate = whole / min(track.identity.sightings, _COLOR_SIGHTINGS)
        votes = {label: weight * whole for label, weight in sighting.votes.items()}
        track.describe(votes, track.appearance.blended(sighting.appearance, rate))

    def _note_apart(self, matches: list[tuple[Sighting, Track]]) -> None:
        """Neighbours that could be taken for one thing have each had a detection of their own."""
        sighted, contact_m = {track: sighting for sighting, track in matches}, self._state.profile.contact_m
        for first, one in sighted.items():
            for second in self._state.around(first, contact_m):
                other = sighted.get(second)
                if other and first.number < second.number and separation.are_kin(first, second):
                    separation.note_both_seen(self._view, (one, first), (other, second))


def _share_boxed(first: Box, second: Box) -> float:
    """The share of the smaller box that lies in the other."""
    return footprints.shared_volume_m3(first, second) / max(min(first.volume_m3, second.volume_m3), 1e-9)
