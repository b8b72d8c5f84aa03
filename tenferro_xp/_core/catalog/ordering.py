"""Scans, sorts, searches, compaction and counting.

Operands are C-contiguous, except that one called "evenly spaced" need only be a single run of
`Layout.runs`. Values are ordered as NumPy orders them: NaN last, whichever the direction.
"""

from tenferro_xp._core.op import Family, Op

# (x), evenly spaced; params: (axis,). x is cast to the result's dtype, which is not bool. A result
# that is longer than x along the axis starts with the identity.
CUMULATIVE_SUM = Op("cumulative_sum", family=Family.ROUTINE)
CUMULATIVE_PROD = Op("cumulative_prod", family=Family.ROUTINE)

# (x); params: (axis, descending, stable). The axis has two elements or more.
SORT = Op("sort", family=Family.ROUTINE)
ARGSORT = Op("argsort", family=Family.ROUTINE)
# A backend that defers sorts longer lines than this only where they are contiguous.
MAX_STRIDED_SORT = 1024

# (table, queries), of one dtype, evenly spaced and not empty; params: (side,). The table is sorted.
SEARCHSORTED = Op("searchsorted", arity=2, family=Family.ROUTINE)
# (table, queries), as above, but the table is contiguous and in any order.
ISIN = Op("isin", arity=2, family=Family.ROUTINE)

# (mask); params: (piece,). How many of each `piece` elements are true. `piece` is a multiple of
# PIECE_UNIT, or the whole mask.
TALLY = Op("tally", family=Family.ROUTINE)
PIECE_UNIT = 4096
# (mask, x, *tally), x evenly spaced; params: (piece,). The elements of x where the mask is true.
# Without the mask's tally there is one piece, the result has room for all of it, and one more
# result holds the number of elements that were selected.
COMPRESS = Op("compress", arity=2, family=Family.ROUTINE)
# (mask, *tally): the same for the indices of those elements, with a result for each axis.
NONZERO = Op("nonzero", family=Family.ROUTINE)

# (x), of integers that index the result: how often each occurs.
BINCOUNT = Op("bincount", family=Family.ROUTINE)
# (x, edges): how many of x, cast as the edges, lie between each two. The last bin is closed.
HISTOGRAM = Op("histogram", arity=2, family=Family.ROUTINE)
# (x, float64 weights): as BINCOUNT, but adding weights. Each row of the result has the sums over a
# part of x. On a backend that defers, a row has at most MAX_WEIGHTED_BINS.
BINSUM = Op("binsum", arity=2, family=Family.ROUTINE)
MAX_WEIGHTED_BINS = 1536
