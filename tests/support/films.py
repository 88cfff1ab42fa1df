"""A written-out past with pictures, put to the reasoner as a gateway would put it."""

import asyncio
import json
from contextlib import ExitStack

import cv2
import numpy as np
from msgspec.structs import replace

from chronostream_client.wire.questions import Question
from chronostream_memory.graph.model import Glimpse, Keyframe
from chronostream_service.history.frames import FrameEntry
from chronostream_service.reasoning.prefix import CausalPrefix
from chronostream_service.reasoning.reasoner import Reasoner
from chronostream_service.reasoning.settings import ModelSettings
from chronostream_service.settings import Settings
from chronostream_service.store import open_store
from chronostream_service.store.documents import Documents
from chronostream_service.store.values import Head
from tests.support.pasts import Story


class Film(Story):
    """Starts at a Unix time, which no prompt should show."""

    def __init__(self, folder, model_url, **settings):
        super().__init__(t=1_700_000_000.0)
        self.started, self.entries, self.pictures, self.tenant = self.t, [], {}, "acme"
        self._closing = ExitStack()
        self.store = open_store(Settings(store=None, data=folder))
        self._closing.callback(self.store.close)
        self.store.create(Head("film", self.tenant, 0.0, b""), 1)
        self.loop = self._closing.enter_context(asyncio.Runner())
        self.reasoner = Reasoner(ModelSettings(model_url=model_url, **settings))
        self.change()

    def close(self):
        self.loop.run(self.reasoner.aclose())
        self._closing.close()

    def shoot(self, count=1, step_s=1.0, bgr=None, glimpses=None, size=(64, 96)):
        """Frames that differ in shade, unless `bgr` is given. Returns the last one's number."""
        for _ in range(count):
            self.t += step_s if self.entries else 0
            number = len(self.entries)
            pixels = (
                np.full((*size, 3), (number % 64 * 4, number // 64 * 16, 0), np.uint8) if bgr is None else bgr
            )
            self.pictures[number] = cv2.imencode(".png", pixels)[1].tobytes()
            self.entries.append(FrameEntry(number, self.t, "main", bool(glimpses), 0, 0))
            keyframe = Keyframe(self.t, "main", number, tuple(glimpses)) if glimpses else None
            self.change(keyframe=keyframe, labels=tuple(glimpse.label for glimpse in glimpses or ()))
        return number

    def spot(self, label, center, box=(0.25, 0.25, 0.75, 0.75), cells=b"", bgr=None, **fields):
        """A new object, seen in a new frame."""
        name = self.add(label, center, **fields)
        number = self.shoot(bgr=bgr, glimpses=[Glimpse(label, box, name)])
        self.edit(
            name, tokens=(replace(self.now.objects[name].tokens[0], frame=number, box=box, cells=cells),)
        )
        return name

    def view(self, past=None):
        def read(numbers):
            return [self.pictures.get(number) for number in numbers]

        documents = Documents(self.store, "film")
        return CausalPrefix(
            "film", self.tenant, past or self.history.at(), lambda: self.entries, read, documents
        )

    def asking(self, question, seconds=None, **fields):
        at = None if seconds is None else self.started + seconds
        request = Question.model_validate_json(json.dumps({"question": question, **fields}))
        return self.reasoner.answer(self.view(None if at is None else self.history.at(at)), request, at)

    def put(self, question, seconds=None, **fields):
        return self.loop.run(self.asking(question, seconds, **fields)).answer

    def planner(self, past):
        """For use outside any event loop."""

        async def propose(situation):
            return await asyncio.to_thread(self.reasoner.planner(self.view(past)).propose, situation)

        loop = self.loop

        class Blocking:
            name = "model"

            def propose(self, situation):
                return loop.run(propose(situation))

        return Blocking()
