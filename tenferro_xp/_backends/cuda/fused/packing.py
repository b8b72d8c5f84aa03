"""Packs: the elements along the fastest axis that one thread handles together."""

from tenferro_xp._core.catalog.indexing import WRITES
from tenferro_xp._core.catalog.reductions import SCANS
from tenferro_xp._core.kernel import GUARD, LOAD, LOOKUP, STORE, Instruction, Kernel
from tenferro_xp._core.op import Family

PACK_BYTES = 16  # The widest access of a thread.
WARP = 32


class Packing:
    """Which values differ between the lanes of a pack, and which accesses take all at once.

    Lanes are neighbours, or else ``spread`` a warp apart. Spread lanes need no alignment: they
    share their index arithmetic, and each access of the warp is contiguous.
    """

    def __init__(
        self, kernel: Kernel, lanes: int, reductions_vary: bool = False, spread: bool = False
    ) -> None:
        self.lanes, self.spread = lanes, spread
        self.ragged = not spread and kernel.shape[-1] % lanes != 0  # The last pack is short.
        self.spans_axis = lanes == kernel.shape[-1] > 1
        self.varies: list[bool] = []
        self.whole: set[int] = set()
        for number, x in enumerate(kernel.code):
            if lanes == 1:
                varies = False
            elif x.op.family is Family.REDUCTION:
                varies = reductions_vary
            elif x.op is GUARD and x.at and x.at.strides[-1]:
                varies = not self._is_aligned(x, lanes)
            else:
                moves = bool(x.at and x.at.strides[-1])
                varies = (
                    moves or x.op in WRITES or x.op in SCANS or any(self.varies[k] for k in x.args)
                )
            self.varies.append(varies)
            if varies and x.op in (LOAD, LOOKUP, STORE) and self._is_whole(x):
                self.whole.add(number)

    def _is_aligned(self, x: Instruction, unit: int) -> bool:
        assert x.at is not None
        *others, step = x.at.strides
        misfits = any(n % unit for n in (x.at.offset, x.extent, *others))
        return step == 1 and not (misfits or self.spread)

    def _is_whole(self, x: Instruction) -> bool:
        nbytes = self.lanes * x.dtype.itemsize
        return (
            self.lanes.bit_count() == 1
            and self._is_aligned(x, min(nbytes, PACK_BYTES) // x.dtype.itemsize)
            and (x.op is STORE or not any(self.varies[k] for k in x.args))
            # Reading past the end is safe only within an aligned 16 bytes.
            and not (self.ragged and (nbytes > PACK_BYTES or x.extent))
        )
