"""What a reader learns without unfolding anything, and what the folds hold."""

import re

import pytest
from msgspec.structs import replace

from oloproof_action import bundles, outputs
from oloproof_action.errors import Cause
from oloproof_action.gather.live_try import notices_of_try
from oloproof_action.records import (
    Case,
    CaseRequests,
    Caveat,
    Criterion,
    Decision,
    Drawn,
    Failure,
    Item,
    Problem,
    RequestDifference,
    Requests,
    RunState,
    Spending,
    Stopped,
    Touch,
)
from oloproof_action.report import html, markdown, terminal, trace
from support import drawn
from support.comments import PARSERS, Page
from support.results import CORRECT, NO_BREAKS, POLITE, decided, numbered, said
from support.scenarios import SCENARIOS, result_of, with_ending
from support.scripted import Scripted, breaking

MARGIN = {"id": "margin", "metric": "correct", "margin": 0.05}
OVER_SUITE = {"id": "margin", "metric": "label", "margin": 0.05, "over": "suite"}
BREAKS, FIXED = (said(), said("wrong", correct=0)), (said("wrong", correct=0), said())
CRASHES = (said(), said(Failure("ConnectionError")))
MOST_WORDS = {Decision.PASS: 60, Decision.INSUFFICIENT_EVIDENCE: 120}
WORDY = "on and so " * 40


def first_screen(result):
    return markdown.render(result, on_github=True).partition("<details>")[0]


def words(result):
    """The words of the first screen, as GitHub draws it."""
    return Page(PARSERS["cmark-gfm"](first_screen(result))).text.split()


def fold(result, title):
    comment = markdown.render(result, on_github=True)
    return re.search(f"<summary>{title}.*?</details>", comment, re.DOTALL)[0]


def each(numbers, answers):
    return {f"c{n}": answers for n in numbers}


def crowded(result):
    """The result with long notes, many changed files, and a long edit in every case's prompt."""
    edit = RequestDifference(1, "system", WORDY, f"Never {WORDY}\n" * 9, "edit")
    touched = {case.id: CaseRequests({}, Touch.TOUCHED, edit) for case in result.evidence.measurements.cases}
    subject = replace(result.evidence.subject, changed_files=[f"prompt {n}.txt" for n in range(30)])
    evidence = replace(result.evidence, subject=subject, requests=Requests(cases=touched, any_seen=True))
    return replace(result, evidence=evidence, notices=[Caveat(f"Caveat {n} {WORDY}") for n in range(5)])


def worst_fail():
    """Eleven rules fail, and so do 30 of 50 cases, all of them critical and with long answers."""
    cases = [
        Case(f"refund of order {n}", n, metadata={"category": f"k{n % 10}"}, critical=True) for n in range(50)
    ]
    answers = {case.id: (said(WORDY), said(f"No {WORDY}", correct=0, polite=0)) for case in cases[:30]}
    rules = [MARGIN, NO_BREAKS | {"per": "metadata.category"}]
    return decided(cases, answers, [CORRECT, POLITE], rules, repeats=16)


@pytest.mark.parametrize("name", list(SCENARIOS))
def test_a_first_screen_keeps_to_its_words_however_much_there_is_to_say(name):
    result = result_of(name)
    assert len(words(result)) <= MOST_WORDS.get(result.decision, 160)
    assert len(words(replace(crowded(result), approval=None))) <= MOST_WORDS.get(result.decision, 160)


def test_the_worst_fail_keeps_its_cases_its_edit_and_its_next_step_in_160_words():
    result = crowded(worst_fail())
    screen = first_screen(replace(result, notices=[]))
    assert len(words(replace(result, notices=[]))) <= 160 and len(words(result)) <= 160
    assert "FAIL · 30 critical cases broke · merge blocked" in screen
    assert "| `refund of order 0` (critical) | passed 16 of 16 | passed 0 of 16 |" in screen
    assert "to the model, at `system`:\n\n```diff\n- on and so" in screen and "**Next:**" in screen


@pytest.mark.parametrize("name", ["warning_only", "lowered_bar", "missing_cases"])
def test_a_very_long_leading_cause_is_cut_to_the_limit_and_stands_whole_in_its_fold(name):
    result = result_of(name)
    long = f"It begins here {WORDY} and ends here."
    details = [Item(long)] if name == "lowered_bar" else []
    rules = [replace(rule, explanation=long, details=details) for rule in result.rules]
    result = with_ending(result, rules=rules)
    assert len(words(result)) <= MOST_WORDS.get(result.decision, 160)
    assert "It begins here" in first_screen(result) and "**Next:**" in first_screen(result)
    assert "and ends here." in markdown.render(result).partition("<details>")[2]


@pytest.mark.parametrize("name", list(SCENARIOS))
def test_a_block_ends_in_one_next_step_and_the_terminal_says_the_same_in_the_same_order(name):
    result = result_of(name)
    paragraphs = re.sub("<!--.*-->\n", "", first_screen(result)).strip().split("\n\n")
    assert [text for text in paragraphs if text.startswith("**Next:**")] in ([], paragraphs[-1:])
    assert result.action != "BLOCK" or paragraphs[-1].startswith("**Next:**")
    drawn = Page(PARSERS["cmark-gfm"](markdown.render(result).partition("<details>")[0])).text
    printed = terminal.render(result).partition("\n── ")[0]
    assert re.findall(r"\w+", drawn) == re.findall(r"\w+", printed)


@pytest.mark.parametrize("name", ["suite_undecided", "missing_cases", "warning_only", "budget_between_looks"])
def test_an_undecided_change_gets_its_cause_and_the_price_of_settling_it(name):
    result = result_of(name)
    assert result.rules[0].explanation[-40:] in first_screen(result)
    assert re.search(r"\*\*Next:\*\*.*\d calls", first_screen(result))


def test_a_break_leads_and_a_wider_margin_is_no_advice():
    result = Scripted(50, breaking(3, 7)).decide(OVER_SUITE | {"over": "traffic"})
    assert "INSUFFICIENT_EVIDENCE · 2 cases broke" in first_screen(result)
    assert "**Next:** Fix the change" in first_screen(result) and "margin:" not in markdown.render(result)


def test_the_bar_that_the_data_supports_is_another_way_and_never_the_next_step():
    result = result_of("warning_only")
    assert "margin:" not in first_screen(result) and "`margin: 0.12`" in fold(result, "Other ways")


def test_a_critical_case_that_fails_on_both_sides_is_not_listed_beside_the_one_that_blocks():
    def score(side, n, repeat):
        return float(n != 1 and (side == "base" or n != 2))

    result = Scripted(50, score, lambda n: {"critical": n < 4}).decide(OVER_SUITE)
    assert re.findall(r"`(c\d+)`", first_screen(result)) == ["c2"]
    assert "`c1`: fails label" in fold(result, "All ")


def test_five_cases_are_shown_critical_ones_first_and_the_rest_are_counted():
    result = Scripted(50, breaking(*range(7)), lambda n: {"critical": n == 6}).decide(OVER_SUITE)
    assert re.findall(r"`(c\d+)`", first_screen(result)) == ["c6", "c0", "c1", "c2", "c3"]
    assert "Not shown here: 2 more." in first_screen(result)


def test_only_a_caveat_stands_on_the_first_screen_and_no_note_is_lost():
    result = replace(result_of("clean_pass"), notices=["A tip.", Caveat("Check the spelling.")])
    assert "**Note:** Check the spelling." in first_screen(result) and "A tip" not in first_screen(result)
    assert "A tip." in fold(result, r"Notes \(1\)")
    assert "Read the notes below." in first_screen(crowded(result))
    assert fold(crowded(result), "Notes").count("Caveat") == 5


def test_a_caveat_is_still_one_when_it_is_read_from_a_bundle(project, tmp_path):
    project.cases(2)
    project.config({"paths": ["app.py", "behaviour.json", "promt.txt"]})
    project.commit()
    project.behave(touched=[1])
    outputs.write(project.compare(), evidence=tmp_path / "evidence")
    assert "in `system.paths` matches no file" in first_screen(bundles.verify(tmp_path / "evidence").result)


def test_under_replay_the_evidence_tells_the_paid_requests_from_the_calls():
    result = result_of("clean_pass")
    spent = Spending(system_calls=241, model_requests=5, replayed_requests=236)
    result = replace(result, evidence=replace(result.evidence, spending=spent))
    assert "241 calls to the system (5 requests reached its model)." in fold(result, "Evidence")


def test_the_footer_gives_the_bill_and_links_the_full_report():
    result = result_of("clean_pass")
    spent = Spending(system_calls=400, judge_calls=12, model_requests=200, usd=0.61)
    comment = markdown.render(
        replace(result, evidence=replace(result.evidence, spending=spent)),
        report_url="https://example.com/a (1)",
    )
    assert "<sub>212 calls, $0.610 · [full report](https://example.com/a%20%281%29) · " in comment


def test_a_metric_has_one_figure_for_each_side_though_its_rules_were_settled_at_different_looks():
    def score(side, n, repeat):
        return float((n + repeat) % 5 > 0 or n > 15 or repeat == 0)

    result = Scripted(50, score).decide(OVER_SUITE, {"id": "floor", "metric": "label", "min": 0.5})
    assert len({rule.repeats for rule in result.rules if rule.metric}) == 2
    sides = re.findall(r"\| ([\d.]+%) \| ([\d.]+%) \|$", fold(result, "All "), re.MULTILINE)
    assert len(sides) == 2 and len(set(sides)) == 1


def test_a_rate_over_a_shrunken_denominator_never_stands_bare():
    cases = numbered(50, metadata={"category": "all"})
    result = decided(cases, each(range(10), CRASHES), [CORRECT, POLITE], [MARGIN])
    assert "10 cases ended in an error" in first_screen(result)
    for title in ("(The|All . )? ?rule", "Other metrics"):
        assert "| 100.0% | 100.0% (40 of 50 measured) |" in fold(result, title)


def test_a_floor_s_figure_says_how_many_cases_are_missing_from_it():
    floor = {"id": "floor", "metric": "correct", "min": 0.5}
    result = decided(numbered(50), each(range(10), CRASHES), rules=[floor], command="run")
    assert "is 100.0% (66.2 to 100.0), 10 of 50 missing. It has to be at least 50.0%." in first_screen(result)


def test_slices_show_the_rows_that_moved_and_count_the_rest():
    cases = [Case(f"c{n}", n, metadata={"category": f"k{n % 14}"}) for n in range(42)]
    result = decided(cases, each([7, 8], BREAKS))
    slices = fold(result, "Other metrics and slices")
    assert re.findall(r"category=\w+", slices) == ["category=k7", "category=k8"]
    assert "No case changed in 12 other rows." in slices
    assert "<code>category=k13</code>" in html.render(result)


@pytest.mark.parametrize("size", [3, 100])
def test_an_advisory_metric_that_collapses_gets_a_line_of_the_first_screen(size):
    result = decided(numbered(size), each(range(size), (said(), said(polite=0))), [CORRECT, POLITE])
    assert re.search(
        r"Note:\*\* `polite` moved −100.0 points \(.*\). No rule blocks on it.", first_screen(result)
    )


def test_an_advisory_metric_that_only_wobbles_stays_folded():
    result = decided(numbered(50), each([1], (said(), said(polite=0))), [CORRECT, POLITE, Criterion("short")])
    assert "polite" not in first_screen(result)
    advisory = fold(result, "Other metrics")
    assert "| `polite` |" in advisory and "`short` stays at 100.0%: no case changed." in advisory


@pytest.mark.parametrize(
    ("answers", "line"),
    [
        ((said(correct=0), said(correct=0)), "This change adds 2 cases, of which 1 fails."),
        (CRASHES, "This change adds 2 cases, of which 1 got no verdict."),
        ((said(correct=None), said(correct=None)), "This change adds 2 cases, of which 1 got no verdict."),
    ],
)
def test_the_first_screen_says_when_added_cases_do_not_pass(answers, line):
    assert line in first_screen(decided(numbered(10), {"c9": answers}, added=["c8", "c9"]))
    assert "adds" not in first_screen(decided(numbered(10), {}, added=["c8", "c9"]))


def test_an_added_case_that_fails_on_both_sides_gets_a_card():
    result = decided(numbered(10), {"c9": (said(correct=0), said(correct=0))}, added=["c8", "c9"])
    added = fold(result, "Added cases")
    assert "#### `c9`" in added and "| `c9` | fails | none given |\n| `c8` | passes | none given |" in added


def test_a_certain_drop_leads_and_is_not_called_too_close():
    result = decided(numbered(300), each(range(23), BREAKS) | each([23], FIXED), rules=[MARGIN])
    assert "INSUFFICIENT_EVIDENCE · worse, perhaps by too much" in first_screen(result)
    assert "The drop in `correct` is certain" in first_screen(result)


def test_the_heading_counts_only_gaps_that_can_block():
    gaps = each(range(40), (said(), said(polite=Failure("HTTP 500"))))
    result = decided(numbered(80), gaps, [CORRECT, POLITE])
    assert "PASS · no case broke" in first_screen(result)
    assert "`HTTP 500` on the head: 40 cases" in fold(result, r"Evidence \(40 missing\)")


def test_show_lists_the_rule_of_a_slice_whose_value_holds_the_word_and():
    cases = numbered(3, metadata={"category": "terms and conditions"})
    result = decided(cases, each([1], BREAKS), rules=[NO_BREAKS | {"per": "metadata.category"}])
    assert "no-breaks/terms and conditions is FAIL" in trace.render(result, "c1")


def test_the_end_of_a_traceback_does_not_begin_with_an_underline():
    detail = "    return ask(case)\n           ^^^^^^^^^\n  File 'app.py'\n    raise Gone\nGone: 404"
    problem = Problem(RunState.RUN_ERROR, Cause.NOTHING_OBSERVED, "No answer.", detail)
    screen = first_screen(replace(worst_fail(), ending=Stopped(problem)))
    assert "Gone: 404" in screen and "^" not in screen


def test_a_floor_that_was_settled_early_says_why_its_figure_is_not_the_heads():
    given = drawn.evidence(["1111 1110"] * 20 + ["1111 1111"] * 80)
    given = replace(given, measurements=replace(given.measurements, draws=[Drawn(1), Drawn(4)]))
    floor = {"id": "floor", "metric": "label", "min": 0.5}
    comment = markdown.render(drawn.concluded(given, floor, drawn.MARGIN | {"over": "suite"}))
    [row] = [line for line in comment.splitlines() if line.startswith("| ✅ `floor`")]
    assert re.fullmatch(r".*\| 100\.0% \(.*\), in 1 repeat \| ≥ 50\.0% \| 100\.0% \| 95\.0% \|", row)


def test_a_head_is_not_said_to_have_missed_the_live_try_of_an_earlier_commit():
    [own] = notices_of_try(Requests(head_is_live=True))
    [inherited] = notices_of_try(Requests(head_is_live=True, has_earlier_replies=True))
    assert own.startswith("The head passed on recorded replies, but not")
    assert inherited.startswith("An earlier commit with the same requests went wrong")
