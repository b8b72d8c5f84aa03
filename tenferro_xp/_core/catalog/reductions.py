"""Reductions. The operand is in memory order and has at least two elements for each result.

params: (for each axis, whether it is reduced; for each axis, its stride in the position that an
arg-reduction returns).
"""

from tenferro_xp._core.catalog import elementwise
from tenferro_xp._core.op import LOGICAL, Family, Op

SUM = Op("sum", family=Family.REDUCTION)
PROD = Op("prod", family=Family.REDUCTION)
MAX = Op("max", family=Family.REDUCTION)
MIN = Op("min", family=Family.REDUCTION)
ALL = Op("all", policy=LOGICAL, family=Family.REDUCTION)
ANY = Op("any", policy=LOGICAL, family=Family.REDUCTION)
ARGMAX = Op("argmax", arity=2, family=Family.REDUCTION)
ARGMIN = Op("argmin", arity=2, family=Family.REDUCTION)

# The elementwise step of each reduction but the arg-reductions.
STEPS = {
    SUM: elementwise.ADD,
    PROD: elementwise.MULTIPLY,
    MAX: elementwise.MAXIMUM,
    MIN: elementwise.MINIMUM,
    ALL: elementwise.LOGICAL_AND,
    ANY: elementwise.LOGICAL_OR,
}

# Scans along the fastest axis, for a backend that defers. The result has the operand's shape, and
# params are a reduction's. A kernel holds a line this long on chip, so they fuse as rows do.
MAX_FUSED_SCAN = 4096
RUNNING_SUM = Op("cumulative_sum", family=Family.SCAN)
RUNNING_PROD = Op("cumulative_prod", family=Family.SCAN)
SCANS = {RUNNING_SUM: SUM, RUNNING_PROD: PROD}
