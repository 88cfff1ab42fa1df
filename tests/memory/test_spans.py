import random
from itertools import pairwise

import pytest

from chronostream_memory.graph.spans import MAX_SPANS, ending_at, last_end, packed, unpacked

UNIX_TIME = 1_800_000_000.0


def random_spans(seed):
    rng = random.Random(seed)
    starts = [UNIX_TIME + rng.uniform(0, 1000) for _ in range(rng.choice([1, 5, MAX_SPANS, 200]))]
    return [(start, start + rng.choice([0, rng.uniform(0, 8)])) for start in starts]


@pytest.mark.parametrize("seed", range(20))
def test_packed_spans_are_few_and_disjoint_and_lose_no_sighting(seed):
    given = random_spans(seed)
    kept = unpacked(packed(given))
    assert len(kept) <= MAX_SPANS
    assert all(earlier[1] < later[0] for earlier, later in pairwise(kept))
    assert all(any(a <= start and end <= b for a, b in kept) for start, end in given)
    assert {t for span in kept for t in span} <= {t for span in given for t in span}


def test_only_the_oldest_gaps_close():
    given = [(2.0 * n, 2.0 * n + 1) for n in range(MAX_SPANS + 2)]
    assert unpacked(packed(given)) == [(0.0, 5.0), *given[3:]]
    assert unpacked(packed(given[2:])) == given[2:]


def test_the_last_span_grows_alone():
    spans = ending_at(packed([(0, 1), (2, 3)]), UNIX_TIME + 1e-6)
    assert unpacked(spans) == [(0, 1), (2, UNIX_TIME + 1e-6)]
    assert last_end(spans) == UNIX_TIME + 1e-6
