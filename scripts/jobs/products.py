"""The fastest public ways to build a Gaussian graph and to multiply by it."""

import ctypes
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ducc0
import finufft
import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from .harness import Array

Product = Callable[[Array], Array]


def sort_in_tree_order(points: Array) -> Array:
    return points[cKDTree(points, balanced_tree=False).indices]


def build_scipy_weights(points: Array, sigma: float, radius: float) -> sp.csr_matrix:
    n, d = points.shape
    i, j = cKDTree(points, balanced_tree=False).query_pairs(radius, output_type="ndarray").T
    squared = sum((axis[i] - axis[j]) ** 2 for axis in np.ascontiguousarray(points.T))
    weights = np.exp(squared / (-2 * sigma**2)) / (2 * np.pi * sigma**2) ** (d / 2)
    upper = sp.coo_matrix((weights, (i, j)), shape=(n, n)).tocsr()
    return upper + upper.T


def create_mkl_product(weights: sp.csr_matrix, symmetric: bool) -> Product:
    """Intel MKL's inspector-executor product, optimised once for many calls."""

    class Description(ctypes.Structure):
        _fields_ = (("type", ctypes.c_int), ("mode", ctypes.c_int), ("diag", ctypes.c_int))

    def address(array: NDArray[Any]) -> ctypes.c_void_p:
        return ctypes.c_void_p(array.ctypes.data)

    mkl = ctypes.CDLL(str(next(Path(sys.prefix, "lib").glob("libmkl_rt.so*"))))
    plain, general, mirrored, upper, non_unit = 10, 20, 21, 41, 50
    a, n = sp.triu(weights, format="csr") if symmetric else weights, weights.shape[0]
    kind, handle = Description(mirrored if symmetric else general, upper, non_unit), ctypes.c_void_p()
    arrays = map(address, (a.indptr, a.indptr[1:], a.indices, a.data))
    assert mkl.mkl_sparse_d_create_csr(ctypes.byref(handle), 0, n, n, *arrays) == 0
    mkl.mkl_sparse_set_mv_hint(handle, plain, kind, 10_000)
    mkl.mkl_sparse_optimize(handle)
    y = np.zeros(n)

    def product(x: Array, _alive: object = a) -> Array:
        one, zero = ctypes.c_double(1), ctypes.c_double(0)
        assert mkl.mkl_sparse_d_mv(plain, one, handle, kind, address(x), zero, address(y)) == 0
        return y

    return product


def create_nufft_product(points: Array, sigma: float, library: str, tolerance: float = 1e-5) -> Product:
    """The complete graph with self-weights, as in Alfke et al., "NFFT meets Krylov methods"."""
    low, cutoff = points.min(axis=0), np.sqrt(-2 * np.log(tolerance))
    periods = points.max(axis=0) - low + cutoff * sigma
    modes = tuple(int(2 * np.ceil(cutoff / sigma * period / (2 * np.pi))) for period in periods)
    angles = (points - low) * 2 * np.pi / periods
    spectrum = np.array(1 / np.prod(periods))
    for count, period in zip(modes, periods, strict=True):
        frequencies = 2 * np.pi / period * np.arange(-count // 2, count // 2)
        spectrum = np.multiply.outer(spectrum, np.exp(-0.5 * (sigma * frequencies) ** 2))
    if library == "ducc0":
        plan = ducc0.nufft.plan(nu2u=True, coord=angles, grid_shape=modes, epsilon=tolerance, nthreads=0)
        return lambda x: plan.u2nu(forward=False, grid=spectrum * plan.nu2u(forward=True, points=x + 0j)).real
    forward, inverse = (
        finufft.Plan(kind, modes, eps=tolerance, isign=sign) for kind, sign in ((1, -1), (2, 1))
    )
    for each in (forward, inverse):
        each.setpts(*np.ascontiguousarray(angles.T))
    return lambda x: np.asarray(inverse.execute(spectrum * forward.execute(x + 0j)).real, np.float64)
