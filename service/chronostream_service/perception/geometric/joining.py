"""Joins the parts of one thing that a fold, a rim, a hole or something in front has cut apart."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from chronostream_memory.geometry.arrays import Floats, Ints
from chronostream_service.perception.geometric.colors import PLAIN, color_gap
from chronostream_service.perception.geometric.fits import Outline
from chronostream_service.perception.geometric.foreground import FINE_PIXEL_M, Cue
from chronostream_service.perception.geometric.pieces import Piece
from chronostream_service.perception.geometric.shapes import BLOCK_M, is_ball

_FURNITURE_M = 0.55
_TALLEST_SEAT_M = 1.0
_WIDEST_GAP_M = 0.2
_SLIGHT_M = 0.025
"""What is no thicker than this may be a handle, a cap or a sliver of something else."""
_GLASS_EDGE = 0.25  # The mean colour edge between a table and a hole in it that is a thing.
_LARGEST_FRUIT_M, _ROUND = 0.11, 0.74
_LEAST_CONTACT_PX, _MOST_TRIES = 3, 6
_LEAST_PAINT_PX = 3.5  # A thinner stripe of another paint is the blur along an edge.
# How far a tint may spread, in units of `PLAIN`: over one paint, a couch's back, and upholstery.
_ONE_PAINT, _PLAIN_BACK, _UPHOLSTERY = 1.3, 1.5, 2.5

# Tables
_BASIN_DEPTH_M, _BASIN_WIDTH_M, _THROUGH_TOP = 0.06, 0.15, 0.7
_SMOOTH_SIDE, _LEG_SLENDERNESS, _UNDER_TOP = 0.4, 0.3, 0.9
# Holes and scraps
_CONVEX, _HARDLY_SOLID, _LARGE_HOLE_PX = 0.82, 0.3, 2000
_SLIVER_PX, _SLIVER_CONTACT = 4.5, 0.8
_MOSTLY_RINGED = 2.5  # A border's length, for the side of a square of the piece's area.
_BUMP_PX, _BUMP_SHARE, _SLIGHT_SHARE = 160, 0.3, 0.4
_TWIG_PX, _TWIG_REACH = 10, 0.1
_HANDHELD_M, _TORN, _FAIR_PART, _TORN_CONTACT, _NEARLY_CONVEX = 0.3, 0.2, 0.3, 0.9, 0.78
# Bodies
_NO_NECK = 1.2  # A border's length, for a piece's thickness.
_BLURRED_PX, _SOME_SMOOTH = 800, 0.2  # A smaller piece's creases are mostly noise.
_FACING_SLOPE, _FACING_SHARE, _FACING_OVER_OWN = 0.3, 0.04, 1.5
_WHOLE_ASPECT = 1.45
# Bases and panels
_LEAST_PANEL_M, _LEAST_SCREEN_M, _LEAST_KEYBOARD_M = 0.1, 0.3, 0.2
_MOST_SCREEN_OVER_BASE, _LEAST_SCREEN_OVER_STAND, _HINGE = 2.5, 1.3, 0.8
_STAND_REACH_M, _UNDER_SCREEN = 0.12, 0.6
_DARK_SCREEN, _SLAB_ASPECT, _AS_WIDE, _HINGE_M = 0.25, 2.6, 0.85, 0.05
# Flat things
_PRINT_GAP_M, _PRINT_GAP_SHARE, _WITHIN = 0.08, 0.1, 0.8
_LONGEST_THIN_M, _END_TO_END_PX = 0.25, 4.5
# By what factor a footprint may grow: with the rest of a container, and with a hidden end. Less for a body.
_RIM_GROWTH, _WALL_GROWTH = 1.2, 1.5
_BODY_GROWTH, _SHELL_GROWTH = 1.25, 1.55
_PLANE_SLOPE, _PARALLEL, _FEWEST_PARTNERS, _IN_LINE = 0.03, 0.96, 3, 0.4
_OPEN_SHARE = 0.2  # Of a gap that counts as hidden.


@dataclass(frozen=True)
class Pair:
    large: Piece
    small: Piece
    alike: bool
    """In colour."""
    beside: float
    """The pixel sides that they share in the picture; those with no step; and those with no crease either."""
    touching: float
    smooth: float
    color_edge: float

    @property
    def is_one_paint(self) -> bool:
        are_painted = self.large.is_painted and self.small.is_painted
        spread = max(self.large.tint_spread, self.small.tint_spread)
        return self.alike and (are_painted or spread < _ONE_PAINT * PLAIN)

    @cached_property
    def gap_m(self) -> float:
        touches = self.touching > _LEAST_CONTACT_PX
        return 0.0 if touches else float(cdist(self.large.few_points, self.small.few_points).min())

    @cached_property
    def diameter_m(self) -> float:
        return Outline(np.concatenate([self.large.footprint.hull, self.small.footprint.hull])).diameter_m

    @property
    def footprint_growth(self) -> float:
        """From the wider piece's to that of both."""
        return self.diameter_m / max(self.large.footprint.diameter_m, self.small.footprint.diameter_m, 1e-6)

    @property
    def pixels(self) -> Ints:
        return np.concatenate([self.large.pixels, self.small.pixels])


def joined(pieces: list[Piece], contacts: Floats) -> list[Piece]:
    """The largest piece comes first. `contacts` is N×N×4, with the last four fields of each `Pair`."""
    wholes, contacts = dict(enumerate(pieces)), contacts.copy()
    bounds_m = np.array([_bounds_m(piece) for piece in pieces])
    colors = np.array([piece.color for piece in pieces]).reshape(-1, 3).T
    alike = color_gap(colors[:, :, None], colors[:, None]) < 1
    changed = np.ones(len(pieces), bool)
    for _ in range(2):
        fresh, changed = changed, np.zeros(len(pieces), bool)
        for index in list(wholes)[1:]:
            (low_m, high_m), beside = bounds_m[index], contacts[index, :index, 0]
            gaps_m = np.maximum(bounds_m[:index, 0] - high_m, low_m - bounds_m[:index, 1]).max(axis=1)
            near = np.flatnonzero(((gaps_m < _WIDEST_GAP_M) | (beside > 0)) & (fresh[:index] | fresh[index]))
            for key in near[np.lexsort((gaps_m[near], -beside[near]))][:_MOST_TRIES].tolist():
                pair = Pair(wholes[key], wholes[index], alike[key, index], *contacts[key, index].tolist())
                if _are_one(pair):
                    wholes[key], changed[key] = wholes[key].joined(wholes.pop(index)), True
                    bounds_m[key], bounds_m[index] = _bounds_m(wholes[key]), np.nan
                    for table in (contacts, contacts.swapaxes(0, 1)):
                        table[key], table[index] = table[key] + table[index], 0
                    break
    return list(wholes.values())


def _bounds_m(piece: Piece) -> Floats:
    points = piece.few_points if piece.is_measured else np.full((1, 3), np.nan)
    return np.array([points.min(axis=0), points.max(axis=0)])


def _are_one(pair: Pair) -> bool:
    large, small = pair.large, pair.small
    if not (large.is_measured and small.is_measured):
        return _is_base_and_panel(pair) or _fills_out(pair)
    if large.is_table or small.is_table:
        return _is_part_of_table(pair)
    if _make_a_ball(pair) or _is_torn_in_two(pair) or _is_screen_on_slab(pair):
        return True
    two_paints = large.is_painted and small.is_painted and not pair.alike
    two_paints &= pair.color_edge >= pair.beside / 2
    if (
        two_paints
        and small.thickness_px > _LEAST_PAINT_PX
        and not (large.is_low and large.thickness_m < _SLIGHT_M)
    ):
        return False
    rules = _is_scrap, _fills_out, _is_furniture, _are_one_body, _is_base_and_panel, _is_its_roof
    if pair.beside and any(rule(pair) for rule in rules):
        return True
    return _lie_flat(pair) or ((pair.beside > 0 or pair.alike) and _are_nested(pair)) or _is_interrupted(pair)


def _is_part_of_table(pair: Pair) -> bool:
    """More of its top, what rises from it in its own colour, as a couch's back does, a side or a leg."""
    table, part = (pair.large, pair.small) if pair.large.is_table else (pair.small, pair.large)
    if part.is_table and abs(part.top_m - table.top_m) < table.slack_m:
        return pair.beside > 0 or (pair.alike and (pair.gap_m < _WIDEST_GAP_M or _gap_is_hidden(pair)))
    if part.is_low and part.shares[Cue.FLUSH] > 0.5:
        return pair.color_edge < pair.beside / 2 and (part.size_m > _FURNITURE_M or part.is_cut_off)
    # A sink is seen through the top. Sides and legs are seen past its edge.
    through_top = (table.footprint.inset_m(table.on_top(part.few_points)) > 0).mean() > _THROUGH_TOP
    is_basin = part.height_m > _BASIN_DEPTH_M and part.footprint.width_m > _BASIN_WIDTH_M
    if through_top and is_basin and part.top_m < table.top_m + 2 * _SLIGHT_M:
        return False
    is_back = part.size_m > _FURNITURE_M > part.top_m - table.top_m and part.tint_spread < _PLAIN_BACK * PLAIN
    if is_back and pair.alike and pair.gap_m < 2 * _SLIGHT_M:
        return True
    if part.top_m > table.top_m + table.slack_m or part.bottom_m > table.top_m - table.tolerance_m:
        return False
    is_side = pair.alike or part.shares[Cue.SOLID] > 0.6 or part.height_m < 2 * _SLIGHT_M
    if is_side and pair.smooth > max(_LEAST_CONTACT_PX, _SMOOTH_SIDE * pair.beside):
        return True
    is_leg = pair.alike or part.footprint.length_m < _LEG_SLENDERNESS * part.height_m + table.slack_m
    is_under = (table.footprint.inset_m(part.few_points) > -table.slack_m).mean() > _UNDER_TOP
    return bool(is_leg and is_under)


def _fills_out(pair: Pair) -> bool:
    """One has little depth of its own, and together they have one convex outline."""
    large, small = pair.large, pair.small
    lacks_depth = small.shares[Cue.SOLID] < 0.5 or large.shares[Cue.SOLID] < min(
        _HARDLY_SOLID, large.shares[Cue.HOLE]
    )
    is_pad = small.is_measured and small.is_painted and small.is_low
    is_furniture = large.size_m > _FURNITURE_M if large.is_measured else len(large.pixels) > _LARGE_HOLE_PX
    is_wide = pair.beside >= math.sqrt(len(small.pixels))
    is_glass = large.is_table and large.pixel_m < FINE_PIXEL_M and pair.color_edge > _GLASS_EDGE * pair.beside
    if not (lacks_depth and is_wide) or is_pad or is_glass or (is_furniture and not pair.alike):
        return False
    return large.cloud.solidity(pair.pixels) > _CONVEX


def _is_torn_in_two(pair: Pair) -> bool:
    """Gloss tears the depth of a can or a fruit. The pieces meet broadly, and stand on one spot."""
    large, small, count = pair.large, pair.small, len(pair.small.pixels)
    border = pair.beside if pair.alike and pair.touching > _LEAST_CONTACT_PX else pair.touching
    if border < _TORN_CONTACT * math.sqrt(count) or count < _FAIR_PART * len(large.pixels):
        return False
    solid_shares = large.shares[Cue.SOLID], small.shares[Cue.SOLID]
    # Blocks of two paints are two, unless neither has much depth to be a block by.
    is_torn = (
        max(solid_shares) < 0.5 if large.is_painted or small.is_painted else min(solid_shares) < 1 - _TORN
    )
    if not is_torn or large.is_low or small.is_low or max(large.size_m, small.size_m) > _HANDHELD_M:
        return False
    return pair.footprint_growth < _BODY_GROWTH and large.cloud.solidity(pair.pixels) > _NEARLY_CONVEX


def _is_scrap(pair: Pair) -> bool:
    """No body in its own right: a sliver along an edge, a glossy patch, a handle or a cap."""
    large, small, count = pair.large, pair.small, len(pair.small.pixels)
    if small.thickness_px < _SLIVER_PX and pair.beside * small.thickness_px > _SLIVER_CONTACT * count:
        return True
    are_glossy = min(large.shares[Cue.HOLE], small.shares[Cue.HOLE]) > _TORN and large.size_m < _FURNITURE_M
    if are_glossy and pair.touching > _MOSTLY_RINGED * math.sqrt(count):
        return True
    is_bump = count < min(_BUMP_PX, _BUMP_SHARE * len(large.pixels)) and large.size_m < _FURNITURE_M
    if (
        is_bump
        and not small.is_painted
        and min(pair.beside, 2.5 * pair.touching) > _NO_NECK * math.sqrt(count)
    ):
        return True
    is_slight = count < _SLIGHT_SHARE * len(large.pixels) and small.thickness_m < max(
        _SLIGHT_M, 5 * small.pixel_m
    )
    lies_on_it = small.bottom_m > large.top_m + large.slack_m and small.size_m > 2 * _SLIGHT_M
    reach_m = _SLIGHT_M + large.slack_m
    is_within = is_slight and pair.diameter_m - large.footprint.diameter_m < reach_m
    return is_within and not lies_on_it and pair.gap_m < reach_m


def _is_furniture(pair: Pair) -> bool:
    """A couch folds inwards, and a chair or a plant is made of thin parts. Colour holds them together."""
    large, small = pair.large, pair.small
    is_twig = small.thickness_px < _TWIG_PX and (pair.alike or not small.is_standing)
    is_seamless = pair.alike and pair.color_edge < pair.beside / 3 and large.tint_spread < _UPHOLSTERY * PLAIN
    # Fitted cupboards share a colour too, and are each as large as furniture.
    height_m = max(large.top_m, small.top_m) - min(large.bottom_m, small.bottom_m)
    is_seamless &= small.size_m < _FURNITURE_M or height_m < _TALLEST_SEAT_M
    return (
        large.size_m > _FURNITURE_M and (is_twig or is_seamless) and pair.gap_m < _TWIG_REACH * large.size_m
    )


def _are_one_body(pair: Pair) -> bool:
    """Noise makes creases. Two things would also narrow where they meet, or face each other."""
    large, small = pair.large, pair.small
    is_block = large.is_painted and large.height_m < BLOCK_M and large.is_body
    if is_block and pair.is_one_paint and small.is_body:
        # Blocks in a row, which `blocks` parts more exactly.
        return bool(abs(large.top_m - small.top_m) < large.slack_m)
    if pair.touching < max(_LEAST_CONTACT_PX, pair.beside / 2):
        return False
    has_no_neck = pair.beside > _NO_NECK * max(large.thickness_px, small.thickness_px)
    if has_no_neck and len(large.pixels) < _BLURRED_PX and pair.smooth > _SOME_SMOOTH * pair.beside:
        return True
    points = np.concatenate([small.few_points, large.few_points])
    normals = np.concatenate([small.few_normals, large.few_normals])
    rises_m = normals @ points.T - np.einsum("ij,ij->i", normals, points)[:, None]
    in_front = rises_m > large.tolerance_m + _FACING_SLOPE * cdist(points, points)
    one, other = np.s_[: len(small.few_points)], np.s_[len(small.few_points) :]
    ways = (one, other), (other, one)
    return all(
        in_front[a, b].mean() < _FACING_SHARE + _FACING_OVER_OWN * in_front[a, a].mean() for a, b in ways
    )


def _is_its_roof(pair: Pair) -> bool:
    """From above, a carton's gable hangs in the air: its ridge and its eaves part it from the rest."""
    rest, roof = sorted((pair.large, pair.small), key=lambda piece: piece.bottom_m)
    is_aloft = roof.bottom_m - roof.support_m > roof.footprint.length_m > roof.height_m
    is_slim = pair.diameter_m < math.sqrt(2) * min(BLOCK_M, roof.footprint.length_m + roof.slack_m)
    are_printed = not (rest.is_painted or roof.is_painted)
    return is_aloft and is_slim and are_printed and pair.gap_m < _SLIGHT_M / 2


def _make_a_ball(pair: Pair) -> bool:
    """An apple may be of two paints."""
    if pair.touching <= _LEAST_CONTACT_PX or pair.large.size_m > _LARGEST_FRUIT_M:
        return False
    _, radius_px = cv2.minEnclosingCircle(pair.large.cloud.places(pair.pixels))
    if len(pair.pixels) < _ROUND * math.pi * (radius_px + 0.5) ** 2:
        return False
    whole = pair.large.joined(pair.small)
    return is_ball(whole, whole.points)


def _is_base_and_panel(pair: Pair) -> bool:
    """A laptop's keyboard and screen, or a monitor's stand and screen. A screen often returns no depth."""
    base, panel = pair.large, pair.small
    if not base.is_measured or (panel.is_measured and panel.middle_m < base.middle_m):
        base, panel = panel, base
    if not base.is_measured or base.is_table or base.is_painted or base.size_m > _FURNITURE_M:
        return False
    is_upright = panel.is_measured and panel.height_m > _LEAST_PANEL_M and not panel.has_lid
    if base.middle_m - base.support_m > 1.5 * _SLIGHT_M or not (is_upright or panel.shares[Cue.HOLE] > 0.5):
        return False
    sizes_px = len(base.pixels), len(panel.pixels)
    is_keyboard = base.size_m > _LEAST_KEYBOARD_M and sizes_px[1] < _MOST_SCREEN_OVER_BASE * sizes_px[0]
    if is_keyboard and pair.beside > _HINGE * math.sqrt(min(sizes_px)):
        return True
    if not panel.is_measured or panel.middle_m <= base.top_m + _LEAST_PANEL_M:
        return False
    is_over = (panel.footprint.inset_m(base.few_points) > -_STAND_REACH_M).mean() > _UNDER_SCREEN
    return bool(is_over and panel.size_m > max(_LEAST_SCREEN_M, _LEAST_SCREEN_OVER_STAND * base.size_m))


def _is_screen_on_slab(pair: Pair) -> bool:
    """A dark screen meets a slab of its own width, but for a pale hinge. A keyboard before it is narrower."""
    slab, screen = sorted((pair.large, pair.small), key=lambda piece: piece.middle_m)
    is_screen = screen.shares[Cue.HOLE] > _DARK_SCREEN and screen.top_m > slab.top_m + slab.slack_m
    if not (is_screen and _AS_WIDE * slab.size_m < screen.size_m < _FURNITURE_M) or slab.is_painted:
        return False
    is_slab = _LEAST_KEYBOARD_M < slab.footprint.length_m < _SLAB_ASPECT * slab.footprint.width_m
    is_slab &= slab.middle_m - slab.support_m < 1.5 * _SLIGHT_M and not slab.is_table
    return is_slab and pair.gap_m < _HINGE_M and pair.footprint_growth < _SHELL_GROWTH


def _lie_flat(pair: Pair) -> bool:
    """Depth says nothing of thin things and print. Their pieces lie end to end, or one within the other."""
    large, small = pair.large, pair.small
    if not (large.is_low and small.is_low):
        on_a_wall = all(not each.is_low and each.shares[Cue.FLUSH] > 0.5 for each in (large, small))
        return on_a_wall and pair.gap_m < _PRINT_GAP_M + _PRINT_GAP_SHARE * large.size_m
    if (
        large.footprint.width_m > _SLIGHT_M
        and (large.footprint.inset_m(small.few_points) > 0).mean() > _WITHIN
    ):
        return pair.gap_m < _SLIGHT_M
    if small.thickness_m > _SLIGHT_M or large.size_m > _LONGEST_THIN_M:
        return False
    return bool(
        cdist(*(each.places[:: 1 + len(each.pixels) // 200] for each in (large, small))).min()
        < _END_TO_END_PX
    )


def _are_nested(pair: Pair) -> bool:
    """A container's near wall, its floor, and the far wall that shows over the near one."""
    large, small = pair.large, pair.small
    if max(large.bottom_m, small.bottom_m) > min(large.top_m, small.top_m) + 2 * large.slack_m:
        return False
    # A block in a tray of its own paint joins it here, and `blocks` parts them more exactly.
    by_color = pair.is_one_paint and (large.is_painted or not small.is_body)
    by_rim = abs(large.top_m - small.top_m) < large.slack_m and not (large.has_lid or small.has_lid)
    are_walls = by_color and pair.beside and not (large.is_body or small.is_body)
    growth = _WALL_GROWTH if are_walls else _RIM_GROWTH
    widest_m = max(large.footprint.diameter_m, small.footprint.diameter_m)
    return (by_color or by_rim) and pair.diameter_m < growth * widest_m + large.pixel_m


def _is_interrupted(pair: Pair) -> bool:
    """One goes on where the other leaves off, behind something else: they share planes, as along a box."""
    large, small = pair.large, pair.small
    could_match = pair.alike or min(large.tint_spread, small.tint_spread) > PLAIN
    are_two = _is_whole(large) and (_is_whole(small) or large.top.is_round)
    if are_two or not could_match or pair.beside > 2 * math.sqrt(len(small.pixels)):
        return False
    here, there, normals = small.few_points, large.few_points, large.few_normals
    offsets_m = np.abs(here @ normals.T - np.einsum("ij,ij->i", there, normals))
    is_coplanar = offsets_m < small.tolerance_m + _PLANE_SLOPE * cdist(here, there)
    partners = is_coplanar & (small.few_normals @ normals.T > _PARALLEL)
    in_line = (partners.sum(axis=1) >= _FEWEST_PARTNERS).mean() > _IN_LINE
    if not in_line and pair.is_one_paint and large.bottom_m < small.top_m < large.top_m + large.slack_m:
        growth = _BODY_GROWTH if large.is_body else _SHELL_GROWTH
        in_line = pair.diameter_m < growth * large.footprint.diameter_m + large.slack_m
    return bool(in_line) and _gap_is_hidden(pair)


def _is_whole(piece: Piece) -> bool:
    """It has the proportions of a cube, or of a cup."""
    sides_m = (piece.top.length_m, piece.top.width_m, piece.height_m)
    return max(sides_m) < _WHOLE_ASPECT * min(sides_m)


def _gap_is_hidden(pair: Pair) -> bool:
    """In the picture, the shortest or the middle way between them runs behind something, not through air."""
    cloud = pair.large.cloud
    starts, ends = (cloud.places(each.few_pixels) for each in (pair.large, pair.small))
    closest = np.unravel_index(cdist(starts, ends).argmin(), (len(starts), len(ends)))
    middles = [np.abs(each - each.mean(axis=0)).sum(axis=1).argmin() for each in (starts, ends)]
    for start, end in ((starts[i], ends[j]) for i, j in (closest, middles)):
        shares = np.linspace(0, 1, np.abs(end - start).max() + 1)
        line = np.rint(start + shares[:, None] * (end - start)).astype(int) @ (cloud.view.intrinsics.width, 1)
        depth_m, gap = cloud.depth_m[line], ~np.isin(line, pair.pixels, kind="table")
        nearer = depth_m < 1 / ((1 - shares) / depth_m[0] + shares / depth_m[-1]) - pair.large.tolerance_m
        hidden = cloud.view.ignored.take(line) | (nearer & (depth_m > 0) & (cloud.cues[line] == Cue.SOLID))
        if (gap & hidden).sum() >= 2 and (gap & ~hidden & (depth_m > 0)).sum() <= 1 + _OPEN_SHARE * gap.sum():
            return True
    return False
