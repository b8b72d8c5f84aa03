"""The descriptor table, one module per chapter of the catalog, and its dispatcher."""

import functools
import importlib

from tenferro_xp._backends.cuda.descriptors.descriptor import Descriptor, LaunchKind
from tenferro_xp._core.errors import BackendFailure
from tenferro_xp._core.op import Op

# Searched in this order and imported on demand, so that `a + b` loads no vendor library.
_CHAPTERS = ("elementwise", "reductions", "ordering", "linalg", "special")


@functools.cache
def describe(op: Op, *kinds: LaunchKind) -> Descriptor:
    """Return the descriptor of ``op``, which the caller launches as one of ``kinds``."""
    for chapter in _CHAPTERS:
        table: dict[Op, Descriptor] = importlib.import_module(f"{__name__}.{chapter}").DESCRIPTORS
        if op in table:
            if table[op].kind not in kinds:
                sent = " or ".join(kind.value for kind in kinds)
                raise BackendFailure(op.name, f"launches as {table[op].kind.value}, not as {sent}")
            return table[op]
    raise BackendFailure(op.name, "the CUDA backend has no descriptor for this operation")
