"""What is particular to Go's tests, in the JUnit XML that gotestsum and go-junit-report write."""

from xml.etree.ElementTree import Element

from oloproof_action.records import Failure

_PROGRESS = ("=== ", "--- ")


def is_go_suite(suite: Element) -> bool:
    return suite.find("{*}properties/{*}property[@name='go.version']") is not None


def own_words(outcome: Element) -> str:
    """Return what a test logged, without the lines in which `go test` tells its progress."""
    lines = [line.strip() for line in (outcome.text or "").splitlines()]
    return "\n".join(line for line in lines if line and not line.startswith(_PROGRESS))


def crash(test: Element) -> Failure | None:
    """Return why the package's process died during this test, if it did. No later test was then run."""
    outcome = test.find("{*}failure")
    if outcome is None:
        outcome = test.find("{*}error")
    if outcome is None:
        return None
    text, name = outcome.text or "", test.get("name")
    for line in text.splitlines():
        if line.startswith("panic: "):
            return Failure("timeout" if line.startswith("panic: test timed out") else "panic", line)
    never_ended = "=== RUN" in text and "--- FAIL: " not in text
    if never_ended or name == "TestMain" or outcome.tag.endswith("error"):
        return Failure("crash", f"{name} did not end. {own_words(outcome)}".strip())
    return None
