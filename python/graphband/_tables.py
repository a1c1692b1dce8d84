"""Conversion of data frames and incomplete arrays to the columns that the native module takes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from ._arrays import NativePoints, PointsLike, find_missing, to_native_points, to_points


class TableColumns(NamedTuple):
    """`texts` has each column's name and cells, and whether it is categorical whatever it holds."""

    numbers: NativePoints | None
    is_incomplete: bool = False
    names: Sequence[str] = ()
    texts: Sequence[tuple[str, list[str], bool]] = ()
    is_detected: bool = False


def is_frame(table: object) -> bool:
    """Whether `table` has columns by name, as in pandas and Polars."""
    return hasattr(table, "columns") and hasattr(table, "dtypes")


def allows_mixed_columns(keywords: dict[str, Any]) -> bool:
    """A length or the haversine metric means that the columns are coordinates, which must be numbers."""
    has_length = any(keywords.get(name) is not None for name in ("sigma", "radius", "width"))
    return not has_length and keywords.get("metric") not in ("haversine", "precomputed")


def convert_table(table: PointsLike, *, is_mixed: bool) -> TableColumns:
    """The features of an array, a sparse matrix or a frame. With `is_mixed`, NaN is a missing value."""
    if not is_frame(table):
        return _convert_numbers(table, is_mixed=is_mixed)
    numeric, texts = {}, []
    for name in table.columns:
        column = table[name]
        values = np.asarray(column.to_numpy())
        if values.ndim != 1:
            raise ValueError(f"the column name {name!r} is not unique")
        is_category = str(column.dtype).lower().startswith(("categor", "enum"))
        if not is_mixed or (not is_category and _is_numeric(values)):
            numeric[str(name)] = _to_numbers(values, name)
        elif values.dtype.kind not in "mM":
            # A category type may still hold keys, so only numeric codes are categorical by declaration.
            texts.append((str(name), _to_texts(values), is_category and _is_numeric(values)))
    columns = (
        _convert_numbers(np.column_stack(list(numeric.values())), is_mixed=is_mixed)
        if numeric
        else TableColumns(None)
    )
    return columns._replace(names=list(numeric), texts=texts, is_detected=is_mixed)


def select_columns(table: PointsLike, description: tuple[list[str], list[str], str, str]) -> TableColumns:
    """The columns that a fitted embedding names. Those of an array are taken in order."""
    numeric, categorical, metric, _ = description
    is_mixed = metric != "haversine"
    is_named = categorical or not all(name.isdigit() for name in numeric)
    if not (is_frame(table) and is_named):
        if categorical:
            raise ValueError(f"X must be a data frame, since the columns {categorical} are categorical")
        return _convert_numbers(table, is_mixed=is_mixed)
    keys = {str(name): name for name in table.columns}
    if missing := [name for name in numeric + categorical if name not in keys]:
        raise ValueError(f"X lacks the column(s) {missing}, which the model was fitted on")
    arrays = {name: np.asarray(table[keys[name]].to_numpy()) for name in numeric + categorical}
    numbers = [_to_numbers(arrays[name], name) for name in numeric]
    columns = _convert_numbers(np.column_stack(numbers), is_mixed=is_mixed) if numbers else TableColumns(None)
    return columns._replace(texts=[(name, _to_texts(arrays[name]), True) for name in categorical])


def _convert_numbers(table: PointsLike, *, is_mixed: bool) -> TableColumns:
    points = to_points(table, "X", (2,))
    is_real = not scipy.sparse.issparse(points) and points.dtype.kind == "f" and points.size > 0
    if is_mixed and is_real and np.isnan(points.min()):
        return TableColumns(points.astype(np.float64, copy=False), is_incomplete=True)
    return TableColumns(to_native_points(points))


def _is_numeric(values: NDArray[Any]) -> bool:
    """Booleans are categories, as in a text file."""
    if values.dtype.kind != "O":
        return values.dtype.kind in "iufc"
    present = values[~find_missing(values)]
    return all(hasattr(value, "__float__") and not isinstance(value, bool | np.bool_) for value in present)


def _to_numbers(values: NDArray[Any], name: object) -> NDArray[Any]:
    if values.dtype.kind in "biuf":
        return values
    try:
        if values.dtype.kind != "O":
            raise TypeError(f"its type is {values.dtype}")
        return np.where(find_missing(values), np.nan, values).astype(np.float64)
    except (TypeError, ValueError) as cause:
        raise ValueError(f"the column {name!r} must contain real numbers ({cause})") from None


def _to_texts(values: NDArray[Any]) -> list[str]:
    """An integer has one spelling, even where a missing value made it a float."""
    cells = np.where(find_missing(values), "", values.astype(object))
    return [str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell) for cell in cells]
