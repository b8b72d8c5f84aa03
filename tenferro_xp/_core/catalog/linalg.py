"""Matrix products, factorizations and Fourier transforms. No operand or result is ever empty.

A factorization takes C-contiguous stacks (..., m, n) of one dtype (float32, float64, complex64 or
complex128), perhaps with no stack axis at all. Its results are C-contiguous and have the same stack
axes; those marked "real" have the real dtype of that precision. k is min(m, n). It has no params.

``failed`` is a last result, a 0-d int32: nonzero if the op failed on any matrix of the stack, and
the other results are then unspecified. The caller reads it and raises. Input that is not finite
never hangs: unless it is listed as a failure, it gives NaN or infinity in that matrix's results.
"""

from tenferro_xp._core.op import Family, Op

# (a, b) of one dtype, (..., m, k) and (..., k, n) with equal stack axes. The result has that dtype
# and holds (..., m, n) in C order, under any shape. Integers wrap; bool is `any` of `and`.
# A backend that defers gets exactly one stack axis, (batch, m, k) and (batch, k, n). Integer and
# bool operands have any strides; floating ones have strides that `leading_dimension` accepts.
MATMUL = Op("matmul", arity=2, family=Family.ROUTINE)

# (a) -> determinant (...). By LU with partial pivoting, as are the next three.
DET = Op("det", family=Family.ROUTINE)
# (a) -> sign (...), real logabsdet (...). A singular matrix gives 0 and -inf.
SLOGDET = Op("slogdet", family=Family.ROUTINE)
# (a) -> inverse (..., n, n), failed: a pivot is exactly zero.
INV = Op("inv", family=Family.ROUTINE)
# (a, b), b being (..., n, columns) with the stack axes of a -> x like b, failed: as for INV.
SOLVE = Op("solve", arity=2, family=Family.ROUTINE)

# (a) -> lower factor (..., n, n) with zeros above the diagonal, failed: a pivot is <= 0.
# Reads only the lower triangle, and only the real part of the diagonal. A NaN pivot may fail.
CHOLESKY = Op("cholesky", family=Family.ROUTINE)

# (a) -> q (..., m, c), r (..., c, n) with zeros below the diagonal. c is k or m, as the results'
# shapes say. By Householder reflections with LAPACK's signs.
QR = Op("qr", family=Family.ROUTINE)

# (a) -> real eigenvalues (..., n) ascending, eigenvectors (..., n, n) in columns, failed: what is
# read is not finite, or there was no convergence. Reads what CHOLESKY does.
EIGH = Op("eigh", family=Family.ROUTINE)
# (a) -> real eigenvalues (..., n), failed.
EIGVALSH = Op("eigvalsh", family=Family.ROUTINE)

# (a) -> u (..., m, c), real s (..., k) descending, vh (..., d, n), failed: as for EIGH. (c, d) is
# (k, k) or (m, n), as the results' shapes say. u and vh are orthonormal whatever the rank of a.
SVD = Op("svd", family=Family.ROUTINE)
# (a) -> real s (..., k), failed.
SVDVALS = Op("svdvals", family=Family.ROUTINE)

# (a) -> complex eigenvalues (..., n), complex unit eigenvectors (..., n, n) in columns, failed: as
# for EIGH.
EIG = Op("eig", family=Family.ROUTINE)
# (a) -> complex eigenvalues (..., n), failed.
EIGVALS = Op("eigvals", family=Family.ROUTINE)

# (x) -> its transform; params: (axes, NumPy's `norm`). The real transforms halve the last of the
# axes, and the result's shape gives the length of an IRFFT.
# A backend that defers gets a C-contiguous operand, real only for RFFT, and at most MAX_FFT_RANK
# axes, each longer than 1: its last ones or, for FFT and IFFT, its first ones, in order. It scales
# only in IRFFT, which has to copy anyway; the others get the norm that leaves them unscaled.
FFT = Op("fft", family=Family.ROUTINE)
IFFT = Op("ifft", family=Family.ROUTINE)
RFFT = Op("rfft", family=Family.ROUTINE)
IRFFT = Op("irfft", family=Family.ROUTINE)
MAX_FFT_RANK = 3


def fft_scale(norm: str, inverse: bool, points: int) -> float:
    if norm == "ortho":
        return float(points**-0.5)
    return 1 / points if inverse == (norm == "backward") else 1.0


def leading_dimension(shape: tuple[int, ...], strides: tuple[int, ...]) -> tuple[bool, int] | None:
    """Return whether a matrix lies by columns, and the step between its rows or columns.

    None if neither its rows nor its columns are contiguous and in order, as BLAS needs.
    """
    (rows, columns), (down, across) = shape[-2:], strides[-2:]
    if (across == 1 or columns == 1) and (down >= columns or rows == 1):
        return False, max(down, columns)
    if (down == 1 or rows == 1) and (across >= rows or columns == 1):
        return True, max(across, rows)
    return None
