"""Format 1's floor map and retained keyframes become the surface map that a later visit is aligned with."""

import math
import struct

import numpy as np
import pytest
import zstandard

from chronostream_memory import History, Memory
from chronostream_memory.graph.inputs import Mark
from chronostream_memory.mapping.migration import floor_records
from chronostream_memory.mapping.surface_map import FREE, OCCUPIED, UNKNOWN, SurfaceMap
from chronostream_service.embedded import running
from chronostream_service.history.layout import Progress
from chronostream_service.history.past import Histories
from chronostream_service.server import Server
from chronostream_service.settings import Settings
from tests.formats import specimens
from tests.support.service_api import Api, mark
from tests.support.studio import Studio

TABLE = (-0.3, -0.3, -0.1), (0.3, 0.3, 0.7)


@pytest.fixture
def imported(tmp_path):
    """The specimen before any new input, and a reader of its surface map."""
    with running(Server(Settings(port=0, store=None, data=tmp_path))) as server:
        api, archive = Api(server.url), specimens.load(specimens.FOLDER / "format-1/archive.zst")["contents"]
        session = api.session(api("POST", "/v1/imports", content=archive).raise_for_status().json()["id"])

        def surfaces():
            session.get("/graph")
            progress = Progress.of(server.store.head(session.id).progress)
            return SurfaceMap.of(Histories(server.store, 1).past(session.id, progress, math.inf)).undeclared()

        yield session, surfaces


def colors(surfaces):
    rgb = surfaces.measured(*TABLE)[1]
    return rgb[~np.isnan(rgb[:, 0])]


def test_the_retained_keyframes_give_the_map_its_colours_and_free_space(imported):
    session, surfaces = imported
    over_the_block = (0, 0, 0.45)
    assert not len(colors(surfaces())) and surfaces().states([over_the_block]) == UNKNOWN
    session.send(mark(700, 9))
    assert (colors(surfaces()) @ (1, -1, 0)).max() > 0.5 and surfaces().states([over_the_block]) == FREE


def test_a_forgotten_span_does_not_come_back_from_the_floor_map_or_the_keyframes(imported):
    session, surfaces = imported
    assert len(surfaces().occupied(*TABLE))
    session("POST", "/forget", json={"between": [0, 100]}).raise_for_status()
    assert not surfaces()


def test_a_forgotten_thing_s_pictures_leave_no_colour(imported):
    session, surfaces = imported
    session("POST", "/forget", json={"objects": ["o1"]}).raise_for_status()
    assert len(surfaces().occupied(*TABLE)) and not len(colors(surfaces()))


def test_the_floor_map_has_the_last_word_on_what_came_and_went_after_the_last_keyframe():
    studio, went, came = Studio(), (0.1, 0.1, 0.095), (0.25, 0.25, 0.095)
    studio.put("red box", 0.1, 0.1, size=(0.06, 0.06, 0.095))
    words = np.ones((32, 32), "<u4")
    words[22:28, 22:28] = 0b11111
    tile = struct.pack("<Bd", 1, 0.01) + zstandard.compress(words.tobytes() + b"\x01" * 32**2)
    stored = specimens.load(specimens.FOLDER / "format-1/redis.zst")["contents"]
    ledger = next(value[b"ledger"] for key, _, value in stored if key.endswith(b":records"))
    records = {"ledger": ledger} | floor_records({(0, 0): tile})

    history = History()
    history.append(Memory("tabletop", records=records, retained=[studio.shoot()[0]]).apply(Mark(9, "back")))
    surfaces = SurfaceMap.of(history.at())
    assert surfaces.states([went, came]).tolist() == [FREE, OCCUPIED]
    studio.play(0.1)
    assert SurfaceMap.of(studio.history.at()).states([went, came]).tolist() == [OCCUPIED, FREE]
