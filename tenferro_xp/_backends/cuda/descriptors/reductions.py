"""The reductions. Their code is the value to start from; the catalog names their step."""

from tenferro_xp._backends.cuda.descriptors.descriptor import Descriptor, LaunchKind
from tenferro_xp._core.catalog import reductions
from tenferro_xp._core.op import Op

_LEAST = Descriptor(LaunchKind.REDUCTION, "extreme<{T}, false>()")
_GREATEST = Descriptor(LaunchKind.REDUCTION, "extreme<{T}, true>()")

DESCRIPTORS: dict[Op, Descriptor] = {
    reductions.SUM: Descriptor(LaunchKind.REDUCTION, "cast<{T}>(0)"),
    reductions.PROD: Descriptor(LaunchKind.REDUCTION, "cast<{T}>(1)"),
    # Adding to -0.0 changes nothing, not even the sign of a first zero.
    reductions.RUNNING_SUM: Descriptor(LaunchKind.SCAN, "cast<{T}>(-0.0)"),
    reductions.RUNNING_PROD: Descriptor(LaunchKind.SCAN, "cast<{T}>(1)"),
    reductions.MAX: _LEAST,
    reductions.MIN: _GREATEST,
    reductions.ALL: Descriptor(LaunchKind.REDUCTION, "true"),
    reductions.ANY: Descriptor(LaunchKind.REDUCTION, "false"),
    reductions.ARGMAX: _LEAST,
    reductions.ARGMIN: _GREATEST,
}
