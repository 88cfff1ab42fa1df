"""A frame's dealings with the map: whether its pose is believed, what it adds, and where it really is.

A camera is *tied* to the submaps that its poses are known to agree with. Travel unties it by degrees, and a
break in its poses at once. When others come into view, the frame is compared with them, and they are tied if
it agrees. If not, or if they lie round a loop, their objects are shielded from it until the loop is closed,
or the poses prove to be of a new origin, or the world to have changed.
"""

from chronostream_memory.geometry.arrays import Pose, RgbImage, Vec3
from chronostream_memory.geometry.poses import Transform
from chronostream_memory.mapping import (
    anchoring,
    breaks,
    cameras,
    origins,
    reconciling,
    relocalization,
    relocation,
)
from chronostream_memory.mapping.consistency import Consistency, Patches
from chronostream_memory.mapping.fusion import Scan
from chronostream_memory.mapping.local_maps import LocalMaps
from chronostream_memory.mapping.loop_closure import Loop
from chronostream_memory.mapping.submaps import Submaps
from chronostream_memory.tracking.depth_view import CLEAR, DepthView, Tests
from chronostream_memory.tracking.presence import FOUND
from chronostream_memory.tracking.state.atlas import Break, Doubt, SubmapState
from chronostream_memory.tracking.state.fold_state import FoldState

LOOP_EVERY_S = 1.0
SPLIT_AFTER_S = 2.0
"""Of contradiction after a break, which a loop's closure may yet explain."""
UNSURE_S, STRAINED_S, SUSPECT_S = 2.0, 6.0, 20.0
"""The longest that objects are shielded: from frames that fit loosely, from those that do not fit, and from
those that contradict the map, or that after a break share next to nothing with it."""
AWAY_S = 10.0
"""An object that has been unseen for longer is not being watched as it leaves."""
MAX_COMPARED = 4
LOOSE_VARIANCE_M2 = 0.1**2


class Localizer:
    """One for each frame."""

    def __init__(
        self, state: FoldState, submaps: Submaps, local_maps: LocalMaps, name: str, picture: RgbImage | None
    ) -> None:
        self._state, self._submaps, self._local_maps = state, submaps, local_maps
        self._name, self._camera, self._picture = name, state.cameras[name], picture
        self._origin = state.origin
        self._checked: tuple[DepthView, Scan] | None = None
        self._in_view: list[SubmapState] = []
        self._strained: list[SubmapState] = []

    def check(self, view: DepthView, *, is_urgent: bool) -> None:
        """Compares a view that is to be mapped with the submaps in it that the camera is not tied to."""
        state, submaps = self._state, self._submaps
        if not (
            is_urgent or cameras.sweep_is_due(self._camera, view, state.profile, self._picture is not None)
        ):
            return
        self._checked = view, (scan := Scan.of(view, submaps.voxel_m, self._picture))
        self._in_view = submaps.in_view(scan)
        submaps.untie_distant()
        found = []
        if others := [each for each in self._in_view if not self._is_own(each.id)][:MAX_COMPARED]:
            patches = Patches.of(view, submaps.voxel_m, state.profile.motion.exact_poses)
            found = [(each, patches.compare(submaps.surfaces([each]))) for each in others]
        self._judge(view.t, [(each, consistency) for each, consistency in found if consistency.overlaps])

    def believed(self, tests: Tests) -> Tests:
        """Less those that see through an object from a pose that is in doubt."""
        state, last = self._state, self._origin.last_break
        older = {n for n in tests if not self._is_own(state.tracks[n].presence.submap)}
        if last and not last.fits:
            last.fits = sum(tests[n].agrees > FOUND and tests[n].through < CLEAR for n in older) >= 2
        if self._strained:  # A tie may be the very thing that is wrong.
            older |= {n for n in tests if state.t - state.tracks[n].presence.present > AWAY_S}
        if self._is_in_doubt() or (last and not last.fits and state.t - last.t < SUSPECT_S):
            return {n: test for n, test in tests.items() if n not in older or test.through < CLEAR}
        return tests

    def awaits_closure(self) -> bool:
        """Whether the surfaces are about to show the drift, which they do more surely than a few objects."""
        doubt, is_adrift = self._origin.doubt, self._camera.adrift_since is not None
        return doubt is not None and doubt.shields and (doubt.suspect or not is_adrift)

    def follow(self, correction: Pose, tests: Tests) -> None:
        """The objects in view have shown where the camera is. What it has mapped since a break follows."""
        state, last, map = self._state, self._origin.last_break, self._origin.map
        landmarks = [state.tracks[number] for number in tests if state.tracks[number].confirmed]
        if 2 * sum(self._is_own(track.presence.submap) for track in landmarks) >= len(landmarks):
            return
        if last:
            moves = dict.fromkeys(last.submaps, correction)
            reconciling.merge_doubles(state, relocation.move_submaps(state, self._submaps, map, moves, map))
            # A few objects can fit by chance, so the break stands until the surfaces confirm it.
            self._origin.doubt, self._origin.search.match, self._strained = None, None, []
        else:
            self._trust(self._in_view)

    def sweep(self, view: DepthView) -> None:
        """Adds the view to the ground and the surface map, if it is due."""
        if self._checked is None:
            return
        state, camera, submaps, last = self._state, self._camera, self._submaps, self._origin.last_break
        checked, scan = self._checked
        scan = scan if view is checked else Scan.of(view, submaps.voxel_m, self._picture)
        scan = scan.without(state.ledger.arm)
        camera.mapped_from, camera.mapped_t = Transform.of(view.map_from_camera), view.t
        camera.colored_from = camera.colored_from if self._picture is None else camera.mapped_from
        if not len(scan.hits):
            return
        doubted = self._is_in_doubt() or (last is not None and not last.fits)
        if not (last and doubted) or state.ground_z_m is None:
            cameras.find_ground(state, view)
        into = submaps.choose(camera, view.position, view.t, apart=self._is_in_doubt())
        believed = [each for each in self._in_view if self._is_own(each.id) or not doubted]
        self._origin.search.news += submaps.fuse(scan, into, believed)
        # Of a thing by a wall no one frame may be sure, where the frames together are.
        emptied = (track for track in state.active() if track.presence.place == "empty")
        left = [track for track in emptied if view.t - track.presence.present > AWAY_S]
        reconciling.vacate_seen_through(state, left, submaps.surfaces(believed), suspected=True)

    def align(self, t: float) -> None:
        """Last of all: closes a loop, or splits off a new origin, or finds one's place."""
        state, origin, observer = self._state, self._origin, self._camera.observer
        origin.search.news += sum(event.type == "appeared" for event in state.change.events)
        breaks.keep_up(state)
        position = observer.position if observer and observer.map == origin.map else self._middle()
        if self._strained and origin.doubt and origin.submap is not None:
            self._resolve(origin.doubt, position, t)
        if found := relocalization.attempt(state, self._local_maps, position):
            map, map_from_own = found
            if map != origin.map or (origin.last_break and self._split(origin.last_break)):
                origins.merge(state, self._submaps, map, map_from_own)
                self._camera.adrift_since, self._camera.mapped_from = None, None

    def _is_own(self, submap: int | None) -> bool:
        last = self._origin.last_break
        return self._submaps.is_tied(submap) or (last is not None and submap in last.submaps)

    def _is_in_doubt(self) -> bool:
        return self._origin.doubt is not None and self._origin.doubt.shields

    def _judge(self, t: float, found: list[tuple[SubmapState, Consistency]]) -> None:
        origin, last, seen = self._origin, self._origin.last_break, [each for each, _ in found]
        doubt = origin.doubt or Doubt(t)
        agrees = any(consistency.confirms for _, consistency in found)
        agrees |= bool(found) and not last and t - doubt.since > UNSURE_S
        # Drift that is mostly a turn leaves one frame in agreement, and the next far out.
        if any(each.strained for _, each in found) or (agrees and self._submaps.lie_round_a_loop(seen)):
            origin.doubt, self._strained, doubt.shields = doubt, seen, True
        elif agrees:
            self._trust(seen)
        elif last:
            # A fit that would slide confirms nothing, so the break stands, but it need not hold anything up.
            last.fits |= any(consistency.fits_broadly for _, consistency in found)
            doubt.shields = t - doubt.since < _patience_s(doubt)
        else:
            origin.doubt = doubt if found else None

    def _resolve(self, doubt: Doubt, position: Vec3, t: float) -> None:
        state, last = self._state, self._origin.last_break
        if doubt.loop_t is not None and t - doubt.loop_t < LOOP_EVERY_S:
            return
        doubt.loop_t, loop = t, Loop(state, self._submaps, self._local_maps, position, self._strained)
        if loop.close():
            self._camera.adrift_since = None
            if last and last.leap_m and loop.has_moved:
                state.warn("pose_jump", anchoring.JUMPED)
            self._trust([])
            return
        contradicts = loop.as_it_lies == "contradicts"
        # Patience must not run out while another place is about to prove the true one.
        has_rival = self._origin.search.next_s is not None
        doubt.suspect = contradicts or (last is not None and (loop.as_it_lies == "suspect" or has_rival))
        if last and last.submaps and contradicts and t - doubt.since >= SPLIT_AFTER_S and self._split(last):
            return
        if t - doubt.since > _patience_s(doubt):
            self._trust(self._strained)

    def _split(self, last: Break) -> bool:
        if not breaks.is_of_the_origin(self._state, self._camera, last):
            return False
        origins.split(self._state, self._submaps, self._name, last)
        self._camera.adrift_since, self._camera.mapped_from = None, None
        self._state.warn("pose_jump", None)
        return True

    def _trust(self, submaps: list[SubmapState]) -> None:
        origin = self._origin
        if submaps and origin.submap is not None:
            self._submaps.link(origin.submap, submaps[0].id, LOOSE_VARIANCE_M2)
        self._submaps.tie(submaps)
        origin.last_break, origin.doubt, self._strained = None, None, []

    def _middle(self) -> Vec3:
        """Of what an origin with no poses has reported last."""
        tracks = self._state.active() or self._state.everything()
        return tracks[-1].box.center if tracks else (0.0, 0.0, 0.0)


def _patience_s(doubt: Doubt) -> float:
    return SUSPECT_S if doubt.suspect else STRAINED_S
