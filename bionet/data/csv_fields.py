"""The fields of a CSV or TSV file, however it was saved."""

import dataclasses
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bionet.data.checks import check_memory
from bionet.errors import DataError

MOST_BYTES = 1_000_000_000
MOST_COLUMNS = 100_000
_TOP = 50
"""How many rows at the top of a file are searched for the header."""

EMPTY = "the cell is empty. Fill it in, or remove the row."

_SWITCHES = {"true": "1", "false": "0"}
_NUMBER = re.compile(r"[+-]?(\d[\d., ']*|[.,]\d+)(e[+-]?\d+)?|true|false")
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|mean|average)\W*")
# In 1,234 the mark may separate thousands. Any other number shows which mark is the decimal.
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_STYLES = {
    name: re.compile(rf"[+-]?(\d*|[1-9]\d{{0,2}}([{group} ']\d{{3}})+)([{mark}]\d*)?(e[+-]?\d+)?")
    for name, mark, group in (("point", ".", ","), ("comma", ",", "."))
}


@dataclasses.dataclass(frozen=True, eq=False)
class Table:
    source: str
    header: list[str]
    fields: NDArray[np.object_]
    """Text, or a DataFrame's numbers, as (rows, columns)."""
    rows: NDArray[np.intp]
    """Each row's number, as a spreadsheet shows it."""
    separator: str
    index_columns: int = 0
    """How many of the first columns were a DataFrame's index."""
    _numeric: dict[int, bool] = dataclasses.field(default_factory=dict, init=False)

    def error(self, row: int, column: int, problem: str) -> DataError:
        name = repr(self.header[column]) if self.header[column] else column + 1
        return DataError(f"{self.source}, row {self.rows[row]}, column {name}: {problem}")

    def text(self, column: int) -> NDArray[np.str_]:
        which, found = pd.factorize(self.fields[:, column])
        texts = [unicodedata.normalize("NFC", str(x)).replace("\xa0", " ").strip() for x in found]
        return np.asarray(np.array(texts, str)[which])

    def is_numeric(self, column: int) -> bool:
        """Whether most of a column's fields are numbers. One bad field does not change that."""
        if column not in self._numeric:
            filled = [field for field in map(str, self.fields[:200, column]) if field.strip()]
            self._numeric[column] = 2 * sum(map(_is_number, filled)) >= max(len(filled), 1)
        return self._numeric[column]

    def numbers(self, columns: Sequence[int], decimal: str | None) -> NDArray[np.float64]:
        """The values of these columns, which must all use the same decimal mark."""
        fields = self.fields[:, columns]
        if decimal == "point" or (decimal is None and self.separator != ";"):
            try:
                return fields.astype(float)
            except ValueError:
                pass
        which, found = pd.factorize(fields.ravel())
        found = list(map(str, found))
        texts = [_SWITCHES.get(text := _plain(field), text) for field in found]

        def refuse(index: int, problem: str) -> DataError:
            row, column = divmod(int((which == index).argmax()), len(columns))
            what = f"{found[index].strip()!r:.40} {problem}"
            return self.error(row, columns[column], what if texts[index] else EMPTY)

        styles = [decimal] if decimal else list(_STYLES)
        for index, text in enumerate(texts):
            fitting = [name for name, style in _STYLES.items() if style.fullmatch(text)]
            if not fitting or not _NUMBER.fullmatch(text):
                raise refuse(index, "is not a number. Give a plain number, or remove the row.")
            if not (kept := [name for name in styles if name in fitting]):
                raise refuse(index, f"does not go with this table's decimal {styles[0]}s.")
            styles = kept
        for index, text in enumerate(texts if len(styles) > 1 else ()):
            if _EITHER.fullmatch(text) and ("," in text or self.separator == ";"):
                raise refuse(index, "may be thousands. Set data.decimal to point or comma.")
        marks = (
            str.maketrans(",", ".", ". '") if styles[0] == "comma" else str.maketrans("", "", ", '")
        )
        values = np.array([float(text.translate(marks)) for text in texts])
        return np.asarray(values[which]).reshape(fields.shape)


def _plain(field: str) -> str:
    return (
        unicodedata.normalize("NFKC", field).strip().casefold().replace("−", "-").replace("’", "'")
    )


def _is_number(field: str) -> bool:
    return bool(_NUMBER.fullmatch(_plain(field)))


def read_fields(path: Path, is_wanted: Callable[[str], bool]) -> Table:
    """Read a table. Its header is the row that has most of the wanted names, or else most words."""
    fields, separator = _parse(path, _text(path))
    if separator == r"\s+" and not any(_is_number(field) for field in fields[:_TOP].ravel()):
        raise DataError(f"{path}: found no columns. Part them with commas, semicolons or tabs.")
    # Rows are mostly full, so their first field is enough to tell that they are not empty.
    kept = [i for i, row in enumerate(fields) if row[0].strip() or "".join(row).strip()]
    if not kept:
        raise DataError(f"{path}: the table is empty")

    codes = pd.factorize(fields[kept[:_TOP]].ravel())[0].reshape(-1, fields.shape[1])

    def recurs(row: int) -> NDArray[np.bool_]:
        return np.asarray((codes == codes[kept.index(row)]).sum(axis=0) > 1)

    def merit(row: int) -> tuple[int, int]:
        words = [field for field in fields[row] if field.strip() and not _is_number(field)]
        # A word that recurs in its column, as `target` may, could be a value and not a header.
        names = set(words).intersection(fields[row][~recurs(row)])
        return sum(map(is_wanted, names)) if len(words) > 1 or _full(fields[row]) else 0, len(words)

    top = max(kept[:_TOP], key=merit)
    header = [unicodedata.normalize("NFKC", field).strip() for field in fields[top]]
    body = np.array([row for row in kept if row > top and not _is_comment(fields[row])], np.intp)
    for row in (row for row in kept[:_TOP] if row <= top):
        numbers = sum(map(_is_number, fields[row]))
        if numbers > max(1, sum(map(bool, header)) / 2) and (row < top or not merit(top)[0]):
            raise DataError(
                f"{path}, row {row + 1}: there are numbers before any header. Start with a row "
                "that names the columns, such as input_0, input_1, output."
            )
    if not len(body):
        raise DataError(f"{path}: there are no rows below the header (row {top + 1})")
    table = Table(str(path), header, fields[body], body + 1, separator)
    for row in np.flatnonzero(table.fields[:, 0] == fields[top, 0]):
        if (
            len(header) > 1
            and (table.fields[row] == fields[top]).all()
            and any(map(is_wanted, header))
        ):
            raise table.error(row, 0, "the header comes again here. Remove this row.")
    if _lacks_header(table, is_wanted):
        raise DataError(
            f"{path}, row {top + 1}: this looks like a pattern, so there is no header. Start with "
            "a row that names the columns, such as input_0, input_1, output."
        )
    _check_body(table)
    return table


def _lacks_header(table: Table, is_wanted: Callable[[str], bool]) -> bool:
    """Whether the row that was taken for the header is like those below it."""
    numbers, words = [], {}
    for column, name in enumerate(table.header):
        if _is_number(name):
            numbers.append(name)
        elif table.is_numeric(column):
            if name.casefold() not in ("na", "nan", "n/a", "?") and (name or not column):
                return False
        elif name:
            words[column] = name
    again = sum(name in table.text(column) for column, name in words.items())
    is_named = any(map(is_wanted, words.values()))
    if not numbers:
        return 2 * again > len(words) if is_named else again > 0
    # Columns may be named by rising numbers, such as 0, 1, 2 or years.
    whole = [int(name) for name in numbers if re.fullmatch("[0-9]{1,9}", name)]
    is_numbered = len(whole) == len(numbers) > 1 and whole == sorted(set(whole))
    return not (is_named and is_numbered) if again else not (is_named or is_numbered)


def _full(row: NDArray[Any]) -> bool:
    return 2 * sum(bool(field.strip()) for field in row) > len(row)


def _is_comment(row: NDArray[Any]) -> bool:
    return bool(row[0].startswith("#")) and not _full(row) and not any(map(_is_number, row))


def _check_body(table: Table) -> None:
    named = [column for column, name in enumerate(table.header) if name]
    for column in range(named[-1] + 1, len(table.header)):
        if (filled := table.text(column) != "").any():
            problem = "this cell has no header. Name its column, or quote cells that hold commas."
            raise table.error(int(filled.argmax()), column, problem)
    for column in range(named[0] + 1):
        last = table.fields[-1, column]
        if _TOTAL.fullmatch(_plain(last)) and last not in table.fields[:-1, column]:
            raise table.error(
                -1, column, f"{last!r} looks like a summary row. Remove or rename it."
            )


def _text(path: Path) -> str:
    if (size := path.stat().st_size) > MOST_BYTES:
        raise DataError(f"{path}: it has {size / 1e9:.1f} GB; a table may have 1 GB. Use .npz.")
    encodings = ["utf_8", "utf_16", "cp1252"]
    readings = charset_normalizer.from_path(path, cp_isolation=encodings, threshold=1)
    # charset_normalizer would take a table with one UTF-8 minus sign for Windows text.
    best = min(readings, key=lambda x: "utf_8" not in x.could_be_from_charset, default=None)
    if best is None or "\0" in (text := str(best)):
        raise DataError(f"{path}: this is not a text table. Save it as CSV (UTF-8).")
    if "]<" in text:  # the commas of emergent's column names part indices, not fields
        text = re.sub(r"[\[<]\d+:[\d,]+[\]>]", lambda found: found[0].replace(",", " "), text)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _parse(path: Path, text: str) -> tuple[NDArray[np.object_], str]:
    lines = text.split("\n")
    top = [re.sub('"[^"]*"', "q", line) for line in islice(filter(str.strip, lines), _TOP)]

    def evenness(separator: str) -> int:
        """How many rows have the most usual number of fields, if that is more than one."""
        widths = Counter(line.count(separator) for line in top if separator in line)
        return max(widths.values(), default=0)

    try:
        separator = max("\t;,|", key=evenness)
        spaced = 3 * evenness(separator) < len(top) and evenness(" ") > evenness(separator)
        width = 1 + max(len(line.split()) if spaced else line.count(separator) for line in lines)
        if width > MOST_COLUMNS:
            raise DataError(f"{path}: {width:,} columns; the limit is {MOST_COLUMNS:,}. Use .npz.")
        check_memory(str(path), 24 * width * len(lines))
        separator = r"\s+" if spaced else separator
        frame = pd.read_csv(
            io.StringIO(text),
            sep=separator,
            names=range(width),
            index_col=False,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except (pd.errors.ParserError, pd.errors.EmptyDataError) as why:
        problem = str(why).rpartition("error: ")[2].strip()
        raise DataError(f"{path}: cannot read the table ({problem}). Check its quotes.") from None
    return frame.to_numpy(), separator
