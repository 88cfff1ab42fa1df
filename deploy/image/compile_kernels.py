"""Fills numba's cache while an image is built, so that no replica starts by compiling."""

from chronostream_memory import warm_up
from chronostream_memory.mapping import spreading
from chronostream_memory.planning import voxel_kernels
from chronostream_service.perception import geometric

warm_up()
geometric.warm_up()
spreading.warm_up()
voxel_kernels.warm_up()
