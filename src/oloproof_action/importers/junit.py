"""JUnit XML, as pytest and most other test runners write it."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, fromstring

from msgspec.structs import replace

from oloproof_action.base.text import some
from oloproof_action.errors import ConfigError
from oloproof_action.importers import go_tests
from oloproof_action.importers.result_file import ResultFile
from oloproof_action.importers.rows import (
    LOAD_ERROR,
    OVERALL,
    ImportedAnswer,
    Row,
    Score,
    heading_of,
    imported_case,
    lowest,
    system_failure,
)
from oloproof_action.records import Case, Failure

_EXCEPTION = re.compile(r"[\w.]+\.[A-Z]\w*|([A-Z]\w*)?(Error|Exception|ExceptionGroup|Timeout)")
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
_EXCUSED = "oloproof_retried_after"  # by which our pytest plugin marks a test whose try met an outage


class _TestCase(NamedTuple):
    """One <testcase>."""

    element: Element
    suite: str
    is_go: bool

    @property
    def name(self) -> str:
        parts = (self.element.get("classname"), self.element.get("name"))
        return "::".join(filter(None, parts))

    @property
    def has_failed(self) -> bool:
        return any(child.tag.endswith(("error", "failure")) for child in self.element)

    @property
    def has_failed_on_the_jvm(self) -> bool:
        is_in_its_class = self.suite == self.element.get("classname")
        return is_in_its_class and any("." in child.get("type", "") for child in self.element)

    @property
    def is_load_error(self) -> bool:
        """Whether the entry stands for a file of tests that did not load, under pytest, Jest or Vitest."""
        classname = self.element.get("classname")
        name = self.element.get("name")
        if self.element.find("{*}error[@message='collection failure']") is not None:
            return True
        if not self.has_failed:
            return False
        is_a_file = classname == name == self.suite and self.suite.endswith(("js", "jsx", "ts", "tsx"))
        return classname == "Test suite failed to run" or (is_a_file and "." in self.suite)


def rows(file: ResultFile) -> Iterator[Row]:
    root = _root(file)
    file.stops.extend(_errors_outside_tests(root))
    tests = _tests(root, file.notices)
    skipped_groups = _skipped_groups(tests)
    go_parents = _go_parents(tests)
    skipped = 0
    for case_id, entries in tests.items():
        first = entries[0]
        if first.is_load_error or (first.has_failed and case_id in skipped_groups):
            failure = _load_failure(first.element)
            file.stops.append(failure)
            yield Row(Case(case_id), {OVERALL: failure})
            continue
        row = _row(case_id, entries)
        if first.is_go and (crash := go_tests.crash(first.element)):
            file.stops.append(crash)
            row = replace(row, scores={OVERALL: crash})
        if case_id in go_parents:
            row = replace(row, is_auxiliary=True)
        if go_parents.get(case_id):  # its subtest has that failure already
            row = replace(row, scores={OVERALL: True})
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


def _errors_outside_tests(root: Element) -> Iterator[Failure]:
    """Yield a failure if the file counts more than its tests show, as for a Go package that did not build."""
    counts = [root.get("failures", ""), root.get("errors", "")]
    counted = sum(int(count) for count in counts if count.isdecimal())
    shown = sum(element.tag.lower().endswith(("error", "failure")) for element in root.iter())
    if counted > shown:
        yield Failure(LOAD_ERROR, "its file counts an error that belongs to no test, such as a failed build")
    for skip in root.iterfind(".//{*}skipped[@message='collection skipped']"):
        if "could not import" in (skip.text or ""):  # pytest.importorskip
            yield Failure(LOAD_ERROR, "a file of tests was skipped, since it could not import a module")


def _tests(root: Element, notices: list[str]) -> dict[str, list[_TestCase]]:
    """Return each test's entries by its id. Of several tests with one name, the second is `name #2`."""
    suites = {child: parent for parent in root.iter() for child in parent}
    go_suites = set(filter(go_tests.is_go_suite, root.iter("testsuite")))
    by_name = defaultdict(list)
    for element in root.iterfind(".//{*}testcase"):
        suite = suites[element]
        entry = _TestCase(element, suite.get("name", ""), suite in go_suites)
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


def _skipped_groups(tests: dict[str, list[_TestCase]]) -> set[str]:
    """Return the groups with a skipped test. Vitest skips a group whose set-up fails, and fails its name."""
    groups: set[str] = set()
    for name, entries in tests.items():
        if entries[0].element.find("{*}skipped") is not None:
            groups.update(_enclosing(name, " > "))
    return groups


def _go_parents(tests: dict[str, list[_TestCase]]) -> dict[str, bool]:
    """Return, for each Go test that has subtests, whether one of them failed. It then fails with them."""
    parents: dict[str, bool] = defaultdict(bool)
    for name, entries in tests.items():
        if entries[0].is_go:
            package, separator, test = name.rpartition("::")
            has_failed = any(entry.has_failed for entry in entries)
            for parent in _enclosing(test, "/"):
                parents[package + separator + parent] |= has_failed
    return parents


def _enclosing(name: str, separator: str) -> list[str]:
    """Return the names of the groups around a test, such as `a` and `a/b` for `a/b/c`."""
    parts = name.split(separator)
    return [separator.join(parts[:end]) for end in range(1, len(parts))]


def _unused(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "'"
    return name


def _are_one_test(entries: list[_TestCase], root: Element) -> bool:
    """Return whether entries with one name are one test's. Runners add one for a retry or a teardown."""
    first, last = entries[0], entries[-1]
    if len(entries) == 1 or first.is_load_error or first.is_go:
        return True
    earlier = entries[:-1]
    if all(entry.has_failed_on_the_jvm for entry in earlier):  # as Gradle writes its retries
        return True
    if first.suite == "pytest" or root.get("name") == "pytest tests":
        return True
    error = last.element.find("{*}error")
    if error is not None and error.get("message", "").startswith("failed on teardown"):
        return True
    # `junit_suite_name` hides that it was pytest. Its reruns leave entries that hold no outcome.
    is_rerun = all(entry.element.find("{*}failure") is None for entry in earlier)
    function = first.element.get("name", "").partition("[")[0]
    is_test_function = function.startswith("test_") and function.isidentifier()
    return is_rerun and root.get("name") is None and is_test_function


def _load_failure(entry: Element) -> Failure:
    outcome = next(child for child in entry if child.tag.endswith(("error", "failure")))
    cause = system_failure(_cause(outcome))
    return replace(cause, kind=LOAD_ERROR, message=f"{entry.get('name')} did not load: {cause.message}")


def _row(case_id: str, entries: list[_TestCase]) -> Row:
    properties = {
        each.get("name"): each.get("value") for each in entries[0].element.iterfind(".//{*}property[@name]")
    }
    asked = properties.pop("input", None)
    expected = properties.pop("expected", None)
    output = properties.pop("output", None)
    properties.pop(_EXCUSED, None)
    if entries[-1].element.find(f".//{{*}}property[@name='{_EXCUSED}']") is not None:
        entries = [entry for entry in entries if entry.has_failed] or entries[-1:]
    score, reason = _verdict(entries)
    return Row(
        imported_case(case_id, asked, expected, properties),
        {OVERALL: score},
        reasons={OVERALL: reason},
        answer=None if output is None else ImportedAnswer(output),
    )


def _verdict(entries: list[_TestCase]) -> tuple[Score, str]:
    """Return a test's score and its reason. A test that passed only when it was retried did not pass."""
    first, last = entries[0], entries[-1]
    outcomes = [_score_and_reason(entry.element) for entry in entries]
    score = lowest(score for score, _ in outcomes)
    reason = max(reason for _, reason in outcomes)
    if first.is_go and (failure := first.element.find("{*}failure")) is not None:
        return score, go_tests.own_words(failure) or reason
    if score is True and first is not last and not first.is_go:  # pytest records no outcome of a retried try
        return False, f"It passed only at try {len(entries)}."
    for earlier in last.element:  # Maven Surefire writes the tries before the try that passed
        if earlier.tag.endswith(("flakyFailure", "flakyError")):
            crash = _crash(earlier)
            if crash is None or crash.is_own:  # only an outage excuses a try
                return crash or False, _message(earlier)
    return score, reason


def _score_and_reason(entry: Element) -> tuple[Score, str]:
    error = entry.find("{*}error")
    if error is not None:
        return system_failure(_cause(error), _declared_class(error), error.text or ""), ""
    if failures := entry.findall("{*}failure"):
        score = lowest(_crash(failure) or False for failure in failures)
        return score, _message(failures[0])
    skipped = entry.find("{*}skipped")
    if skipped is None:
        return True, ""
    if skipped.get("type") == "pytest.xfail":
        return False, skipped.get("message", "")
    return None, skipped.get("message", "")


def _cause(error: Element) -> str:
    """Return what an error says. pytest may say only "collection failure", above a last line marked E."""
    for line in reversed((error.text or "").splitlines()):
        words = line.removeprefix("E ").lstrip()
        if line.startswith("E ") and words[:1].isalnum():
            return words
    return error.get("message") or error.text or "error"


def _declared_class(error: Element) -> str:
    declared = error.get("type", "")
    return declared if _EXCEPTION.fullmatch(declared) else ""


def _message(failure: Element) -> str:
    return (failure.get("message") or failure.text or "").strip()


def _crash(failure: Element) -> Failure | None:
    """Return the exception behind a `failure`, unless it is an assertion, which tells of a wrong answer."""
    message = _COLOUR.sub("", _message(failure))
    text = _COLOUR.sub("", failure.text or "")
    if _TIMEOUT.match(message):
        return Failure("timeout", message)
    if _REJECTED.search(message):  # the assertion only passes on the error of what it awaited
        return system_failure(message, "Error")
    raised = _exception(failure.get("type", ""), message, text)
    kind = raised.rpartition(".")[2]
    is_assertion = (
        "Assert" in kind or "Expectation" in kind or kind.endswith(("Comparison", "ComparisonFailure"))
    )
    if is_assertion or kind in ("", "Failed"):
        return None
    if kind == "Error" and (_MATCHER.search(message) or _MATCHER.search(text)):
        return None
    return system_failure(message, raised, text)


def _exception(declared: str, message: str, text: str) -> str:
    """Return the class of the exception that a `failure` names, or nothing."""
    heading = heading_of(message)
    raised = declared or heading
    if _EXCEPTION.fullmatch(raised):
        return raised
    if ending := _PYTEST_ENDING.search(text):
        return ending[1]
    if heading.startswith("assert"):
        return ""
    printed: list[str] = _PRINTED_EXCEPTION.findall(text)
    return printed[-1] if printed else ""
