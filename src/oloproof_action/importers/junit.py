"""JUnit XML, as pytest and most other test runners write it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, fromstring

from oloproof_action.errors import ConfigError
from oloproof_action.importers.result_file import ResultFile
from oloproof_action.importers.rows import (
    OVERALL,
    ImportedAnswer,
    Row,
    Score,
    imported_case,
    lowest,
    system_failure,
)
from oloproof_action.records import Failure

_EXCEPTION = re.compile(r"[\w.]+\.[A-Z]\w*|[A-Z]\w*(Error|Exception|Timeout)")
_ASSERTION = re.compile(r"Assert|Expectation|Comparison(Failure)?$|^Failed$")


def rows(file: ResultFile) -> Iterator[Row]:
    tests = _tests(_root(file))
    skipped = 0
    for case_id, entries in tests.items():
        row = _row(case_id, entries)
        if row.scores[OVERALL] is None:
            skipped += 1
        yield row
    if skipped:
        file.notices.append(f"{file.name}: {skipped:,} of {len(tests):,} tests were skipped.")


def _root(file: ResultFile) -> Element:
    try:
        return fromstring(file.data.lstrip())  # expat refuses runaway entities and fetches no external ones
    except ParseError as error:
        line, _ = error.position
        raise ConfigError(f"this is not valid XML ({error}): export it again", file.name, line) from None


def _tests(root: Element) -> dict[str, list[Element]]:
    """Each test's entries by its id. pytest lists a test twice if its teardown fails as well."""
    tests = defaultdict(list)
    for entry in root.iterfind(".//{*}testcase"):
        parts = filter(None, (entry.get("classname"), entry.get("name")))
        tests["::".join(parts)].append(entry)
    return tests


def _row(case_id: str, entries: list[Element]) -> Row:
    properties = {
        each.get("name"): each.get("value") for each in entries[0].iterfind(".//{*}property[@name]")
    }
    asked = properties.pop("input", None)
    expected = properties.pop("expected", None)
    output = properties.pop("output", None)
    scores, reasons = zip(*map(_score_and_reason, entries), strict=True)
    return Row(
        imported_case(case_id, asked, expected, properties),
        {OVERALL: lowest(scores)},
        reasons={OVERALL: max(reasons)[:2000]},
        answer=None if output is None else ImportedAnswer(output),
    )


def _score_and_reason(entry: Element) -> tuple[Score, str]:
    error, failure, skipped = (entry.find(f"{{*}}{tag}") for tag in ("error", "failure", "skipped"))
    if error is not None:
        return system_failure(_cause(error)), ""
    if failure is not None:
        message = failure.get("message") or failure.text or ""
        return _crash(failure, message) or False, message
    if skipped is None:
        return True, ""
    if skipped.get("type") == "pytest.xfail":
        return False, skipped.get("message", "")
    return None, skipped.get("message", "")


def _cause(error: Element) -> str:
    """What an error says. pytest's message may be only "collection failure", above a last line marked E."""
    marked: list[str] = re.findall(r"^E\s+(\w.*)", error.text or "", re.MULTILINE)
    if marked:
        return marked[-1]
    return error.get("message") or error.text or "error"


def _crash(failure: Element, message: str) -> Failure | None:
    """The exception behind a `failure`, unless it is an assertion, which says that the answer was wrong."""
    if message.startswith("Failed: Timeout"):
        return Failure("timeout", message)
    raised = failure.get("type") or message.partition(":")[0].strip()
    kind = raised.rpartition(".")[2]
    is_exception = _EXCEPTION.fullmatch(raised) or (failure.text or "").rstrip().endswith(f": {kind}")
    if is_exception and not _ASSERTION.search(kind):
        return system_failure(message, kind)
    return None
