"""JUnit XML, as pytest and most other test runners write it."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import replace
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, fromstring

from oloproof_action.base.text import some
from oloproof_action.errors import ConfigError
from oloproof_action.importers.result_file import ResultFile
from oloproof_action.importers.rows import (
    LOAD_ERROR,
    OVERALL,
    ImportedAnswer,
    Row,
    Score,
    imported_case,
    lowest,
    system_failure,
)
from oloproof_action.records import Case, Failure

_EXCEPTION = re.compile(r"[\w.]+\.[A-Z]\w*|([A-Z]\w*)?(Error|Exception|ExceptionGroup|Timeout)")
_ASSERTION = re.compile(r"Assert|Expectation|Comparison(Failure)?$|^Failed$")
_TIMEOUT = re.compile(
    r'Failed: Timeout|(Error: )?(thrown: "Exceeded timeout|([Tt]est|Hook) timed out|Timeout of \d+ms)'
)
# Mocha names the exception below the message, and Node's runner names it as a cause.
_PRINTED_EXCEPTION = re.compile(r"^(?:  cause: |Unknown )?(?!Error \[ERR_TEST)(\w*Error)\b.*: ", re.MULTILINE)
# Jest's matchers and Vitest's snapshots throw a plain Error, as a provider's client does.
_MATCHER = re.compile(
    r"\A\s*(Error: )?(expect[(.]|Snapshot .* mismatched)|^Expected\b.*:|^ +at (Object\.)?to[A-Z]\w+ \(",
    re.MULTILINE,
)
_REJECTED = re.compile(r"\Apromise rejected .* instead of resolving|^Received promise rejected", re.MULTILINE)
_COLOUR = re.compile(r"\x1b?\[[0-9;]+m")
_PYTEST_ENDING = re.compile(r"\.py:\d+: (\w+)\s*\Z")
_PYTEST_NAME = re.compile(r"test_\w*(\[.*\])?", re.DOTALL)


class _Entry(NamedTuple):
    """One <testcase>."""

    element: Element
    suite: str

    @property
    def name(self) -> str:
        parts = (self.element.get("classname"), self.element.get("name"))
        return "::".join(filter(None, parts))

    @property
    def has_failed(self) -> bool:
        return any(child.tag.endswith(("error", "failure")) for child in self.element)

    @property
    def is_load_error(self) -> bool:
        """Whether it stands for a file of tests that did not load, as pytest, Jest and Vitest write that."""
        classname, name = self.element.get("classname"), self.element.get("name")
        if self.element.find("{*}error[@message='collection failure']") is not None:
            return True
        if not self.has_failed:
            return False
        is_a_file = classname == name == self.suite and self.suite.endswith(("js", "jsx", "ts", "tsx"))
        return classname == "Test suite failed to run" or (is_a_file and "." in self.suite)


def rows(file: ResultFile) -> Iterator[Row]:
    tests = _tests(_root(file), file.notices)
    skipped_groups = _skipped_groups(tests)
    skipped = 0
    for case_id, entries in tests.items():
        if entries[0].is_load_error or (entries[0].has_failed and case_id in skipped_groups):
            failure = _load_failure(entries[0].element)
            file.stops.append(failure)
            yield Row(Case(case_id), {OVERALL: failure})
            continue
        row = _row(case_id, [entry.element for entry in entries])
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


def _tests(root: Element, notices: list[str]) -> dict[str, list[_Entry]]:
    """Each test's entries by its id. Of several tests with one name, the second is `name #2`."""
    suites = {child: parent.get("name", "") for parent in root.iter() for child in parent}
    by_name = defaultdict(list)
    for element in root.iterfind(".//{*}testcase"):
        entry = _Entry(element, suites[element])
        by_name[entry.name].append(entry)
    tests = {}
    shared = []
    for name, entries in by_name.items():
        if _are_one_test(entries, root):
            tests[name] = entries
            continue
        shared.append(f"'{name}'")
        entries.sort(key=lambda entry: entry.suite)  # files finish in any order
        tests[name] = entries[:1]
        for number, entry in enumerate(entries[1:], 2):
            tests[_unused(f"{name} #{number}", by_name)] = [entry]
    if shared:
        notices.append(
            f"Several tests are called {some(shared)}, so they were paired by their order. "
            "Give each its own name."
        )
    return tests


def _skipped_groups(tests: dict[str, list[_Entry]]) -> set[str]:
    """The groups that hold a skipped test. Vitest skips a group whose set-up fails, and fails its name."""
    groups: set[str] = set()
    for name, entries in tests.items():
        if entries[0].element.find("{*}skipped") is not None:
            groups.update(name[: arrow.start()] for arrow in re.finditer(" > ", name))
    return groups


def _unused(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "'"
    return name


def _are_one_test(entries: list[_Entry], root: Element) -> bool:
    """Whether entries with one name are one test's. pytest adds one for each rerun, and for a teardown."""
    first, last = entries[0], entries[-1]
    if len(entries) == 1 or first.is_load_error:
        return True
    if first.suite == "pytest" or root.get("name") == "pytest tests":
        return True
    error = last.element.find("{*}error")
    if error is not None and error.get("message", "").startswith("failed on teardown"):
        return True
    # `junit_suite_name` hides that it was pytest. Its reruns leave entries that hold no outcome.
    is_rerun = all(entry.element.find("{*}failure") is None for entry in entries[:-1])
    return (
        is_rerun and root.get("name") is None and bool(_PYTEST_NAME.fullmatch(first.element.get("name", "")))
    )


def _load_failure(entry: Element) -> Failure:
    outcome = next(child for child in entry if child.tag.endswith(("error", "failure")))
    cause = system_failure(_cause(outcome))
    return replace(cause, kind=LOAD_ERROR, message=f"{entry.get('name')} did not load: {cause.message}")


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
        reasons={OVERALL: max(reasons)},
        answer=None if output is None else ImportedAnswer(output),
    )


def _score_and_reason(entry: Element) -> tuple[Score, str]:
    error, skipped = entry.find("{*}error"), entry.find("{*}skipped")
    if error is not None:
        return system_failure(_cause(error)), ""
    if failures := entry.findall("{*}failure"):
        return lowest(_crash(failure) or False for failure in failures), _message(failures[0])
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


def _message(failure: Element) -> str:
    return (failure.get("message") or failure.text or "").strip()


def _crash(failure: Element) -> Failure | None:
    """The exception behind a `failure`, unless it is an assertion, which says that the answer was wrong."""
    message = _COLOUR.sub("", _message(failure))
    text = _COLOUR.sub("", failure.text or "")
    if _TIMEOUT.match(message):
        return Failure("timeout", message)
    if _REJECTED.search(message):  # the assertion only passes on the error of what it awaited
        return system_failure(message, "Error")
    kind = _exception(failure.get("type", ""), message, text)
    if not kind or _ASSERTION.search(kind):
        return None
    if kind == "Error" and (_MATCHER.search(message) or _MATCHER.search(text)):
        return None
    return system_failure(message, kind)


def _exception(declared: str, message: str, text: str) -> str:
    """The class of the exception that a `failure` names, or nothing."""
    heading = re.split(r"[:(]", message, maxsplit=1)[0].strip()
    raised = declared or heading
    if _EXCEPTION.fullmatch(raised):
        return raised.rpartition(".")[2]
    if ending := _PYTEST_ENDING.search(text):
        return ending[1]
    if heading.startswith("assert"):
        return ""
    printed: list[str] = _PRINTED_EXCEPTION.findall(text)
    return printed[-1] if printed else ""
