"""Every string in a result may be somebody else's text."""

import json
import shlex
from functools import cache

import pytest
from msgspec.structs import replace

from oloproof_action.gather import stops
from oloproof_action.records import Approval, Attempt, Case, Failure, Problem, RunState, Subject
from oloproof_action.report import annotations, first_screen, html, markdown, outline, terminal, trace
from oloproof_action.report import json as json_report
from oloproof_action.version import REPORT_MARK
from support.comments import PARSERS, TRAPS, Page, acts_in_a_log
from support.project import NO_REGRESSION
from support.scenarios import concluded, with_ending


@cache
def results(trap):
    """A result with the trap in every place that holds text, and a broken run likewise."""
    cases = [
        Case(
            *(f"{trap} {n}", f"{trap}.", "", f"{trap}."),
            metadata={"category": f"{trap} {n < 8}"},
            critical=n == 0,
            source=f"{trap}.",
            rationale=f"{trap}.",
            file="cases.jsonl",
            line=n + 1,
        )
        for n in range(24)
    ]
    result = concluded(
        cases,
        lambda case, side: f"{trap} {side}",
        {case.id for case in cases[:8]},
        errors={cases[20].id: Failure(f"{trap}.", f"{trap}.")},
        added_cases=[cases[21].id],
        **{name: [f"{trap} a", f"{trap} b"] for name in ("changed_files", "weakenings")},
        **dict.fromkeys(("project", "config"), f"{trap}."),
    )
    named = {name: replace(metric, name=f"{trap}.") for name, metric in result.metrics.items()}
    words = {"explanation": f"{trap}.", "remedy": f"{trap}."}
    rules = [replace(rule, **words, id=f"{trap}." if rule.metric else rule.id) for rule in result.rules]
    problem = Problem(RunState.RUN_ERROR, "cannot_run", f"first {trap}. \n{trap} rest", f"{trap} detail")
    return replace(
        with_ending(result, overview=replace(result.overview, metrics=named), rules=rules),
        evidence=replace(result.evidence, base_stop=problem),
        notices=[f"{trap}."],
        approval=Approval(f"{trap}.", f"{trap}.", "4ead" * 10),
        attempts=[Attempt("4ead" * 10, "FAIL", f"{trap}.")],
    ), stops.stopped(problem)


@cache
def structures(trap):
    """The tags of each report. On the way, nothing may be linked or act in a log."""
    found = []
    for result in results(trap):
        comment, page = markdown.render(result, on_github=True), html.render(result)
        parsed = [Page(parse(comment)) for parse in PARSERS.values()]
        assert comment.count(f"{REPORT_MARK} ") == 1 and not any(each.linked for each in parsed)
        found.append(comment.count(REPORT_MARK))
        notes = [f"{note.title}\n{note.message}" for note in annotations.annotations(result)]
        for text in (comment, terminal.render(result), json_report.render(result), *notes):
            assert not acts_in_a_log(text.encode().decode())
        found += [each.structure for each in (*parsed, Page(page.encode().decode()))]
    return found


@pytest.mark.parametrize("trap", TRAPS, ids=range(len(TRAPS)))
def test_a_trap_changes_no_report_s_structure(trap, monkeypatch):
    monkeypatch.setattr(first_screen, "_MOST_WORDS_OF_ANY", 10_000)  # or a longer trap would leave less room
    assert structures(trap) == structures("plain")
    assert not acts_in_a_log(trace.render(results(trap)[0], f"{trap} 0"))
    assert json.loads(json_report.render(results(trap)[0]))["metrics"]["label"]["regressed"][0] == f"{trap} 0"


@pytest.mark.parametrize("case_id", ["it's $(late); ok", "-x", "a b", "tests/test_a.py::test_b[1]"])
def test_the_reproducing_command_passes_an_id_as_one_argument(case_id):
    subject = Subject(config="my evals/oloproof.yaml", commits={"base": "ba5e" * 10})
    compare, show = map(shlex.split, outline.reproduce(subject, case_id).splitlines())
    config = ["--config", "my evals/oloproof.yaml"]
    assert compare == ["oloproof-action", "compare", "--base", "ba5eba5eba5e", *config]
    assert show[2:] == ([*config, "--", "-x"] if case_id == "-x" else [case_id, *config])


@cache
def oversized(what):
    size = {"regressions": 10_000, "rules": 1_000}.get(what, 60)
    long = "界|```\n" * (20_000 if what == "ids" else 0)
    cases = [Case(f"c{n}{long}", n, metadata={"category": f"k{n}"}) for n in range(size)]
    rules = [{"id": "each", "max_regressions": 0, "per": "metadata.category"}] * (what == "rules")
    output = "界 | ```\n" * 1_000
    return concluded(
        cases,
        lambda case, side: output if case.input < 100 else side,
        {case.id for case in cases},
        [NO_REGRESSION, *rules],
        weakenings=[f"case old-{n} removed" for n in range(5_000 * (what == "weakenings"))],
    )


@pytest.mark.parametrize("limit", [60_000, 8_000, 1_500, 300, 100])
@pytest.mark.parametrize(
    "what", ["regressions", pytest.param("rules", marks=pytest.mark.heavy), "weakenings", "ids"]
)
def test_an_oversized_comment_fits_and_keeps_its_marker_and_decision(what, limit):
    comment = markdown.render(oversized(what), on_github=True, limit=limit)
    assert len(comment.encode()) <= limit
    marker, heading = comment.split("\n")[:2]
    assert marker == markdown.marker("oloproof")
    assert heading.startswith("## ❌ FAIL · ") and heading.endswith(" · merge blocked")
    if limit >= 8_000:
        assert "**Next:**" in comment
        assert comment.count("<details>") == comment.count("</details>") > 0


@pytest.mark.parametrize(
    ("what", "each", "total"), [("regressions", "#### ", 10_000), ("weakenings", "- case old-", 5_000)]
)
def test_what_is_left_out_is_counted(what, each, total):
    folded = markdown.render(oversized(what)).partition("<details>")[2]
    assert f"… and {total - folded.count(each):,} more, left out here." in folded
