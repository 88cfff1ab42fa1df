"""One question put to the model: its tool calls, its reply, and the answer that this comes to."""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import msgspec

from chronostream_memory.language import wording
from chronostream_memory.language.units import convert
from chronostream_memory.questions.answer import Answer, Evidence
from chronostream_service.reasoning import metrics, tools
from chronostream_service.reasoning.asking import Asking
from chronostream_service.reasoning.chat import Chat, Reply
from chronostream_service.reasoning.client import ModelClient
from chronostream_service.reasoning.forms import form_of, is_metric, shape_of, unit_of
from chronostream_service.reasoning.layout import (
    Message,
    Turn,
    defused,
    instruction,
    lay_out,
    lettered,
    write_answer,
)
from chronostream_service.reasoning.pictures import Painter, Picture
from chronostream_service.reasoning.prefix import CausalPrefix
from chronostream_service.reasoning.prompt import Prompt
from chronostream_service.reasoning.reading import Unusable, read_answer
from chronostream_service.reasoning.words import worded

MAX_ROUNDS = 4
MAX_CALLS = 8
"""In one round."""
TIME_SLACK_S = 0.05
"""Frames' times are rounded in the prompt."""


@dataclass(frozen=True)
class ModelAnswer:
    answer: Answer
    raw: str
    model: str


@dataclass
class Dialogue:
    client: ModelClient
    painter: Painter
    session: CausalPrefix
    asking: Asking
    prompt: Prompt
    chat: Chat
    """With no messages yet."""
    measured: list[tools.Measured] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.turn = self.prompt.turns[-1]
        """As it stands. It has an `answer` once the model has given a usable one."""
        self._options = [option.text for option in self.turn.options]

    async def conclude(self) -> ModelAnswer:
        reply = await self._measure() if self.prompt.with_tools else None
        reply = reply or await self._send()
        try:
            answer = self._answer(reply)
        except Unusable:
            metrics.RETRIES.labels("unusable").inc()
            reply = await self._send(_reminder(reply, self.turn))
            try:
                answer = self._answer(reply)
            except Unusable as fault:
                answer = Answer("unknown", f"The model gave no usable answer: {fault}.")
        return ModelAnswer(replace(answer, evidence=self._evidence(answer)), reply.text, self.chat.model)

    async def _measure(self) -> Reply | None:
        """Unconstrained, since on most servers a constraint on the reply rules out a tool call."""
        for _ in range(MAX_ROUNDS):
            reply = await self._send(may_call=True)
            if not reply.calls:
                return reply
            done = [
                await asyncio.to_thread(tools.measure, self.session, call, self.asking.standpoint)
                for call in reply.calls[:MAX_CALLS]
            ]
            self.measured += done
            rounds = (*self.turn.rounds, tuple(each.call for each in done))
            self.turn = msgspec.structs.replace(self.turn, rounds=rounds)
        return None

    async def _send(self, more: Sequence[Message[Picture]] = (), may_call: bool = False) -> Reply:
        messages = [*lay_out([*self.prompt.turns[:-1], self.turn], self.asking.request.system), *more]
        chat = replace(
            self.chat,
            messages=await asyncio.to_thread(self.painter.paint, self.session, messages),
            shape=None if may_call else shape_of(self.turn.form, self._options, self.turn.force),
            tools=tools.definitions() if self.prompt.with_tools else (),
            may_call=may_call,
        )
        return await self.client.complete(chat)

    def _answer(self, reply: Reply) -> Answer:
        value = read_answer(reply.text, self.turn.form, self._options, reply.cut_off)
        if value is None and self.turn.force:
            raise Unusable("it would not choose")
        answer = Answer("unknown", "The model cannot tell.") if value is None else self._native(value)
        self.turn = msgspec.structs.replace(
            self.turn, answer=write_answer(self.turn.form, value, self._options)
        )
        return answer

    def _native(self, value: bool | int | float | str) -> Answer:
        if isinstance(value, str):
            return worded(self.session.past.now, self.turn.question, value)
        match self.turn.form.kind:
            case "option":
                letter, text = lettered(self._options)[int(value)]
                chosen = Answer("answered", f"{letter}. {text}".strip(), text or letter, choice=int(value))
                was_measured = any(each.answer.status == "answered" for each in self.measured)
                is_guess = is_metric(form_of(self.turn.question)) and not was_measured
                return _as_estimate(chosen) if is_guess else chosen
            case "boolean":
                return Answer("answered", "Yes." if value else "No.", value)
            case "time":
                return self._moment(value)
            case "number":
                return self._amount(value)
        return Answer("answered", f"{value}.", value)

    def _moment(self, seconds: float) -> Answer:
        now = self.session.past.now
        if now.as_of is None or now.started is None:
            raise Unusable("the session has no times yet")
        if not 0 <= seconds <= now.as_of - now.started + TIME_SLACK_S:
            raise Unusable("that time is not in the stream")
        return Answer("answered", f"At {wording.clock(seconds)}.", min(now.started + seconds, now.as_of), "s")

    def _amount(self, value: float) -> Answer:
        """A number that repeats a tool's is that measurement. Any other metric one is an estimate."""
        unit = unit_of(self.turn.form) or "m"
        for result in reversed([each.answer for each in self.measured]):
            exact = (
                convert(result.value, result.unit, unit)
                if isinstance(result.value, float) and result.unit
                else None
            )
            if exact is not None and math.isclose(value, exact, rel_tol=0.02, abs_tol=0.005):
                return Answer("answered", f"{wording.amount(exact, unit)}.", exact, unit)
        said = Answer("answered", f"{wording.amount(value, unit)}.", value, unit)
        return _as_estimate(said) if is_metric(self.turn.form) else said

    def _evidence(self, answer: Answer) -> Evidence:
        found = [answer.evidence, *(each.answer.evidence for each in self.measured)]
        objects = [*(name for each in found for name in each.objects), *self.prompt.objects]
        events = {*(number for each in found for number in each.events), *self.prompt.events}
        return Evidence(tuple(dict.fromkeys(objects)), tuple(sorted(events)), self.prompt.frames)


def _as_estimate(answer: Answer) -> Answer:
    text = f"{answer.text.rstrip('.')}. This is the model's estimate, not a measurement."
    return replace(answer, text=text, details={"estimate": True})


def _reminder(reply: Reply, turn: Turn[Picture]) -> list[Message[Picture]]:
    """Decoding is greedy, so the same prompt would only get the same reply."""
    return [
        Message("assistant", (defused(reply.text[:200]) or "…",)),
        Message("user", (f"That is not in the form asked for. {instruction(turn.form, turn.force)}",)),
    ]
