"""NumPy twins of the matrix products, factorizations and Fourier transforms."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tenferro_xp._core.backend import HostArray
from tenferro_xp._core.catalog import linalg
from tenferro_xp._core.form import Form
from tenferro_xp._core.op import Op


def _matmul(form: Form, a: HostArray, b: HostArray) -> Any:
    return np.matmul(a, b, order="C").reshape(form.result.shape)


def _qr(form: Form, a: HostArray) -> Any:
    return np.linalg.qr(a, "complete" if form.result.shape[-1] == a.shape[-2] else "reduced")


def _fallible(function: Callable[..., Any], form: Form, *operands: HostArray) -> list[Any]:
    """Append ``failed`` to the results of a NumPy function that raises instead."""
    try:
        values = function(*operands)
    except np.linalg.LinAlgError:
        return _failure(form)
    return [*(values if isinstance(values, tuple) else [values]), 0]


def _failure(form: Form) -> list[Any]:
    return [*[np.empty(x.shape, x.dtype) for x in form.results[:-1]], 1]


def _hermitian(function: Callable[..., Any], form: Form, a: HostArray) -> list[Any]:
    finite = np.isfinite(a).all() or np.isfinite(np.tril(a)).all()
    return _fallible(function, form, a) if finite else _failure(form)


def _svd(form: Form, a: HostArray) -> list[Any]:
    if not np.isfinite(a).all():  # LAPACK may never return from an infinity.
        return _failure(form)
    if form.op is linalg.SVDVALS:
        return _fallible(np.linalg.svdvals, form, a)
    u, _, vh, _ = form.results
    full = (u.shape[-1], vh.shape[-2]) == a.shape[-2:]
    return _fallible(partial(np.linalg.svd, full_matrices=full), form, a)


def _transform(function: Callable[..., Any], form: Form, x: HostArray) -> Any:
    axes, norm = form.params
    shape = form.result.shape if form.op is linalg.IRFFT else x.shape
    return function(x, [shape[k] for k in axes], axes, norm)


TWINS: dict[Op, Callable[..., Any]] = {
    linalg.MATMUL: _matmul,
    linalg.DET: lambda form, a: np.linalg.det(a),
    linalg.SLOGDET: lambda form, a: np.linalg.slogdet(a),
    linalg.INV: partial(_fallible, np.linalg.inv),
    linalg.SOLVE: partial(_fallible, np.linalg.solve),
    linalg.CHOLESKY: partial(_fallible, np.linalg.cholesky),
    linalg.QR: _qr,
    linalg.EIGH: partial(_hermitian, np.linalg.eigh),
    linalg.EIGVALSH: partial(_hermitian, np.linalg.eigvalsh),
    linalg.SVD: _svd,
    linalg.SVDVALS: _svd,
    linalg.EIG: partial(_fallible, np.linalg.eig),
    linalg.EIGVALS: partial(_fallible, np.linalg.eigvals),
    linalg.FFT: partial(_transform, np.fft.fftn),
    linalg.IFFT: partial(_transform, np.fft.ifftn),
    linalg.RFFT: partial(_transform, np.fft.rfftn),
    linalg.IRFFT: partial(_transform, np.fft.irfftn),
}
