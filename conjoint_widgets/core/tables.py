"""Any CSV, TSV, workbook, SPSS or Parquet file, or a DataFrame, as a table that knows where it came from."""

import codecs
import csv
import hashlib
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
lazy import pyreadstat

from .columns import BLANK, GROUPED, Column
from .errors import ConjointError, suggestion
from .limits import check_limit
from .sheet import Sheet

Source = str | PathLike[str] | pd.DataFrame

_HEAD = 40  # rows in which the header is looked for


def read_sheet(source: Source, *, sheet: str | None = None, encoding: str | None = None) -> Sheet:
    """A file or DataFrame as a Sheet. `sheet` picks a workbook's sheet, by default the first."""
    if isinstance(source, pd.DataFrame):
        frame = source.reset_index(allow_duplicates=True) if any(source.index.names) else source
        return _from_frame("The table", frame)
    name, data = read_bytes(source)
    suffix = Path(name).suffix.lower()
    if suffix in (".xls", ".ods", ".numbers", ".rds", ".rdata", ".dta", ".zip", ".gz"):
        raise ConjointError(f"{name}: {suffix} files cannot be read. Save the table as CSV or xlsx.")
    pool = ThreadPoolExecutor(1)
    digest = pool.submit(checksum, data)
    pool.shutdown(wait=False)
    try:
        if suffix in (".xlsx", ".xlsm"):
            table = _from_workbook(name, data, sheet)
        elif suffix in (".sav", ".zsav"):
            table = _from_spss(name, source)
        elif suffix in (".parquet", ".pq"):
            table = replace(read_sheet(pd.read_parquet(io.BytesIO(data))), name=name)
        else:
            table = from_text(name, as_utf8(name, data, encoding))
    except ConjointError, MemoryError:
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        raise ConjointError(
            f"{name} cannot be read as a {suffix or 'text'} file ({error}). Export it again."
        ) from error
    return replace(table, checksum=digest.result())


def read_bytes(path: Any) -> tuple[str, bytes]:
    """A file's name and contents."""
    if not isinstance(path, str | PathLike):
        raise ConjointError(f"Give a file's path or a DataFrame, not {type(path).__name__}.")
    file = Path(path).expanduser()
    try:
        if file.exists() and not file.is_file():
            raise ConjointError(f"{path} is not a file. Give the name of one.")
        check_limit("megabytes in one file", file.stat().st_size // 10**6, f"Split {file.name}.")
        return file.name, file.read_bytes()
    except OSError as error:
        raise ConjointError(f"{path} cannot be read: {error.strerror}. Check the name.") from error


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def as_utf8(name: str, data: bytes, encoding: str | None) -> bytes:
    """A file's text, which is UTF-8 already unless a byte-order mark or `encoding` says otherwise."""
    if encoding is None and data.isascii() and b"\0" not in data[:1000]:
        return data  # spares two copies of a large file
    marked = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8"
    remedy = 'Save it as "CSV UTF-8", or name its encoding, as in encoding="windows-1252" or "utf-16-le".'
    try:
        text = data.decode(encoding or marked).removeprefix("\ufeff")
    except LookupError as error:
        raise ConjointError(f'There is no encoding "{encoding}". {remedy}') from error
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ConjointError(f"{name}, line {line}: not {error.encoding.upper()} text. {remedy}") from error
    if "\0" in text[:1000]:
        raise ConjointError(f"{name} is not UTF-8 text. {remedy}")
    return text.encode()


def from_text(name: str, text: bytes) -> Sheet:
    """Delimited text, with whichever separator gives most of its first rows the most cells."""
    start = text[:4_000_000].decode(errors="ignore")
    heads = {separator: _first_rows(start, separator) for separator in "\t;,|"}
    separator = max(heads, key=lambda separator: _usual_width(heads[separator][0]))
    head, ends = heads[separator]
    at = _header_row(name, head)
    header = head[at]
    check_limit("columns", len(header), f"Delete the columns of {name} that are not needed.")
    offset = len(start[: ends[at]].encode())
    parse = partial(_parse, pa.py_buffer(text)[offset:], separator, len(header), text.find(b'"', offset) >= 0)
    try:
        table, ragged = parse(threads=True)
    except pa.ArrowInvalid:  # rows of another width, whose numbers are known only when read in order
        table, ragged = parse(threads=False)
    rows = np.arange(len(table) + len(ragged)) + at + 2
    for index, cells in ragged.items():
        if any(cell.strip() for cell in cells[len(header) :]):
            raise ConjointError(
                f"{name}, row {rows[index]}: it has {len(cells)} cells, and the header has {len(header)}."
                f' Put "quotes" around any text or number that holds {separator!r}.'
            )

    def column_at(index: int) -> Column:
        encoded = table.column(index).combine_chunks()
        # Spreadsheets separate with semicolons where the comma marks decimals.
        if separator == ";" and (number := _doubtful(encoded.dictionary)):
            row = np.delete(rows, list(ragged))[pc.index(encoded.dictionary_decode(), number).as_py()]
            shown = number.strip()
            raise ConjointError(
                f'{name}, row {row}: in "{header[index]}", the point in {shown} could mark thousands or'
                f" decimals. Write such amounts as {shown.replace('.', '')} or as {shown.replace('.', ',')}."
            )
        texts = _with_decimal_points(encoded.dictionary) if separator == ";" else encoded.dictionary
        column = Column.tidied(encoded.indices.to_numpy(), texts)
        if not texts.equals(encoded.dictionary):
            column = column.renamed(column.labels)  # two spellings may have become one
        if ragged:
            rest = Column.of([cells[index] if index < len(cells) else "" for cells in ragged.values()])
            places = np.append(np.delete(np.arange(len(rows)), list(ragged)), list(ragged))
            column = Column.stacked([column, rest]).take(np.argsort(places))
        return column

    with ThreadPoolExecutor(2) as pool:
        columns = list(pool.map(column_at, range(len(header))))
    return _sheet(name, header, columns, rows)


def _doubtful(texts: pa.Array) -> str | None:
    """An amount such as 1.250, if no other in its column shows what the point means."""
    sign = r"\s*(?:[-$€£]|EUR)?\s*"
    either = pc.match_substring_regex(texts, rf"^{sign}[1-9]\d{{0,2}}\.\d{{3}}{sign}$")
    if not pc.any(either).as_py():
        return None
    telling = pc.match_substring_regex(texts.filter(pc.invert(either)), r"\d[.,]\d|\d{3}")
    return None if pc.any(telling).as_py() else texts.filter(either)[0].as_py()


def _with_decimal_points(texts: pa.Array) -> pa.Array:
    """950,5 as 950.5. In a column that has such a comma, a point marks thousands: 1.250 is 1250."""
    grouped = pc.match_substring_regex(texts, rf"^\s*{GROUPED}\s*$")
    if pc.any(grouped).as_py() and pc.any(pc.match_substring_regex(texts, r"^[^,]*\d,\d+\s*$")).as_py():
        bare = pc.replace_substring_regex(texts, r"[^-\d,]", "")
        texts = pc.if_else(pc.and_not(grouped, pc.match_substring_regex(texts, r",.*\.")), bare, texts)
    return pc.replace_substring_regex(texts, r"^\s*(-?\d+),(\d+([eE][-+]?\d+)?)\s*$", r"\1.\2")


def _parse(
    body: pa.Buffer, separator: str, width: int, quoted: bool, *, threads: bool
) -> tuple[pa.Table, dict[int, list[str]]]:
    """The rows that have `width` cells, and apart from them the others by their index."""
    ragged: dict[int, list[str]] = {}

    def set_aside(row: Any) -> str:
        ragged[row.number - 1] = next(csv.reader([row.text], delimiter=separator), [])
        return "skip"

    names = [str(index) for index in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(body if len(body) else b"\n"),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=threads, block_size=1 << 22),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=quoted,
            ignore_empty_lines=False,
            invalid_row_handler=None if threads else set_aside,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.dictionary(pa.int32(), pa.string())), check_utf8=False
        ),
    )
    return table, ragged


def _first_rows(text: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and where in the text each ends."""
    lines = (match[0] for match in re.finditer(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text))
    rows, ends, read = [], [], [0]

    def counted() -> Iterable[str]:
        for line in lines:
            read[0] += len(line)
            yield line

    try:
        for row in islice(csv.reader(counted(), delimiter=separator, skipinitialspace=True), _HEAD):
            rows.append(row)
            ends.append(read[0])
    except csv.Error:  # the wrong separator can make one endless cell
        pass
    return rows, ends


def _usual_width(rows: Sequence[Sequence[str]]) -> int:
    widths = Counter(len(row) for row in rows if any(cell.strip() for cell in row))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _header_row(name: str, rows: Sequence[Sequence[str]]) -> int:
    """The first row that is about as full as any. Titles above it are not."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise ConjointError(f"{name} is empty. Export it again.")
    width = _usual_width(rows)
    fullest = min(max(filled), width)
    return next(at for at, row in enumerate(rows) if filled[at] > 0.6 * fullest and len(row) >= width - 1)


def _from_workbook(name: str, data: bytes, sheet: str | None) -> Sheet:
    unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
    check_limit("megabytes in one file", unpacked // 10**6, f"Save {name} as CSV.")
    with pd.ExcelFile(io.BytesIO(data), engine="openpyxl") as book:
        titles = [str(title) for title in book.sheet_names]
        if sheet is not None and sheet not in titles:
            raise ConjointError(f'{name} has no sheet "{sheet}". {suggestion(sheet, titles)}')
        for title in titles if sheet is None else [sheet]:
            cells = pd.read_excel(book, title, header=None, dtype=object, na_filter=False)
            if min(cells.shape) > 1:  # not a page of notes
                break
    columns = [Column.of(cells[index]) for index in cells]
    head = [[column[row] for column in columns] for row in range(min(_HEAD, len(cells)))]
    at = _header_row(name, head)
    below = np.arange(at + 1, len(cells))
    if len(titles) > 1:
        name = f'{name}, sheet "{title}"'
    return _sheet(name, head[at], [column.take(below) for column in columns], below + 1)


def _from_spss(name: str, path: Any) -> Sheet:
    frame, about = pyreadstat.read_sav(str(Path(path).expanduser()))
    table = _from_frame(name, frame)
    labelled = {}
    for column, labels in about.variable_value_labels.items():
        if column in table.columns:
            codes = Column.of(list(labels))
            texts = {codes[row]: str(label).strip() for row, label in enumerate(labels.values())}
            labelled[column] = table[column].renamed([texts.get(t) or t for t in table[column].labels])
    return replace(
        table,
        columns={**table.columns, **labelled},
        uncoded={column: table[column] for column in labelled},
        questions={column: text for column, text in about.column_names_to_labels.items() if text},
    )


def _from_frame(name: str, frame: pd.DataFrame) -> Sheet:
    try:
        columns = [Column.of(cells) for _, cells in frame.items()]
    except TypeError as error:
        raise ConjointError(f"{name} has lists or tables in its cells. Drop those columns.") from error
    return _sheet(name, list(map(str, frame.columns)), columns, np.arange(len(frame)) + 1)


def _sheet(name: str, header: Sequence[str], columns: Sequence[Column], rows: np.ndarray) -> Sheet:
    check_limit("rows", len(rows), f"Split {name}.")
    titles = Column.of(list(header))
    kept = [index for index, column in enumerate(columns) if titles[index] or len(column.labels)]
    named: dict[str, Column] = {}
    for index in kept:
        title = " ".join(titles[index].split()) or f"Unnamed: {index}"
        named[f"{title} (column {index + 1})" if title in named else title] = columns[index]
    filled = np.zeros(len(rows), dtype=bool)
    for column in named.values():
        filled |= column.codes != BLANK
        if filled.all():
            break
    if not filled.any():
        raise ConjointError(f"{name} has no rows under its header. Export it again, with its data.")
    table = Sheet(name, named, rows, tuple(titles[index] for index in kept))
    return table if filled.all() else table.take(filled)
