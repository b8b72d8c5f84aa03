"""Descriptors of the scans, sorts, searches, compactions and counts."""

from tenferro_xp._backends.cuda.descriptors.descriptor import Descriptor, LaunchKind, Routine
from tenferro_xp._backends.cuda.ordering import bins, compaction, scan, search, sort
from tenferro_xp._core.catalog import ordering
from tenferro_xp._core.op import Op

_ROUTINES: dict[Op, Routine] = {
    ordering.CUMULATIVE_SUM: scan.scan,
    ordering.CUMULATIVE_PROD: scan.scan,
    ordering.SORT: sort.sort,
    ordering.ARGSORT: sort.sort,
    ordering.SEARCHSORTED: search.searchsorted,
    ordering.ISIN: search.isin,
    ordering.TALLY: compaction.tally,
    ordering.COMPRESS: compaction.compress,
    ordering.NONZERO: compaction.nonzero,
    ordering.BINCOUNT: bins.count,
    ordering.HISTOGRAM: bins.count,
    ordering.BINSUM: bins.add_weights,
}

DESCRIPTORS = {op: Descriptor(LaunchKind.ROUTINE, routine=f) for op, f in _ROUTINES.items()}
