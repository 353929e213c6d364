"""Saving and loading results: a zip of JSON and arrays, which can hold no code.

A record is stored under its module, its name and its fields' names, so none of these may change. It may gain
a field that has a plain default. tests/stored holds files of each release, which must go on opening.
"""

import dataclasses
import hashlib
import json
import zipfile
import zlib
from collections.abc import Mapping
from datetime import date, datetime, time
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .errors import ConjointError
from .files import replacing
from .table import Table
from .utilities import is_repeated

FORMAT = 2
_PACKAGE = __name__.partition(".")[0]
_CONTENTS = "contents.json"
_MOMENTS: dict[str, Any] = {"datetime": datetime, "date": date, "time": time}
_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "list": list}


def save(value: Any, path: str | PathLike[str]) -> None:
    """Save a study, design, answers, fit or any other result, or a dict of them, for `load`."""
    # A live object, such as the workbench, hands over a record of itself, from which `load` restores it.
    value = value.__saved__() if hasattr(value, "__saved__") else value
    arrays: list[np.ndarray] = []
    contents = {"format": FORMAT, "value": _encode(value, arrays)}
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_CONTENTS), json.dumps(contents), zipfile.ZIP_DEFLATED)
        for number, array in enumerate(arrays):
            entry = zipfile.ZipInfo(f"{number}.npy")
            # Draws do not compress, and trying takes longer than a fit.
            entry.compress_type = zipfile.ZIP_STORED if array.dtype.kind == "f" else zipfile.ZIP_DEFLATED
            entry.compress_level = 1
            with archive.open(entry, "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def load(path: str | PathLike[str]) -> Any:
    """What `save` wrote. Only this package's own types are built, so a stranger's file runs no code."""
    try:
        with zipfile.ZipFile(Path(path).expanduser()) as archive:
            contents = json.loads(archive.read(_CONTENTS))
            if contents["format"] > FORMAT:
                raise _OtherVersionError
            value = _decode(contents["value"], archive)
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise ConjointError(f"{path} cannot be read: {error.strerror}. Check the name.") from error
    except _OtherVersionError as error:
        raise ConjointError(
            f"{path} was saved by a newer or different version of conjoint-widgets."
            " Upgrade the package, or make the file again from its inputs."
        ) from error
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, LookupError, ValueError, TypeError,
            AttributeError, RuntimeError, MemoryError) as error:  # fmt: skip
        raise ConjointError(
            f"{path} is damaged, or was not written by save. Use another copy, or make it again."
        ) from error
    return value.__restored__() if hasattr(value, "__restored__") else value


def fingerprint(value: Any) -> str:
    """A checksum of the content of anything that `save` takes."""
    arrays: list[np.ndarray] = []
    digest = hashlib.sha256(json.dumps(_encode(value, arrays)).encode())
    for array in arrays:
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(array.ravel().view(np.uint8))
    return digest.hexdigest()


class _OtherVersionError(Exception):
    pass


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    """A JSON scalar, or [kind, parts...]. Arrays of numbers are appended to `arrays`."""

    def each(values: Any) -> list[Any]:
        return [_encode(one, arrays) for one in values]

    if isinstance(value, np.number | np.bool_ | np.str_):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if value is pd.NA or value is pd.NaT:
        return ["missing"]
    if isinstance(value, date | time):
        return [next(name for name, kind in _MOMENTS.items() if isinstance(value, kind)), value.isoformat()]
    if isinstance(value, tuple | list):
        return ["tuple" if isinstance(value, tuple) else "list", *each(value)]
    if isinstance(value, Mapping):
        return ["dict", *each([list(value), list(value.values())])]
    if isinstance(value, Path):
        return ["path", value.as_posix()]
    if isinstance(value, slice):
        return ["slice", *each([value.start, value.stop, value.step])]
    if isinstance(value, np.ndarray):
        if value.dtype.hasobject:
            return ["objects", *each([value.shape, value.ravel().tolist()])]
        if is_repeated(value):
            return ["repeated", *each([value[0], value.shape])]
        arrays.append(value)
        return ["array", len(arrays) - 1]
    if isinstance(value, pd.DataFrame):
        columns = [_cells(value.iloc[:, index]) for index in range(value.shape[1])]
        return ["frame", *each([value.index, value.columns, columns, value.attrs, isinstance(value, Table)])]
    if isinstance(value, pd.Series):
        return ["series", *each([value.index, _cells(value), value.name, value.attrs])]
    if isinstance(value, pd.RangeIndex):
        return ["range", *each([value.start, value.stop, value.step, value.name])]
    if isinstance(value, pd.Index):
        levels = [_cells(value.get_level_values(level)) for level in range(value.nlevels)]
        return ["index", *each([levels, list(value.names)])]
    kind = type(value)
    if dataclasses.is_dataclass(kind) and kind.__module__.startswith(f"{_PACKAGE}."):
        # A field that an older file lacked stays out, so that the fingerprints in that file still hold.
        fields = {
            one.name: getattr(value, one.name) for one in dataclasses.fields(kind) if one.name in vars(value)
        }
        return ["record", kind.__module__, kind.__name__, _encode(fields, arrays)]
    raise ConjointError(
        f"A {kind.__name__} cannot be saved. Save a study, design, answers, fit or table, or a dict of them."
    )


def _cells(column: pd.Series | pd.Index) -> tuple[np.ndarray, Any]:
    """A column's values, and what restores its type."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return pd.Categorical(column).codes, (column.dtype.categories, column.dtype.ordered)
    plain = isinstance(column.dtype, np.dtype)
    return (column.to_numpy() if plain else column.to_numpy(dtype=object)), str(column.dtype)


def _column(values: np.ndarray, dtype: Any) -> pd.Series:
    if isinstance(dtype, tuple):
        return pd.Series(pd.Categorical.from_codes(values, dtype[0], ordered=dtype[1]))
    return pd.Series(values, dtype=dtype)


def _decode(node: Any, archive: zipfile.ZipFile) -> Any:
    if not isinstance(node, list):
        return node
    kind, *parts = node
    parts = [_decode(part, archive) for part in parts]
    if kind in _COLLECTIONS:
        return _COLLECTIONS[kind](parts)
    if kind in _MOMENTS:
        return _MOMENTS[kind].fromisoformat(*parts)
    if kind == "array":
        with archive.open(f"{parts[0]}.npy") as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
            member.read()  # reaching the end verifies the checksum
        return array
    return _BUILDERS[kind](*parts)


def _frame(index: pd.Index, names: pd.Index, columns: list[Any], attrs: Any, noted: bool) -> pd.DataFrame:
    cells = {number: _column(*column) for number, column in enumerate(columns)}
    frame = (Table if noted else pd.DataFrame)(cells, index=pd.RangeIndex(len(index)))
    frame.index, frame.columns, frame.attrs = index, names, attrs
    return frame


def _series(index: pd.Index, cells: Any, name: Any, attrs: Any) -> pd.Series:
    series = _column(*cells)
    series.index, series.name, series.attrs = index, name, attrs
    return series


def _index(levels: list[Any], names: list[Any]) -> pd.Index:
    columns = [_column(*level) for level in levels]
    if len(columns) > 1:
        return pd.MultiIndex.from_arrays(columns, names=names)
    return pd.Index(columns[0], dtype=columns[0].dtype, name=names[0])


def _record(module: str, name: str, fields: dict[str, Any]) -> Any:
    if not module.startswith(f"{_PACKAGE}.") or "__" in module:
        raise ValueError(module)
    try:
        kind = getattr(import_module(module), name)
    except (ImportError, AttributeError) as error:
        raise _OtherVersionError from error
    if not (isinstance(kind, type) and dataclasses.is_dataclass(kind) and kind.__module__ == module):
        raise ValueError(name)
    defaults = {one.name: one.default for one in dataclasses.fields(kind)}
    needed = {name for name, default in defaults.items() if default is dataclasses.MISSING}
    if not needed <= fields.keys() <= defaults.keys():  # the class itself supplies the others
        raise _OtherVersionError
    record = object.__new__(kind)  # the fields are stored as built, which a constructor may not take
    vars(record).update(fields)
    return record


_BUILDERS: dict[str, Any] = {
    "missing": lambda: pd.NA,
    "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
    "path": Path,
    "slice": slice,
    "objects": lambda shape, cells: np.fromiter(cells, dtype=object, count=len(cells)).reshape(shape),
    "repeated": np.broadcast_to,
    "frame": _frame,
    "series": _series,
    "range": lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    "index": _index,
    "record": _record,
}
