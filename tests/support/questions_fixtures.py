"""A small flat, seen from the origin while facing +y."""

import pytest


@pytest.fixture
def flat():
    from tests.support.pasts import Story

    story = Story()
    story.stand(0, 0, 90)
    story.table = story.add("dining table", (0, 3, 0.375), (1.6, 0.8, 0.75), color="brown")
    story.wait(1)
    story.cup = story.add("cup", (0.5, 3, 0.8), (0.08, 0.08, 0.1), color="white")
    story.relate(story.cup, "on", story.table)
    story.wait(1)
    story.couch = story.add("couch", (-4, 0, 0.4), (0.9, 2.0, 0.8), color="gray", state="out_of_view")
    story.wait(1)
    story.near_chair = story.add("chair", (2, 2, 0.45), (0.5, 0.5, 0.9), color="red")
    story.wait(1)
    story.far_chair = story.add("chair", (3, -4, 0.5), (0.6, 0.6, 1.0), color="blue", state="out_of_view")
    story.wait(6)
    return story
