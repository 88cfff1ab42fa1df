"""Composes a question's prompt: earlier turns, new frames and the memory, inside one budget."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from msgspec.structs import replace

from chronostream_memory.questions.map_picture import map_png
from chronostream_service.reasoning import policies, tools
from chronostream_service.reasoning.asking import Asking
from chronostream_service.reasoning.budget import Load, Page, Part, Scales, text_tokens
from chronostream_service.reasoning.conversation import Exchange, making_room, replay
from chronostream_service.reasoning.errors import PromptTooLong
from chronostream_service.reasoning.facts import Facts
from chronostream_service.reasoning.focus import Focus, focus_on, frames_showing
from chronostream_service.reasoning.forms import form_of
from chronostream_service.reasoning.grounding import Grounding, frames_in
from chronostream_service.reasoning.layout import SYSTEM, Shot, Turn
from chronostream_service.reasoning.pictures import MAP_FRAMES_WORTH, Painter, Picture, WholeFrame
from chronostream_service.reasoning.prefix import CausalPrefix

MEMORY_TOKENS = 6000
MEMORY_UPDATE_TOKENS = 1500
"""For a later turn of a conversation, which says only what has changed."""
RESULT_TOKENS = 1000
"""Kept free for the tools' results."""
FIRST_TURN_FRAMES = 24
LATER_TURN_FRAMES = 8
"""A turn adds few frames, so that about ten turns fit before the conversation must be trimmed."""


@dataclass(frozen=True)
class Prompt:
    turns: list[Turn[Picture]]
    with_tools: bool
    load: Load
    objects: tuple[str, ...]
    events: tuple[int, ...]

    @property
    def frames(self) -> tuple[int, ...]:
        parts = [part for turn in self.turns for part in (*(s.picture for s in turn.shots), *turn.memory)]
        return tuple(sorted(set(frames_in(parts))))


@dataclass
class Composer:
    """It blocks."""

    session: CausalPrefix
    asking: Asking
    exchanges: Sequence[Exchange]
    painter: Painter

    def __post_init__(self) -> None:
        self._request = request = self.asking.request
        self._scales = Scales(self.painter.frame_pixels)
        self._text = " . ".join([request.question, *(option.text for option in self.asking.options)])
        self._policy = (
            policies.route(request.question) if request.frames.policy == "adaptive" else request.frames.policy
        )
        self._focus = Focus([], [], [])
        if request.context != "frames":
            self._focus = focus_on(self.session.past.now, self._text)

    def compose(self, tokens: int, pictures: int, may_use_tools: bool) -> Prompt:
        request, now = self._request, self.session.past.now
        tool_tokens = tools.definition_tokens() + RESULT_TOKENS
        with_tools = (
            may_use_tools
            and request.context != "frames"
            and bool(now.objects or now.observers)
            and tool_tokens <= tokens // 2
        )
        fixed = Load(text_tokens(request.system or SYSTEM) + 8 + with_tools * tool_tokens)
        room = Load(tokens, pictures, self._most_frames()) - fixed
        options = self.asking.options
        form = form_of(request.question, bool(options))
        bare: Turn[Picture] = Turn(request.question, options=options, form=form, force=request.force)
        if not self._scales.of_turn(bare).fits(room):
            raise PromptTooLong(
                f"The question, its options and `system` do not fit in the {tokens} tokens and {pictures} "
                "pictures that the model takes. Shorten them, or lower `max_tokens`."
            )
        history = replay(self.exchanges, self._scales, room)
        turn, grounding = self._turn(bare, history, room, with_tools)
        kept = making_room(history, self._scales.of_turn(turn), self._scales, room)
        if kept is not history:
            # What the earlier turns said of the graph has gone, and must be said again.
            turn, grounding = self._turn(bare, kept, room, with_tools)
            kept = making_room(history, self._scales.of_turn(turn), self._scales, room)
        turns = [*kept, turn]
        asked = {thing.id for thing in self._focus.asked}
        cited = tuple(thing.id for thing in grounding.described if thing.id in asked)
        load = sum(map(self._scales.of_turn, turns), fixed)
        return Prompt(turns, with_tools, load, cited, tuple(grounding.events))

    def _most_frames(self) -> int:
        """In the whole prompt."""
        if self._request.context == "graph":
            return 0
        if self._request.frames.max is not None:
            return self._request.frames.max
        return policies.DEFAULT_FRAMES["all" if self._policy == "all" else "uniform"]

    def _turn(
        self, bare: Turn[Picture], history: Sequence[Turn[Picture]], room: Load, with_tools: bool
    ) -> tuple[Turn[Picture], Grounding]:
        left = room - self._scales.of_turn(bare)
        if history and self._policy != "all":
            half = left.share(0.5)
            left = Load(
                half.tokens, min(left.pictures, half.pictures or 1), min(left.frames, half.frames or 1)
            )
        grounding = self._ground([part for turn in history for part in turn.memory], left, with_tools)
        memory = tuple(grounding.page.parts)
        left -= self._scales.of_parts(memory)
        cameras = {frame.camera for frame in self.session.frames}
        name_tokens = max(map(text_tokens, cameras)) + 6 if len(cameras) > 1 else 0
        count = min(left.frames, left.pictures, left.tokens // (self._scales.shot_tokens + name_tokens))
        shots = self._shots(min(count, self._frames_wanted(bool(history))), len(cameras) > 1)
        return replace(bare, shots=shots, memory=memory), grounding

    def _frames_wanted(self, is_later_turn: bool) -> int:
        most = self._request.frames.max
        wanted = policies.DEFAULT_FRAMES[self._policy] if most is None else most
        if self._request.conversation is None or self._policy == "all":
            return wanted
        return min(wanted, LATER_TURN_FRAMES if is_later_turn else FIRST_TURN_FRAMES)

    def _shots(self, count: int, name_cameras: bool) -> tuple[Shot[Picture], ...]:
        session = self.session
        shown_s = self.exchanges[-1].until_s if self.exchanges else -math.inf
        frames = [frame for frame in session.frames if session.seconds(frame.t) > shown_s]
        wanted = []
        if self._request.frames.policy == "adaptive" and self._policy != "recent":
            places = {frame.number: index for index, frame in enumerate(frames)}
            wanted = [places[n] for n in frames_showing(session.past, self._focus) if n in places]
        chosen = (frames[i] for i in policies.choose(self._policy, [f.t for f in frames], count, wanted))
        return tuple(
            Shot(session.seconds(frame.t), WholeFrame(frame.number), frame.camera if name_cameras else None)
            for frame in chosen
        )

    def _ground(self, earlier: Sequence[Part], left: Load, with_tools: bool) -> Grounding:
        request, now = self._request, self.session.past.now
        room = (
            Load(left.tokens) if request.context == "graph" else left.share(0.4 if self.session.frames else 1)
        )
        tokens = min(room.tokens, MEMORY_UPDATE_TOKENS if earlier else MEMORY_TOKENS)
        page = Page(self._scales, Load(tokens, room.pictures))
        grounding = Grounding(Facts(self.session, now.client_from_map.matrix), self._focus, page, earlier)
        if request.context == "frames":
            return grounding
        grounding.overview()
        if with_tools and tools.ADVICE not in earlier:
            page.add(tools.ADVICE)
        if policies.MOTION.search(self._text):
            grounding.motion(with_flow=request.context == "both")
        is_layout = policies.LAYOUT.search(self._text) or policies.MAP.search(self._text)
        if is_layout and room.pictures and (now.has_surfaces or now.objects or now.observers):
            png = np.frombuffer(map_png(self.session.past), np.uint8)
            bgr = np.asarray(cv2.imdecode(png, cv2.IMREAD_COLOR))
            grounding.floor_map(self.painter.inline(bgr, MAP_FRAMES_WORTH))
        if now.objects:
            grounding.objects(self.asking.standing)
        else:
            grounding.sightings()
        return grounding
