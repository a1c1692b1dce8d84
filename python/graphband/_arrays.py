"""Conversion of user input to the arrays that the native module borrows."""

from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

from . import _core

Reals = NDArray[np.float64]
CsrArrays = tuple[Reals, NDArray[np.uint32], NDArray[np.uintp]]
NativePoints = NDArray[Any] | tuple[tuple[int, int], CsrArrays]
PointsLike = Any
"""An array-like or a SciPy sparse matrix."""

NO_CLASS = np.iinfo(np.uint32).max
NARROW_TYPES = tuple(map(np.dtype, ("f4", "f2", "u1", "i1")))


def unmask(values: ArrayLike) -> Any:  # noqa: ANN401
    """Replaces the masked entries of a masked array with NaN or None. Other input is unchanged."""
    if not np.ma.is_masked(values):
        return values
    array: Any = np.ma.asarray(values)
    if array.dtype.kind == "f":
        return array.filled(np.nan)
    objects = array.data.astype(object)
    objects[array.mask] = np.nan
    return objects


def to_reals(values: ArrayLike, name: str, dimensions: tuple[int, ...]) -> Reals:
    """`values` as C-contiguous float64, without a copy if it already is."""
    array = np.asarray(unmask(values))
    if array.ndim not in dimensions:
        expected = " or ".join(map(str, dimensions))
        raise ValueError(f"{name} must be a dense array with {expected} dimension(s), got {array.ndim}")
    if array.dtype.kind not in "biufO":
        raise ValueError(f"{name} must contain real numbers, got {array.dtype}")
    try:
        return np.require(array, np.float64, ["C", "ALIGNED"])
    except (TypeError, ValueError) as cause:
        raise ValueError(f"{name} must contain real numbers ({cause})") from None


def to_csr(matrix: object) -> scipy.sparse.csr_array:
    """`matrix` in canonical CSR form. The input is never modified."""
    csr = scipy.sparse.csr_array(matrix)
    csr.check_format(full_check=True)
    if not csr.has_canonical_format:
        csr = csr.copy()
        csr.sum_duplicates()
    return csr


def to_csr_arrays(csr: scipy.sparse.csr_array) -> CsrArrays:
    return to_reals(csr.data, "matrix", (1,)), csr.indices.astype(np.uint32), csr.indptr.astype(np.uintp)


def to_points(values: PointsLike, name: str, dimensions: tuple[int, ...]) -> PointsLike:
    """A CSR array, or a C-contiguous matrix. Types that the native module reads are not converted."""
    if scipy.sparse.issparse(values):
        return to_csr(values)
    array = np.asarray(unmask(values))
    is_narrow = array.dtype in NARROW_TYPES and array.ndim in dimensions
    array = np.require(array, None, ["C", "ALIGNED"]) if is_narrow else to_reals(array, name, dimensions)
    return array[:, None] if array.ndim == 1 else array


def to_native_points(points: PointsLike) -> NativePoints:
    """The result of `to_points` as the native module takes it."""
    if scipy.sparse.issparse(points):
        return points.shape, to_csr_arrays(points)
    return points.view(np.uint16) if points.dtype == np.float16 else points


def to_signal_rows(values: ArrayLike) -> Reals:
    """A vector, or each column of a matrix, as a row."""
    return np.atleast_2d(to_reals(np.transpose(np.asarray(unmask(values))), "signal", (1, 2)))


def to_label_array(labels: ArrayLike) -> NDArray[Any]:
    """`labels` as an array, with masked entries as NaN and variable-width strings as objects."""
    array = np.asarray(unmask(labels))
    return array.astype(object) if array.dtype.kind == "T" else array


def find_missing(labels: NDArray[Any]) -> NDArray[np.bool_]:
    """The entries that are Python's equivalent of a blank cell: NaN, None, pandas' NA or ""."""
    if labels.dtype.kind in "biuf":
        return np.isnan(labels)
    if labels.dtype.kind == "O":
        nulls = ("nan", "None", "<NA>")
        return np.array([not x if isinstance(x, str) else str(x) in nulls for x in labels], bool)
    # NumPy converts a NaN in a list of strings to "nan".
    return np.isin(labels.astype(str), ["nan", ""])


class EncodedLabels(NamedTuple):
    """The distinct labels in ascending order, and each row's index among them or NO_CLASS."""

    values: NDArray[Any]
    codes: NDArray[np.uint32]

    @classmethod
    def encode(cls, labels: ArrayLike, *, keep_sentinel: bool = False) -> Self:
        """Missing values are unlabelled. The native module decides whether -1 is too."""
        array = to_label_array(labels)
        if array.ndim != 1:
            raise ValueError(f"labels must be a vector, got shape {array.shape}")
        is_labeled = ~find_missing(array)
        has_missing = keep_sentinel or not is_labeled.all()
        # Objects of different types cannot be sorted together.
        keys = array.astype(str) if array.dtype.kind == "O" else array
        for key in np.unique(keys[is_labeled]):
            if _core.is_sentinel(str(key), has_missing):
                is_labeled &= keys != key
        known = np.array(array[is_labeled].tolist()) if array.dtype.kind == "O" else array[is_labeled]
        codes = np.full(len(array), NO_CLASS, np.uint32)
        values, codes[is_labeled] = np.unique(known, return_inverse=True)
        return cls(values, codes)

    @classmethod
    def encode_for_classes(cls, labels: ArrayLike, classes: NDArray[Any]) -> Self:
        """As `encode`, but -1 is a class if it is among the fitted `classes`."""
        return cls.encode(
            labels, keep_sentinel=any(_core.is_sentinel(str(value), False) for value in classes)
        )

    def decode(self, names: list[str], codes: NDArray[np.uint32]) -> NDArray[Any]:
        """The labels for the native module's `codes`, which are indices into its `names`."""
        return self.values[self.find_indices(names)].take(codes)

    def to_native(self) -> tuple[list[str], NDArray[np.uint32]]:
        return [str(value) for value in self.values], self.codes

    def find_indices(self, names: list[str]) -> NDArray[np.intp]:
        """The index in `values` of each class name. The native module orders names differently."""
        indices = {str(value): index for index, value in enumerate(self.values)}
        return np.array([indices[name] for name in names], np.intp)
