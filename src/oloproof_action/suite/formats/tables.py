"""CSV and TSV as people and spreadsheets save them."""

import ast
import csv
import io
import json
import math
import re
import textwrap
import unicodedata
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice, zip_longest

from msgspec import Struct

from oloproof_action.base.limits import MAX_CASE_BYTES
from oloproof_action.base.values import Json, as_text
from oloproof_action.errors import ConfigError
from oloproof_action.suite.formats.columns import plain_name
from oloproof_action.suite.formats.syntax import NUMBER, decode, number, parse_json, spellings, without_fence

_TRUTH = dict.fromkeys(("true", "yes", "y", "pass", "passed", "on", "1", "1.0"), True)
_TRUTH |= dict.fromkeys(("false", "no", "n", "fail", "failed", "off", "0", "0.0"), False)
_DECIMAL_COMMA = re.compile(r"[-+]?[0-9]+,[0-9]+(?:[eE][-+]?[0-9]+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")  # or a number with three decimals
_GROUPED_DIGITS = re.compile(
    r"[-+]?[$€£]?[1-9][0-9]{0,2}([,.' \xa0\u202f])[0-9]{3}(\1[0-9]{3})*([.,][0-9]+)?"
)
_FORMULA_ERROR = re.compile(r"#(DIV/0!|N/A|NAME\?|(REF|VALUE|NUM|NULL|SPILL|CALC|ERROR)!|###+)|Err:5[0-9]{2}")
_SUMMARIES = {"total", "totals", "grand total", "grand totals", "sum", "average", "mean"}
_ID = re.compile(r"(?=(?P<stem>\D*))[\w./-]{0,60}\d\w{0,9}")
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_NUMPY_TEXTS = re.compile(rf"\[(?:{_QUOTED})(?:\s+(?:{_QUOTED}))++\]")  # an array, which has no commas
_TITLE_ROWS = 30

_BROKEN_FORMULA = "{column} is '{cell}', which is a spreadsheet's error. Mend the formula, and save it again."
_NUMBER_AS_TEXT = "{column} is '{cell}', which is read as text. If it is a number, write it like 1250.75."
_COLUMN_AS_TEXT = "all of {column} is text, because of '{cell}'."
_POINT_AS_DECIMAL = (
    "{column} is '{cell}', which is read as a decimal. If it means thousands, remove the point."
)


class NoHeader(ConfigError):
    """No row of a table names a column that we know."""

    def __init__(self, message: str, path: str, names: list[str]) -> None:
        super().__init__(message, path, 1)
        self.names = names  # of the row that is probably its header


class Sheet(Struct, frozen=True):
    """The rows of a CSV or TSV file, as text."""

    path: str
    header: list[str]  # known columns are spelt as in `known`
    rows: list[tuple[int, dict[str, str]]]  # the line, and every column's cell without the spaces around it
    decimal_comma: bool = False  # semicolons separate the cells, as they do where 1,5 is one and a half
    notices: list[str] = []

    def truth(self, cell: str, column: str, line: int) -> bool | None:
        """Return the cell as a truth value, or None if it is empty."""
        if cell and truth(cell) is None:
            raise ConfigError(f"{column} is '{_opening(cell)}': write true or false", self.path, line)
        return truth(cell)

    def number(self, cell: str, column: str, line: int) -> float | None:
        """Return the cell as a number, or None if it is empty."""
        if not cell:
            return None
        if "," in cell and _THOUSANDS.fullmatch(cell) and not self.decimal_comma:
            choices = f"{cell.replace(',', '.')} or {cell.replace(',', '')}"
            raise ConfigError(f"{column} is '{cell}', which is ambiguous: write {choices}", self.path, line)
        try:
            value = float(cell.replace(",", ".").replace("−", "-"))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            fix = "write a number such as 0.75, or leave it empty"
            raise ConfigError(f"{column} is '{_opening(cell)}': {fix}", self.path, line)
        return value

    def values(self, column: str) -> list[Json]:
        """Return a column as JSON. It holds numbers and truth values only if no cell of it is plain text."""
        cells = [row[column] for _, row in self.rows]
        values = {cell: cell_value(cell, self.decimal_comma) for cell in set(cells)}
        texts = {cell for cell, value in values.items() if value == cell}
        numbers = {cell for cell, value in values.items() if isinstance(value, int | float)}
        if column.startswith(("input", "expected")):
            self._note_doubts(column, texts, numbers, len(values))
        if texts:
            values |= {cell: cell for cell in numbers}
        return [values[cell] for cell in cells]

    def _note_doubts(self, column: str, texts: set[str], numbers: set[str], distinct: int) -> None:
        """Add a notice for each way in which a column of inputs or expectations may have been misread."""
        self._note(column, filter(_FORMULA_ERROR.fullmatch, texts), _BROKEN_FORMULA)
        if column.startswith("expected"):
            self._note(column, filter(_is_formatted_number, texts), _NUMBER_AS_TEXT)
        else:
            like_numbers = numbers.union(filter(_DECIMAL_COMMA.fullmatch, texts))
            if 2 * len(like_numbers) > distinct:
                self._note(column, texts, _COLUMN_AS_TEXT)
        if self.decimal_comma and not texts:
            with_point = {cell for cell in numbers if "." in cell and _THOUSANDS.fullmatch(cell)}
            if with_point and any("," in cell for cell in numbers):  # then the point is no decimal mark
                line, cell = self._first(column, with_point)
                choices = f"{cell.replace('.', ',')} or {cell.replace('.', '')}"
                raise ConfigError(
                    f"{column} is '{cell}', which is ambiguous: write {choices}", self.path, line
                )
            self._note(column, with_point, _POINT_AS_DECIMAL)

    def _note(self, column: str, cells: Iterable[str], notice: str) -> None:
        """Add a notice about the first row that has one of these cells, if there are any."""
        if doubtful := set(cells):
            line, cell = self._first(column, doubtful)
            message = notice.format(column=column, cell=_opening(cell))
            self.notices.append(f"{self.path}:{line}: {message}")

    def _first(self, column: str, cells: set[str]) -> tuple[int, str]:
        return next((line, row[column]) for line, row in self.rows if row[column] in cells)


def _is_formatted_number(cell: str) -> bool:
    """Return whether a text is a number with separators, or in full-width digits."""
    if _GROUPED_DIGITS.fullmatch(cell):
        return True
    if cell.isascii():
        return False
    normalized = unicodedata.normalize("NFKC", cell)
    return bool(NUMBER.fullmatch(normalized))


def _opening(cell: str) -> str:
    """Return a cell's first words. No word is cut, since it might be a secret that is redacted later."""
    return textwrap.shorten(cell, 60, placeholder="…", break_long_words=False, break_on_hyphens=False)


def truth(cell: str) -> bool | None:
    """Return the truth value that a text stands for, or None if it is not one."""
    return _TRUTH.get(cell.strip().lower())


def cell_value(cell: str, decimal_comma: bool = False) -> Json:
    """Return what a cell would be in JSON. 007 is not a JSON number, so it stays text."""
    digits = cell.replace(",", ".") if decimal_comma and _DECIMAL_COMMA.fullmatch(cell) else cell
    if NUMBER.fullmatch(digits) and digits[0] != "+":
        return number(cell)
    if cell.lower() in ("true", "false"):
        return truth(cell)
    if cell.startswith(("{", "[", '"')):
        try:
            return parse_json(cell, "")
        except ConfigError:
            return _as_pandas_wrote(cell)
    return cell or None


def _as_pandas_wrote(cell: str) -> Json:
    """Return the list or the object that Python would print as this cell, or else the cell's text."""
    source = cell
    if _NUMPY_TEXTS.fullmatch(cell):
        texts = ", ".join(re.findall(_QUOTED, cell))
        source = f"[{texts}]"
    try:
        with warnings.catch_warnings(action="ignore"):  # of escapes that Python does not know
            value = parse_json(json.dumps(ast.literal_eval(source)), "")
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError, ConfigError):
        return cell
    # Python reads more than it prints: 'a' 'b' as 'ab', and a tuple or a number as a key would change too.
    is_faithful = "".join(repr(value).split()) == "".join(source.split())
    if is_faithful and not isinstance(value, str):
        return value
    return cell


def same_cell(expected: Json, output: Json) -> bool:
    """Return whether a spreadsheet would hold both as one cell: 14 and "14", but not 007 and 7."""
    if isinstance(expected, str) == isinstance(output, str):
        return False  # the evaluator's own comparison stands
    if isinstance(expected, bool):
        return cell_value(output) is expected
    if isinstance(output, str):
        is_as_pandas_wrote = isinstance(expected, list | dict) and output == repr(expected)
        return is_as_pandas_wrote or output in spellings(expected)
    cell = cell_value(expected, decimal_comma=not _THOUSANDS.fullmatch(expected))
    if isinstance(cell, bool) or isinstance(output, bool):
        return cell is output
    return bool(cell == output)


def known_name(name: str, known: Collection[str]) -> str:
    """Return a column's name as `known` spells it: `Case ID` is case_id. Others only lose their spaces."""
    first, *rest = (part.strip() for part in name.split("."))
    if plain_name(first) in known:
        return ".".join((plain_name(first), *rest))
    return name.strip()


def known_names(columns: Iterable[str]) -> list[str]:
    """Return the columns that a user named, as `read_table` is to know them."""
    return [plain_name(column.partition(".")[0]) for column in columns]


def read_table(data: bytes, path: str, known: Collection[str]) -> Sheet:
    """Read CSV or TSV. The header is the first row that names `known` columns."""
    text = unicodedata.normalize("NFC", decode(without_fence(data), path))  # é may be e and an accent
    csv.field_size_limit(MAX_CASE_BYTES)
    header_line, separator = _find_header(text, path, known)
    records = _records(text, separator, path, header_line)
    _, names = next(records)
    header = _header(names, known)
    for name, uses in Counter(header).items():
        if name and uses > 1:
            raise ConfigError(f"two columns are called '{name}': rename or remove one", path, header_line)
    rows = []
    for line, cells in records:
        is_rule = separator == "|" and _is_markdown_rule("".join(cells))
        if any(cells) and cells != names and not is_rule:
            rows.append((line, _named_cells(cells, header, separator, path, line)))
    if len(rows) > 1:
        line, last = rows[-1]
        label = next(filter(None, last.values()), "")
        if label[:1].isupper() and label.lower().removesuffix(":") in _SUMMARIES:
            raise ConfigError(f"the row '{label}' looks like a summary: remove or rename it", path, line)
    return Sheet(path, [name for name in header if name], rows, decimal_comma=separator == ";")


def column_names(data: bytes, path: str) -> list[str]:
    """Return the names in the header of a table of which no column is known."""
    try:
        return read_table(data, path, ()).header
    except NoHeader as error:
        return error.names


def _named_cells(cells: list[str], header: list[str], separator: str, path: str, line: int) -> dict[str, str]:
    if _swallows_rows(separator.join(cells), separator, len(header)):
        fix = 'write a quote that belongs to the text as "", inside a quoted cell'
        raise ConfigError(f"a quote here seems to swallow the rows below it: {fix}", path, line)
    if any(cells[len(header) :]):
        fix = f"put quotes around a cell that holds {separator!r}"
        raise ConfigError(f"this row has more cells than the header: {fix}", path, line)
    row = dict(zip_longest(header, cells, fillvalue=""))
    row.pop("", None)  # a column without a name, such as the index that pandas writes
    return row


def _is_markdown_rule(row: str) -> bool:
    return "---" in row and not row.strip(":-")


def _swallows_rows(record: str, separator: str, width: int) -> bool:
    """Return whether two stray quotes made one cell of the rows between them. Such a file still parses."""
    if "\n" not in record or width < 3:
        return False
    stems = []
    for line in record.split("\n"):
        cells = line.split(separator)
        case_id = _ID.fullmatch(cells[0])
        if len(cells) != width or not case_id:
            return False
        stems.append(case_id["stem"])
    return stems[0] in stems[1:]  # a quoted table of its own has other ids


def _header(names: list[str], known: Collection[str]) -> list[str]:
    """Return the columns' names. If known names are capitalised, capitals are mere style in all."""
    header = [known_name(name, known) for name in names]
    for written, read in zip(names, header, strict=True):
        if written[:1].isupper() and read[:1].islower():
            return [re.sub(r"[^\W_]+", _uncapitalised, name) for name in header]
    return header


def _uncapitalised(match: re.Match[str]) -> str:
    word = match[0]
    return word.lower() if word.isupper() or word.istitle() else word  # orderId stays


def _find_header(text: str, path: str, known: Collection[str]) -> tuple[int, str]:
    """Return the line of the first row that names `known` columns and is no title, and its separator."""
    separators = "\t,;|" if path.lower().endswith(".tsv") else ",;\t|"
    opening = list(islice(io.StringIO(text[:100_000], newline=""), _TITLE_ROWS))
    most_known, best_line, best_separator = 0, 0, ""
    quotes = 0
    for line, row in enumerate(opening, 1):
        is_inside_a_cell = most_known and quotes % 2
        quotes += row.count('"')
        if is_inside_a_cell:
            continue
        for separator in separators:
            cells = next(_split([row], separator))
            columns = {known_name(cell, known).partition(".")[0] for cell in cells}
            known_columns = len(columns.intersection(known))
            if known_columns > most_known:
                most_known, best_line, best_separator = known_columns, line, separator
        if best_line == line and _spans_the_table(opening[line - 1 :], best_separator):
            break  # a row of data may hold more such words by chance
    if not most_known:
        example = ",".join(islice(known, 2))
        message = f"no row names the columns: add a header, such as {example}"
        raise NoHeader(message, path, _likely_header(opening, separators))
    return best_line, best_separator


def _likely_header(lines: list[str], separators: str) -> list[str]:
    """Return the names in the first row that spans the table, or else the first row as one name."""
    for start in range(len(lines) - 1):
        for separator in separators:
            if _spans_the_table(lines[start:], separator):
                return list(filter(None, next(_split(lines[start:], separator))))
    return list(filter(None, map(str.strip, lines)))[:1]


def _spans_the_table(lines: list[str], separator: str) -> bool:
    """Return whether the first line names every column that the rows below it fill. A title does not."""
    header, *rows = _split(lines, separator)
    named = _filled_columns(header)
    if len(named) < 2:
        return False
    named.add(0)  # pandas names no index
    return all(_filled_columns(cells) <= named for cells in rows)


def _filled_columns(cells: list[str]) -> set[int]:
    return {position for position, cell in enumerate(cells) if cell}


def _split(lines: list[str], separator: str) -> Iterator[list[str]]:
    """Yield the cells of each row, whatever is wrong with its quotes."""
    for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True):
        yield list(map(str.strip, cells))


def _records(text: str, separator: str, path: str, start: int) -> Iterator[tuple[int, list[str]]]:
    """Yield each row from line `start` on, with the line on which the row begins."""
    lines = islice(io.StringIO(text, newline=None), start - 1, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = start
    try:
        for cells in reader:
            yield line, list(map(_unescaped, cells))
            line = start + reader.line_num
    except csv.Error as error:
        fix = 'close every quote, and write a quote inside a cell as ""'
        raise ConfigError(f"this row cannot be read ({error}): {fix}", path, line) from None


def _unescaped(cell: str) -> str:
    """Return a cell without its spaces, and without the apostrophe that `write_table` may have added."""
    cell = cell.strip()
    if cell.startswith("'") and _is_formula(cell):
        return cell[1:].strip()
    return cell


def _is_formula(cell: str) -> bool:
    """Return whether a spreadsheet would run a cell, were no apostrophe to come first."""
    return cell.replace("'", "").lstrip().startswith(("=", "+", "-", "@"))


def write_table(header: Sequence[str], rows: Iterable[Sequence[Json]]) -> str:
    """Return CSV in which no text can act as a formula. None becomes an empty cell."""
    out = io.StringIO()
    # With every cell quoted, a spreadsheet that splits on semicolons cannot start a new one mid-text.
    writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_ALL)
    writer.writerows(map(_inert, row) for row in (header, *rows))
    return out.getvalue()


def _inert(value: Json) -> str:
    if isinstance(value, str) and _is_formula(value):
        return f"'{value}"
    return "" if value is None else as_text(value)
