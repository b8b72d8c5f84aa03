"""Descriptors of the matrix products, factorizations and Fourier transforms."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from tenferro_xp._backends.cuda import integer_matmul, small_matrices
from tenferro_xp._backends.cuda.descriptors.descriptor import Descriptor, LaunchKind, Routine
from tenferro_xp._backends.cuda.linalg import cublas, cufft, qr, spectra, systems
from tenferro_xp._backends.cuda.linalg.stack import Stack
from tenferro_xp._core.backend import Buffer
from tenferro_xp._core.catalog import linalg
from tenferro_xp._core.errors import BackendFailure
from tenferro_xp._core.form import Form
from tenferro_xp._core.op import Op

if TYPE_CHECKING:
    from tenferro_xp._backends.cuda.runtime import Runtime


def _matmul(runtime: Runtime, form: Form, a: int, b: int) -> Sequence[Buffer]:
    if form.result.dtype.kind in "fc":
        return cublas.matmul(runtime, form, a, b)
    return integer_matmul.matmul(runtime, form, a, b)


def _factorize(
    routine: Callable[..., list[Buffer]], runtime: Runtime, form: Form, *addresses: int
) -> Sequence[Buffer]:
    if small_matrices.serves(form):
        return small_matrices.run(runtime, form, *addresses)
    return routine(form, *map(partial(Stack.of, runtime), filter(None, form.operands), addresses))


def _routine(routine: Routine) -> Descriptor:
    def run(runtime: Runtime, form: Form, *addresses: int) -> Sequence[Buffer]:
        try:
            return routine(runtime, form, *addresses)
        except BackendFailure as error:  # A library knows its own function, but not the operation.
            raise BackendFailure(form.op.name, error.reason) from error

    return Descriptor(LaunchKind.ROUTINE, routine=run)


def _factorization(routine: Callable[..., list[Buffer]]) -> Descriptor:
    return _routine(partial(_factorize, routine))


DESCRIPTORS: dict[Op, Descriptor] = {
    linalg.MATMUL: _routine(_matmul),
    linalg.DET: _factorization(systems.determinant),
    linalg.SLOGDET: _factorization(systems.determinant),
    linalg.INV: _factorization(systems.solve),
    linalg.SOLVE: _factorization(systems.solve),
    linalg.CHOLESKY: _factorization(systems.cholesky),
    linalg.QR: _factorization(qr.qr),
    linalg.EIGH: _factorization(spectra.eigh),
    linalg.EIGVALSH: _factorization(spectra.eigh),
    linalg.SVD: _factorization(spectra.svd),
    linalg.SVDVALS: _factorization(spectra.svd),
    linalg.EIG: _factorization(spectra.eig),
    linalg.EIGVALS: _factorization(spectra.eig),
    linalg.FFT: _routine(cufft.transform),
    linalg.IFFT: _routine(cufft.transform),
    linalg.RFFT: _routine(cufft.transform),
    linalg.IRFFT: _routine(cufft.transform),
}
