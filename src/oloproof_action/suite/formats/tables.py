"""CSV and TSV as people and spreadsheets save them."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from oloproof_action.errors import ConfigError
from oloproof_action.suite.formats.syntax import NUMBER, decode, number, parse_json, spellings
from oloproof_action.suite.limits import MAX_CASE_BYTES
from oloproof_action.values import Json, as_text

_TRUTH = dict.fromkeys(("true", "yes", "y", "pass", "passed", "on", "1", "1.0"), True) | dict.fromkeys(
    ("false", "no", "n", "fail", "failed", "off", "0", "0.0"), False
)
# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first.
_FORMULA = re.compile(r"['\s]*[=+\-@]")
_DECIMAL_COMMA = re.compile(r"[-+]?[0-9]+,[0-9]+(?:[eE][-+]?[0-9]+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")
_THOUSANDS_POINT = re.compile(r"[-+]?[1-9][0-9]{0,2}\.[0-9]{3}")
_SUMMARY = re.compile(r"(Grand [Tt]|T)otals?:?|TOTALS?:?|(Sum|SUM|Average|AVERAGE|Mean|MEAN):?")
_ID = re.compile(r"[\w./-]{0,60}\d\w{0,9}")
_TITLE_ROWS = 30


@dataclass(frozen=True)
class Sheet:
    path: str
    header: list[str]  # known columns are spelt as in `known`
    rows: list[tuple[int, dict[str, str]]]  # the line, and every column's cell without the spaces around it
    decimal_comma: bool = False  # semicolons separate the cells, as they do where 1,5 is one and a half
    notices: list[str] = field(default_factory=list)

    def truth(self, cell: str, column: str, line: int) -> bool | None:
        """None for an empty cell."""
        if cell and truth(cell) is None:
            raise ConfigError(f"{column} is '{cell[:60]}': write true or false", self.path, line)
        return truth(cell)

    def number(self, cell: str, column: str, line: int) -> float | None:
        """None for an empty cell."""
        if not cell:
            return None
        if _THOUSANDS.fullmatch(cell) and not self.decimal_comma:
            choices = f"{cell.replace(',', '.')} or {cell.replace(',', '')}"
            raise ConfigError(f"{column} is '{cell}', which is ambiguous: write {choices}", self.path, line)
        try:
            value = float(cell.replace(",", ".").replace("−", "-"))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            fix = "write a number such as 0.75, or leave it empty"
            raise ConfigError(f"{column} is '{cell[:60]}': {fix}", self.path, line)
        return value

    def values(self, column: str) -> list[Json]:
        """A column as JSON. It holds numbers and truth values only if none of its cells is plain text."""
        cells = [row[column] for _, row in self.rows]
        values = {cell: cell_value(cell, self.decimal_comma) for cell in set(cells)}
        texts = {cell for cell, value in values.items() if value == cell}
        numbers = {cell for cell, value in values.items() if isinstance(value, int | float)}
        if texts:
            values |= {cell: cell for cell in numbers}
            commas = sum(1 for cell in texts if _DECIMAL_COMMA.fullmatch(cell))
            if column.startswith("input") and 2 * (len(numbers) + commas) > len(values):
                self._remark(column, texts, "all of {column} is text, because of '{cell}'.")
        elif self.decimal_comma and column.startswith(("input", "expected")):
            doubt = (
                "{column} is '{cell}', which is read as a decimal. If it means thousands, remove the point."
            )
            self._remark(column, set(filter(_THOUSANDS_POINT.fullmatch, numbers)), doubt)
        return [values[cell] for cell in cells]

    def _remark(self, column: str, cells: Collection[str], notice: str) -> None:
        """About the first row that has one of these cells."""
        for line, cell in islice(((n, row[column]) for n, row in self.rows if row[column] in cells), 1):
            self.notices.append(f"{self.path}:{line}: {notice.format(column=column, cell=cell[:60])}")


def truth(cell: str) -> bool | None:
    """None if the text is not a truth value."""
    return _TRUTH.get(cell.strip().lower())


def cell_value(cell: str, decimal_comma: bool = False) -> Json:
    """What a cell would be in JSON. 007 is not a JSON number, so it stays text."""
    digits = cell.replace(",", ".") if decimal_comma and _DECIMAL_COMMA.fullmatch(cell) else cell
    if NUMBER.fullmatch(digits) and digits[0] != "+":
        return number(cell)
    if cell.lower() in ("true", "false"):
        return truth(cell)
    if cell.startswith(("{", "[", '"')):
        try:
            return parse_json(cell, "")
        except ConfigError:
            return cell
    return cell or None


def same_cell(expected: Json, output: Json) -> bool:
    """Whether a spreadsheet would hold both as the same cell, as it does 14 and "14" but not 007 and 7."""
    if isinstance(expected, str) == isinstance(output, str):
        return False  # the evaluator's own comparison stands
    if isinstance(expected, bool):
        return cell_value(output) is expected
    if isinstance(output, str):
        return output in spellings(expected)
    cell = cell_value(expected, decimal_comma=not _THOUSANDS.fullmatch(expected))
    return cell is output if isinstance(cell, bool) or isinstance(output, bool) else bool(cell == output)


def known_name(name: str, known: Collection[str]) -> str:
    """`Case ID` is case_id and `Input.question` is input.question. Other names only lose their spaces."""
    first, *rest = (part.strip() for part in name.split("."))
    plain = re.sub(r"[\s-]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", first)).lower()
    return ".".join((plain, *rest)) if plain in known else name.strip()


def read_table(data: bytes, path: str, known: Collection[str]) -> Sheet:
    """The header is the row that names the most `known` columns, which also tells the separator."""
    text = unicodedata.normalize("NFC", decode(data, path))  # some programs save é as e and an accent
    csv.field_size_limit(MAX_CASE_BYTES)
    count, start, separator = max(
        _possible_headers(text, path, known), key=lambda found: found[0], default=(0, 0, "")
    )
    if not count:
        raise ConfigError(
            f"no row names the columns: add a header, such as {','.join([*known][:2])}", path, 1
        )
    records = _records(text, separator, path, start)
    _, names = next(records)
    header = _header(names, known)
    if twice := next((name for name in header if name and header.count(name) > 1), None):
        raise ConfigError(f"two columns are called '{twice}': rename or remove one", path, start)
    rows = []
    for line, cells in records:
        if not any(cells) or cells == names:
            continue
        if _swallows_rows(separator.join(cells), separator, len(header)):
            fix = 'write a quote that belongs to the text as "", inside a quoted cell'
            raise ConfigError(f"a quote here seems to swallow the rows below it: {fix}", path, line)
        if len(cells) != len(header):
            if any(cells[len(header) :]):
                fix = f"put quotes around a cell that holds {separator!r}"
                raise ConfigError(f"this row has more cells than the header: {fix}", path, line)
            cells += [""] * (len(header) - len(cells))
        row = dict(zip(header, cells, strict=False))
        row.pop("", None)  # a column without a name, such as the index that pandas writes
        rows.append((line, row))
    if len(rows) > 1 and _SUMMARY.fullmatch(label := next(filter(None, rows[-1][1].values()), "")):
        raise ConfigError(f"the row '{label}' looks like a summary: remove or rename it", path, rows[-1][0])
    return Sheet(path, [name for name in header if name], rows, decimal_comma=separator == ";")


def _swallows_rows(record: str, separator: str, width: int) -> bool:
    """Two stray quotes make one cell of the rows between them, and the file still parses."""
    if "\n" not in record or width < 3:
        return False
    lines = [line.split(separator) for line in record.split("\n")]
    if not all(len(cells) == width and _ID.fullmatch(cells[0]) for cells in lines):
        return False
    own, *below = (re.split(r"\d", cells[0])[0] for cells in lines)
    return own in below  # a quoted table of its own has other ids


def _header(names: list[str], known: Collection[str]) -> list[str]:
    """If the known columns are capitalised, capitals are a matter of style in the others too."""
    header = [known_name(name, known) for name in names]
    if not any(old[:1].isupper() and new[:1].islower() for old, new in zip(names, header, strict=True)):
        return header
    return [re.sub(r"[^\W_]+", lambda word: _uncapitalised(word[0]), name) for name in header]


def _uncapitalised(word: str) -> str:
    return word.lower() if word.isupper() or word.istitle() else word  # orderId stays


def _possible_headers(text: str, path: str, known: Collection[str]) -> Iterator[tuple[int, int, str]]:
    for line, row in enumerate(islice(io.StringIO(text[:100_000], newline=""), _TITLE_ROWS), 1):
        for separator in "\t,;|" if path.lower().endswith(".tsv") else ",;\t|":
            cells = next(csv.reader([row], delimiter=separator, skipinitialspace=True), [])
            yield (
                len({known_name(cell, known).partition(".")[0] for cell in cells} & {*known}),
                line,
                separator,
            )


def _records(text: str, separator: str, path: str, start: int) -> Iterator[tuple[int, list[str]]]:
    lines = islice(io.StringIO(text, newline=None), start - 1, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line, escaped = start, "'" in text
    try:
        for cells in reader:
            cells = list(map(str.strip, cells))
            if escaped:
                cells = [
                    cell[1:].strip() if cell[:1] == "'" and _FORMULA.match(cell) else cell for cell in cells
                ]
            yield line, cells
            line = start + reader.line_num
    except csv.Error as error:
        fix = 'close every quote, and write a quote inside a cell as ""'
        raise ConfigError(f"this row cannot be read ({error}): {fix}", path, line) from None


def write_table(header: Sequence[str], rows: Iterable[Sequence[Json]]) -> str:
    """CSV in which no text can act as a formula. None becomes an empty cell."""
    out = io.StringIO()
    # With every cell quoted, a spreadsheet that splits on semicolons cannot start a new one mid-text.
    writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_ALL)
    writer.writerows(map(_inert, row) for row in (header, *rows))
    return out.getvalue()


def _inert(value: Json) -> str:
    if isinstance(value, str) and _FORMULA.match(value):
        return f"'{value}"
    return "" if value is None else as_text(value)
