"""Goals as people give them: each is done as it is meant, or refused for its real reason."""

import math

import pytest
from msgspec.structs import replace

from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.poses import Transform
from chronostream_memory.graph.model import Gripper
from chronostream_memory.planning.goals import DeclinedError, GoalError, Restore
from chronostream_memory.planning.planner import Hand
from tests.support.blocks_world import Table

THINGS = {
    "white mug": (-0.2, 0, (0.1, 0.075, 0.09)),
    "clear bottle": (-0.2, 0.2, (0.06, 0.06, 0.2)),
    "white plate": (0, 0.3, (0.2, 0.2, 0.02)),
    "pink sponge": (-0.2, -0.35, (0.09, 0.06, 0.03)),
    "black bin": (0.3, -0.35, (0.25, 0.25, 0.15)),
    "silver can": (0.1, -0.3, (0.12, 0.06, 0.06)),
    "cork coaster": (-0.38, 0.05, (0.1, 0.1, 0.004)),
}


@pytest.fixture(scope="module")
def kitchen():
    """The viewer looks along +x, so left is +y."""
    table = Table().tower(0, 0, "red", "green").add("blue block", 0, -0.15)
    table.add("gray tray", 0.3, 0, size=(0.2, 0.2, 0.03)).add("yellow block", on="gray tray")
    for name, (x, y, size) in THINGS.items():
        table.add(name, x, y, size=size)
    table.things["white-mug"] = replace(table["white mug"], basin_m=0.08)
    return table


def told(condition):
    def short(name):
        color, label = name.split("-")
        return color if label == "block" else label

    words = [short(condition.subject), condition.relation, *map(short, condition.references), condition.part]
    if condition.relation == "facing" and not condition.anchor:
        words.append(f"{math.degrees(condition.heading_rad):.0f}")
    if condition.position and condition.relation != "aside":
        words += [f"{round(value * 100):d}" for value in condition.position]
    return " ".join(filter(None, words))


MEANT = {
    "mug inside bin": ["take the mug off the table and put it in the bin", "put the mug away in the bin"],
    "yellow inside bin": ["empty the tray into the bin"],
    "yellow aside": ["take a block out of the tray", "move the yellow block out of the tray"],
    "bottle on plate, bottle lying": [
        "lay the bottle on the plate",
        "put the bottle on its side on the plate",
        "lay the bottle down and put it on the plate",
    ],
    "bottle on plate": ["put the bottle that is upright on the plate", "put the upright bottle on the plate"],
    "blue on plate": ["lay the blue block on the plate"],
    "can upright": [
        "stand the can up",
        "stand up the can",
        "put the can upright",
        "turn the can right way up",
    ],
    "can on plate, can upright": ["stand the can on the plate", "put the can upright on the plate"],
    "can inside bin": ["put the can lying on the table in the bin", "throw the can in the bin"],
    "mug upside_down": ["turn the mug upside down", "flip the mug", "pick up the mug and turn it over"],
    "mug facing handle 180": [
        "turn the mug so that its handle faces me",
        "turn the mug's handle toward me",
        "point the handle of the mug at me",
    ],
    "mug facing handle 0": ["rotate the mug so its handle points away from me"],
    "mug on plate, mug facing handle -90": ["put the mug on the plate with its handle to the right"],
    "bottle facing bin": ["point the bottle at the bin"],
    "sponge left_of plate": ["put the sponge on the left side of the plate"],
    "blue on plate plate": ["put the blue block on the left half of the plate"],
    "mug aside": ["get the mug out of the way", "move the mug out of my way", "take the mug aside"],
    "can inside tray": ["lift the can into the tray", "get the can into the tray"],
    "blue on red, green on blue": ["put red, blue and green in a pile"],
    "mug at -20 10 4": ["move the mug 10 cm to the left", "move the mug left by 0.1 m"],
    "mug at -30 0 4": ["move the mug 10 cm toward me", "move the mug 10 cm away from the red block"],
    "red at 0 10 2, green on red": ["move the tower 10 cm to the left", "move red and green 10 cm left"],
    "can at 10 -20 3": ["put the can at (0.1, -0.2, 0.03)"],
    "green inside tray, blue inside tray": ["put two of the blocks in the tray", "put 2 blocks in the tray"],
    "green inside tray": ["put a block in the tray", "put one of the blocks in the tray"],
    "mug inside bin, can inside bin": ["put both the mug and the can in the bin"],
    "red inside bin, green inside bin, blue inside bin, yellow inside bin": ["put any blocks in the bin"],
    "green inside bin, blue inside bin, yellow inside bin": ["put the blocks in the bin except the red one"],
    "green inside bin, blue inside bin": ["put a pair of blocks in the bin"],
    "red on blue": ["put the blue block under the red block"],
    "mug held": ["pick up the mug", "pick up the mug and hold it", "lift the mug off the table"],
    "mug held 10 0 30": ["hand the mug over at (0.1, 0, 0.3)", "hold the mug at 0.1, 0, 0.3"],
    "mug held plate": ["hold the mug over the plate", "hold the mug 10 cm above the plate"],
    "mug on coaster": ["put the coaster under the mug"],
}


@pytest.mark.parametrize(("text", "meaning"), [(text, key) for key, texts in MEANT.items() for text in texts])
def test_understands(kitchen, text, meaning):
    (step,) = kitchen.begin(text).task.steps
    assert sorted(map(told, step.conditions)) == sorted(meaning.split(", "))


@pytest.mark.parametrize("text", ["put everything in the bin", "clear the table into the bin"])
def test_everything_takes_in_what_the_gripper_cannot_lift(kitchen, text):
    (step,) = kitchen.begin(text).task.steps
    assert {each.subject for each in step.conditions} == kitchen.things.keys() - {"black-bin"}


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("clear the table", "does not say where"),
        ("take the mug off the table", "does not say where the white mug should go"),
        ("remove the mug", "does not say where"),
        ("open the bin", "Opening"),
        ("put the can in the bin and close it", "closing"),
        ("pour the bottle into the mug", "Pouring"),
        ("empty the mug", "Pouring"),
        ("push the mug to the left", "Pushing"),
        ("turn the lamp off", "switching"),
        ("take the mug apart", "to pieces"),
        ("pick up the mug by its handle", "chooses where"),
        ("hand me the mug", "where your hand is"),
        ("pick up the mug and the can", "one thing at a time"),
    ],
)
def test_what_no_planner_could_do_is_refused_by_name_and_kept_from_the_model(kitchen, text, why):
    with pytest.raises(DeclinedError, match=why):
        kitchen.begin(text, model=object())


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("put the blocks away", "does not say where"),
        ("turn the mug 90 degrees", "by how it ends"),
        ("move the mug 10 cm forward", "either way"),
        ("move the mug 10 cm", "needs a direction"),
        ("move the mug 1 mm to the left", "too fine"),
        ("put the mug on the floor", "No floor"),
        ("put the mug in the middle of the table", "edges of the table"),
        ("put the mug between the bottle and the plate", "does not fit between"),
        ("put some blocks in the bin", "how many"),
        ("put five blocks in the bin", "5 blocks, and 4"),
        ("put the dirty mug in the bin", 'cannot tell which is the "dirty mug"'),
        ("put the mug sideways on the plate", '"sideways" is not understood'),
        ("stand the sponge on its side", "not understood"),
        ("clear the plate", "Nothing has been seen on"),
        ("clear the can", "Nothing has been seen on"),
        ("get the blocks in the tray", "which thing to lift, or where"),
        ("hold the mug out of the way", "not understood"),
        ("move the mug across the table", "not understood"),
        ("put another yellow block in the tray", "No other"),
        ("put the sponge on the left half of the coaster", "too small"),
        ("flip the sponge", "no top or bottom"),
        ("empty the bin", "inside of the black bin has not been seen"),
    ],
)
def test_a_refusal_gives_the_real_reason(kitchen, text, why):
    try:
        reply = kitchen.begin(text).next()
    except GoalError as error:
        assert why in str(error)
    else:
        assert reply.status == "blocked" and why in reply.reason


def three_blocks():
    return Table().add("red block", 0, 0.43).add("green block", 0, 0).add("blue block", 0.05, -0.2)


@pytest.mark.parametrize(
    ("text", "xy"),
    [
        ("put red on the left side of green", (0, 0.08)),
        ("put red 10 cm behind green", (0.14, 0)),
        ("put red between green and blue", (0.025, -0.1)),
        ("move blue 10 cm to the right and put red between green and blue", (0.025, -0.15)),
    ],
)
def test_a_measured_place_is_reached(text, xy):
    table = three_blocks().begin(text)
    assert table.run()[0].status == "done"
    assert table["red block"].box.center[:2] == pytest.approx(xy, abs=0.025)


def test_a_row_is_straight_in_order_and_clear_of_what_else_is_there():
    table = three_blocks().add("gray tray", 0, 0.2).begin("line up blue, red and green")
    assert table.run()[0].status == "done"
    xs, ys = zip(*(table[f"{color} block"].box.xy for color in ("blue", "red", "green")), strict=True)
    assert max(xs) - min(xs) < 0.005 and ys[0] - ys[1] == pytest.approx(ys[1] - ys[2]) and ys[0] > ys[1]


@pytest.mark.parametrize("text", ["put the red block on the table", "take the red block down"])
def test_on_the_table_is_not_met_by_a_shelf_that_has_no_name(text):
    table = Table().add("red block", 0.1, 0, z=0.2).begin(text)
    assert getattr(table.next(), "status", "action") != "done"


def test_a_toppled_thing_is_not_back_though_its_middle_is():
    table = Table().add("white carton", size=(0.05, 0.05, 0.085))
    table.look()
    table.begin(Restore(table.t))
    assert table.next().status == "done"
    table.set_box("white carton", Box.upright((0, 0, 0.025), (0.085, 0.05, 0.05)))
    table.look()
    assert getattr(table.next(), "status", "action") != "done"


@pytest.mark.parametrize(
    ("seen", "rgb", "is_bound"), [("orange", (230, 150, 30), True), ("red", (205, 35, 35), False)]
)
def test_a_colour_that_the_light_has_shifted_still_names_its_thing(seen, rgb, is_bound):
    table = Table().add(f"{seen} block", 0, 0.1).add("gray pad")
    table.things[f"{seen}-block"] = replace(table[f"{seen} block"], rgb=rgb)
    assert bool(table.begin("put the yellow block on the pad").task.steps) == is_bound


def lifted(table, action, **fields):
    """As the robot reports it at the action's end."""
    move = action.move
    thing = replace(table[move.directive.object], box=move.end, **fields)
    table.things[thing.id] = thing
    table.finish()
    holding = thing.id if thing.state == "held" else None
    table.look(gripper=Gripper(table.t, Transform.of(move.release.pose), move.width_m, holding))


def test_what_is_picked_up_is_done_in_the_air_and_a_later_task_puts_it_down():
    table = three_blocks().begin("pick up the red block")
    action = table.next()
    assert action.move.waypoints[-1].closed and action.move.end.bottom_m > 0.04
    lifted(table, action, state="held")
    assert table.next().status == "done"
    onward = table.begin("put it on the green block").next()
    assert onward.move.waypoints[0].closed and onward.move.end.center == pytest.approx((0, 0, 0.06))


def test_a_hop_is_not_offered_for_a_lift():
    over_its_end = Box.upright((0.08, 0, 0.07), (0.02, 0.02, 0.02))
    table = Table(Hand(keep_out=(over_its_end,), approaches=("top",))).add("red beam")
    assert getattr(table.begin("pick up the red beam").next(), "status", "action") == "blocked"


def test_a_lift_is_not_done_where_the_gripper_says_that_it_is_empty():
    table = three_blocks().begin("pick up the red block")
    lifted(table, table.next())
    assert getattr(table.next(), "status", "action") != "done"


def test_what_is_held_is_put_down_before_another_thing_is_moved():
    table = three_blocks().begin("pick up the red block, then put blue on green")
    lifted(table, table.next(), state="held")
    assert table.next().description == "put the red block aside"


def with_a_latecomer(text, name="blue block"):
    """It comes into view after the first move, as one that was hidden does."""
    table = Table().add("red block", 0, 0.1).add("green block", 0, -0.1)
    table.add("gray tray", 0.3, 0, size=(0.2, 0.2, 0.03)).begin(text)
    table.carry_out(table.next())
    table.finish()
    table.add(name, -0.2, 0.2, id="latecomer").look()
    return table


@pytest.mark.parametrize(
    "text",
    [
        "put all the blocks in the tray",
        "clear the table into the tray",
        "pick up everything and put it in the tray",
    ],
)
def test_all_takes_in_what_comes_into_view_later(text):
    table = with_a_latecomer(text)
    assert table.run()[0].status == "done" and table.stands_on("latecomer", "gray tray")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("put the two blocks in the tray", "blue block"),
        ("put the blocks in the tray", "gray tray"),
        ("put the green blocks in the tray, then put the red block on the green one", "red block"),
    ],
)
def test_a_latecomer_changes_no_other_phrase(text, name):
    verdict, moves = (table := with_a_latecomer(text, name)).run()
    assert verdict.status == "done" and table["latecomer"].box.center[:2] == (-0.2, 0.2), moves


def test_a_latecomer_that_was_moved_is_put_back_too():
    table = with_a_latecomer("put the blocks in the tray, then put everything back")
    verdict, moves = table.run()
    assert verdict.status == "done" and ("blue block", "inside") in moves, verdict
    assert table["latecomer"].box.center[:2] == pytest.approx((-0.2, 0.2), abs=0.02)


@pytest.mark.parametrize(("other", "moves"), [("blue", 1), ("yellow", 0)])
def test_beside_two_things_takes_one_move_or_none(other, moves):
    table = three_blocks().add("yellow block", 0.3, 0)
    table.set_box("blue block", table["green block"].box.shifted((0, -0.17, 0)))
    verdict, made = table.begin(f"put the red block next to green and {other}").run()
    assert (verdict.status, len(made)) == ("done" if moves else "blocked", moves)
