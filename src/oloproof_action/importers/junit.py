"""JUnit XML, as pytest and most other test runners write it."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, fromstring

from oloproof_action.errors import ConfigError
from oloproof_action.importers.rows import OVERALL, Call, Row, Score, case_of, crash_of, lowest
from oloproof_action.records import Failure

_EXCEPTION = re.compile(r"[\w.]+\.[A-Z]\w*|[A-Z]\w*(Error|Exception|Timeout)")
_ASSERTION = re.compile(r"Assert|Expectation|Comparison(Failure)?$|^Failed$")


def rows(data: bytes, name: str, notices: list[str]) -> Iterator[Row]:
    try:
        root = fromstring(data.lstrip())  # expat refuses runaway entities and fetches no external ones
    except ParseError as error:
        raise ConfigError(
            f"this is not valid XML ({error}): export it again", name, error.position[0]
        ) from None
    # pytest lists a test twice if its teardown fails as well.
    tests: dict[str, list[Element]] = {}
    for test in root.iterfind(".//{*}testcase"):
        tests.setdefault("::".join(filter(None, (test.get("classname"), test.attrib["name"]))), []).append(
            test
        )
    skipped = 0
    for case_id, entries in tests.items():
        outcomes = [_outcome(entry) for entry in entries]
        verdict = lowest(score for score, _ in outcomes)
        skipped += verdict is None
        noted = {each.get("name"): each.get("value") for each in entries[0].iterfind(".//{*}property")}
        asked, expected, output = (noted.pop(key, None) for key in ("input", "expected", "output"))
        yield Row(
            case_of(case_id, asked, expected, {key: value for key, value in noted.items() if key}),
            {OVERALL: verdict},
            reasons={OVERALL: max(reason for _, reason in outcomes)[:2000]},
            call=None if output is None else Call(output),
        )
    if skipped:
        notices.append(f"{name}: {skipped:,} of {len(tests):,} tests were skipped.")


def _outcome(test: Element) -> tuple[Score, str]:
    if (error := test.find("{*}error")) is not None:
        # pytest's message may be only "collection failure"; the cause is on the last line marked E.
        causes = re.findall(r"^E\s+(\w.*)", error.text or "", re.MULTILINE)
        return crash_of(causes[-1] if causes else error.get("message") or error.text or "error"), ""
    if (failure := test.find("{*}failure")) is not None:
        message = failure.get("message") or failure.text or ""
        return _crash(failure, message) or False, message
    if (skipped := test.find("{*}skipped")) is not None:
        return False if skipped.get("type") == "pytest.xfail" else None, skipped.get("message", "")
    return True, ""


def _crash(failure: Element, message: str) -> Failure | None:
    """pytest files every exception under `failure`. Only an assertion says that the answer was wrong."""
    if message.startswith("Failed: Timeout"):
        return Failure("timeout", message)
    raised = failure.get("type") or message.partition(":")[0].strip()
    kind = raised.rpartition(".")[2]
    is_exception = _EXCEPTION.fullmatch(raised) or (failure.text or "").rstrip().endswith(f": {kind}")
    return crash_of(message, kind) if is_exception and not _ASSERTION.search(kind) else None
