"""The demo's two acts. Each has a session of its own, and tells what happens as it goes."""

import math
from collections.abc import Callable

import numpy as np

from chronostream_client.session import Session
from chronostream_client.wire.tasks import Action
from chronostream_lab.demo.film import Film
from chronostream_lab.robot import SPEC, Robot
from chronostream_lab.sim import REALISTIC, Gripper, Motion, Sensor, Shot, World, streaming, tabletop, wait
from chronostream_lab.sim.episodes.stage import OPENING_S, PAUSE_S, Director
from chronostream_lab.sim.episodes.table import ShellGame
from chronostream_lab.sim.motion import in_turn

GAME_FPS, ROBOT_FPS = 5, 3
QUESTIONS = (
    "Where is the red block?",
    "Why did the red block move?",
    "Where was the red block before it moved?",
)
INSTRUCTION = "hide the bottom block under the box, then put everything back"
RESTORED_M = 0.03
"""The goal allows 2 cm as the memory sees it, and the memory may be a little off."""


class DemoError(Exception):
    """The service did not do what the demo sets out to show."""


def open_session(url: str, name: str) -> Session:
    return Session.create(url, name=name, profile="tabletop", perception="geometric", pace="every_frame")


def shell_game(session: Session, film: Film, tell: Callable[[str], None], seed: int) -> None:
    game = ShellGame(Director(np.random.default_rng(seed), REALISTIC), "red", "blue")
    world = game.stage.world

    def show(motion: Motion, caption: str) -> None:
        film.caption = caption
        for _ in world.play(motion, GAME_FPS):
            shot = game.stage.head.capture()
            streaming.send(session, shot)
            film.shoot(shot)

    tell("A red block goes under one of three identical cups, and the cups are shuffled.")
    show(wait(OPENING_S), "A red block and three identical cups")
    session.mark("before hiding")
    show(in_turn(game.hide(), wait(PAUSE_S)), "The block is covered")
    show(in_turn(game.shuffle(swaps=2), wait(PAUSE_S)), "The cups are shuffled")
    session.mark("shuffled")
    session.settle()
    answers = [session.ask(question) for question in QUESTIONS]
    for question, answer in zip(QUESTIONS, answers, strict=True):
        tell(f"\n  > {question}\n  {answer.text}")
    if any(answer.status != "answered" for answer in answers):
        raise DemoError("the memory could not answer every question")
    error_m = math.dist(np.array(answers[0].value, float), world.box(game.block.id).center)
    show(in_turn(game.reveal(), wait(PAUSE_S)), "The cup is lifted")
    tell(f"\nThe cup is lifted. The block lies {100 * error_m:.1f} cm from where the memory said.")
    film.develop(session)


def hide_and_restore(session: Session, film: Film, tell: Callable[[str], None], seed: int) -> None:
    yaws_rad = np.random.default_rng(seed).uniform(-0.6, 0.6, 2)
    base = tabletop.cube("blue").at(0.0, 0.08, tabletop.TABLE_Z_M, yaws_rad[0])
    tower = tabletop.tower(base, tabletop.cube("green"), tabletop.cube("red"))
    box = tabletop.cover_box("orange").at(0.0, -0.14, tabletop.TABLE_Z_M, yaws_rad[1])
    world = World([*tabletop.table(), *tower, box], Gripper.rig)
    gripper, before = Gripper(world), world.centers()

    def show(session: Session, shot: Shot, gripper: Gripper) -> None:
        streaming.send(session, shot, gripper)
        film.shoot(shot)

    class ToldRobot(Robot):
        def carry_out(self, action: Action, slip_after_s: float | None = None) -> None:
            tell(f"  {action.description}")
            film.caption = action.description
            super().carry_out(action, slip_after_s)

    robot = ToldRobot(session, gripper, Sensor(world, tabletop.front_camera(), seed=seed), show, ROBOT_FPS)
    tell(f'A robot is told: "{INSTRUCTION}".\n')
    film.caption = f'"{INSTRUCTION}"'
    robot.watch(wait(OPENING_S))
    session.settle()
    end = robot.work(session.create_task(INSTRUCTION, robot=SPEC).id)
    error_m = float(np.linalg.norm(world.centers() - before, axis=1)[: len(tower)].max())
    if end.status != "done" or error_m > RESTORED_M:
        raise DemoError(f"the task ended as {end.status} ({end.reason}), with a block {error_m:.3f} m off")
    tell(f"\nDone. Each block is within {100 * error_m:.1f} cm of where it stood.")
    film.caption = "Done"
    robot.watch(wait(PAUSE_S))
    film.develop(session)
