"""Fills numba's cache while an image is built, so that no replica starts by compiling."""

import numpy as np

from chronostream_memory import warm_up
from chronostream_memory.questions.spreading import spread
from chronostream_service.perception import geometric

warm_up()
geometric.warm_up()
spread(np.ones((2, 2)), np.eye(2, dtype=bool))  # A gateway's one kernel, for rooms and routes.
