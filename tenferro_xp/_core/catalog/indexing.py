"""The primitives that the planner turns into index arithmetic."""

from tenferro_xp._core.op import Family, Op

# A value that is in memory.
BUFFER = Op("buffer", arity=0, family=Family.INDEXING)

# (start, step), both scalars: element i of the 1-d result is start + i * step.
ARANGE = Op("arange", arity=2, family=Family.INDEXING)

# (*pieces); params: for each piece, its (start, shape) within the result.
# The pieces cover the result, and a later one hides an earlier one.
OVERLAY = Op("overlay", family=Family.INDEXING)

# (source, *indices), all with the result's shape; params: for each index, an (extent, stride).
# An index i, in range and perhaps negative, moves the element read by (i % extent) * stride.
GATHER = Op("gather", family=Family.INDEXING)

# (destination, value, *indices), of one shape; indices and params as for GATHER, perhaps none.
# These change the destination's buffer, and their own result is empty. Where indices repeat, WRITE
# stores any one of the values on a backend that defers, and the last on one that does not.
WRITE = Op("write", family=Family.INDEXING)
WRITE_MAX = Op("write_max", family=Family.INDEXING)  # int32 and int64 only
WRITE_ADD = Op("write_add", family=Family.INDEXING)  # int32 and int64 only
WRITES = (WRITE, WRITE_MAX, WRITE_ADD)
