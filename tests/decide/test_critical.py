"""`critical-cases`, case by case."""

import pytest

from oloproof_action.change.policies import Policies
from oloproof_action.errors import ConfigError
from oloproof_action.gather.draws import Allowance
from oloproof_action.records import Action, Criterion, Decision, Reason, Requests, Subject, SuiteChanges
from oloproof_action.suite.checks import check_rules
from support.drawn import MARGIN, ONE_SYSTEM, concluded, evidence, findings, policy, verdict, with_criterion
from support.scripted import CRASH, OUTAGE, Scripted, breaking, flipping

PASS, UNDECIDED, REVIEW, FAIL = Decision
TONE = MARGIN | {"id": "tone", "metric": "tone"}
DEAD = "11111111 00000000"


def with_critical(text, **fields):
    return evidence([text, *["1 1"] * 9], lambda n: {"critical": n == 0}, **fields)


def one_critical(head, base="1", **fields):
    """A source whose critical case goes round these marks, among cases that always pass."""
    marks = {"0": 0.0, "1": 1.0, "?": OUTAGE, "!": CRASH, "-": None}

    def score(side, n, repeat):
        own = head if side == "head" else base
        return marks[own[repeat % len(own)]] if n == 0 else 1.0

    return Scripted(200, score, lambda n: {"critical": n == 0}, **fields)


@pytest.mark.parametrize(
    ("head", "base", "reason", "repeats"),
    [
        ("1", "1", Reason.CRITICAL_CASES_HOLD, (1, 8)),
        ("1", "?", Reason.CRITICAL_CASES_HOLD, (1, 8)),
        ("0", "0", Reason.CRITICAL_CASES_HOLD, (8, 8)),
        ("0" + "1" * 99, "1", Reason.CRITICAL_CASES_HOLD, (32, 32)),
        ("?" + "1" * 99, "1", Reason.CRITICAL_CASES_HOLD, (32, 32)),
        ("0", "1", Reason.CRITICAL_CASE_REGRESSED, (8, 8)),
        ("0", "0" + "1" * 10, Reason.CRITICAL_CASE_REGRESSED, (8, 8)),
        ("10", "1", Reason.CRITICAL_CASE_REGRESSED, (16, 16)),
        ("1110", "1", Reason.CRITICAL_CASE_REGRESSED, (32, 32)),
        ("1111111110", "1", Reason.CRITICAL_CASES_HOLD, (1, 8)),
        ("0111111111", "1", Reason.CRITICAL_CASE_UNSTABLE, (64, 64)),
        ("!", "1", Reason.CRITICAL_CASE_CRASHES, (8, 8)),
        ("!", "!", Reason.CRITICAL_CASE_MISSING, (8, 8)),
        ("?", "1", Reason.CRITICAL_CASE_MISSING, (8, 8)),
        ("-", "1", Reason.CRITICAL_CASE_MISSING, (8, 8)),
        ("0", "?", Reason.CRITICAL_CASE_MISSING, (8, 8)),
        ("-", "-", Reason.CRITICAL_CASE_UNJUDGED, (1, 1)),
    ],
)
def test_a_critical_case_is_repeated_while_it_is_in_doubt(head, base, reason, repeats):
    source = one_critical(head, base)
    result = source.decide(confirm_calls=0)
    assert (verdict(result, "critical-cases").reason, source.repeats_of(0)) == (reason, repeats)


def test_a_head_that_replays_is_never_drawn_ahead_of_its_base():
    source = one_critical("1", requests=Requests())
    source.decide()
    assert source.repeats_of(0) == (8, 8)


@pytest.mark.parametrize(
    ("text", "single_cases", "reason"),
    [
        ("1 0", True, Reason.CRITICAL_CASE_UNCHECKED),
        ("1 1", True, Reason.CRITICAL_CASES_HOLD),
        ("1 0", False, Reason.CRITICAL_CASE_UNSTABLE),
        ("11 10", False, Reason.CRITICAL_CASES_HOLD),
        ("1111 1000", False, Reason.CRITICAL_CASE_UNSTABLE),
        ("1 ?", False, Reason.CRITICAL_CASE_MISSING),
        (DEAD, False, Reason.CRITICAL_CASE_REGRESSED),
    ],
)
def test_without_further_repeats_those_in_hand_decide(text, single_cases, reason):
    assert findings(with_critical(text, single_cases=single_cases))["critical-cases"].reason is reason


def test_a_rerun_takes_back_no_veto():
    given = evidence(["1111 0111"] * 9, lambda n: {"critical": n == 0}, looks=(1, 4))
    assert findings(given)["critical-cases"].reason is Reason.CRITICAL_CASE_UNSTABLE


@pytest.mark.parametrize("changes", [SuiteChanges(added_cases=["c0"]), SuiteChanges(newly_critical=["c0"])])
@pytest.mark.parametrize(
    ("head", "base", "subject", "reason"),
    [
        ("0", "0", Subject(), Reason.CRITICAL_CASE_NEW),
        ("0", "0", ONE_SYSTEM, Reason.CRITICAL_CASE_NEW),
        ("0", "?", Subject(), Reason.CRITICAL_CASE_NEW),
        ("0", "1", Subject(), Reason.CRITICAL_CASE_REGRESSED),
        ("1", "0", Subject(), Reason.CRITICAL_CASES_HOLD),
        ("01111111", "01111111", ONE_SYSTEM, Reason.CRITICAL_CASES_HOLD),
    ],
)
def test_a_new_critical_case_that_mostly_fails_needs_a_review(changes, head, base, subject, reason):
    result = one_critical(head, base, suite_changes=changes, subject=subject).decide()
    assert verdict(result, "critical-cases").reason is reason


@pytest.mark.parametrize("when", ["regressed", "failing"])
def test_a_new_critical_case_that_fails_blocks_although_the_system_is_unchanged(when):
    given = with_critical("0 0", subject=ONE_SYSTEM, suite_changes=SuiteChanges(added_cases=["c0"]))
    assert verdict(concluded(given, critical={"when": when}), "critical-cases").action is Action.BLOCK


def test_nothing_is_repeated_where_that_could_change_nothing():
    unchanged, strict = one_critical("0", "0", subject=ONE_SYSTEM), one_critical("0")
    unchanged.decide()
    strict.decide(critical={"when": "failing"})
    assert (unchanged.repeats_of(0), strict.repeats_of(0)) == ((1, 1), (1, 1))


@pytest.mark.parametrize("for_later", [False, True])
@pytest.mark.parametrize(("scores", "decision"), [(flipping(0), PASS), (breaking(0), FAIL)])
def test_without_a_base_one_miss_is_no_veto(for_later, scores, decision):
    source = Scripted(50, scores, lambda n: {"critical": n == 0}, subject=Subject("run"))
    result = source.decide(
        {"id": "floor", "metric": "label", "min": 0.5}, allowance=Allowance(for_later=for_later)
    )
    assert result.decision is decision


def veto(texts, *rules, fields=None, **keys):
    given = evidence(texts, lambda n: {"critical": n > 0}, **(fields or {}))
    return findings(given, *rules, **keys)["critical-cases"]


@pytest.mark.parametrize(
    ("texts", "decision", "order"),
    [
        (["1 1", "0 0"], PASS, ["c2"]),
        (["0 0", "- -"], UNDECIDED, ["c2", "c1"]),
        (["1 ?", "11111111 00001111"], REVIEW, ["c2", "c1"]),
        (["11111111 00000111", DEAD, "1 ?"], FAIL, ["c2", "c1", "c3"]),
    ],
)
def test_the_worst_critical_case_decides_and_no_other_case_counts(texts, decision, order):
    decided = veto(["1 0", *texts])
    assert (decided.decision, [case.case_id for case in decided.cases]) == (decision, order)


@pytest.mark.parametrize(
    ("text", "decision"), [("0 0", FAIL), ("? 0", FAIL), ("0 1", PASS), ("0 ?", UNDECIDED)]
)
@pytest.mark.parametrize("keys", [{"critical": {"when": "failing"}}, {"fields": {"subject": Subject("run")}}])
def test_without_a_comparison_any_failure_vetoes(text, decision, keys):
    assert veto(["1 1", text], **keys).decision is decision


@pytest.mark.parametrize(("text", "decision"), [("00000000 11111111", FAIL), ("1 0", PASS)])
def test_where_lower_is_better_a_hit_is_the_failure(text, decision):
    rare = {"id": "rare", "metric": "label", "max": 0.2}
    assert veto(["0 0", text], rare, MARGIN | {"kind": "equivalence"}).decision is decision


@pytest.mark.parametrize(
    ("other", "rules", "decision"),
    [
        (Criterion("tone"), [MARGIN], PASS),
        (Criterion("tone"), [MARGIN, TONE], FAIL),
        (Criterion("tone", pass_fail=False), [MARGIN, TONE], PASS),
    ],
)
def test_only_a_pass_fail_criterion_that_a_rule_names_vetoes(other, rules, decision):
    given = with_criterion(evidence(["11111111 11111111"], lambda n: {"critical": True}), [DEAD], other)
    assert findings(given, *rules)["critical-cases"].decision is decision


@pytest.mark.parametrize(
    ("names", "rules", "decision"), [(["label"], [MARGIN, TONE], PASS), (["tone"], [MARGIN], FAIL)]
)
def test_the_policy_may_name_the_criteria_that_count(names, rules, decision):
    given = evidence(["11111111 11111111"], lambda n: {"critical": True})
    given = with_criterion(given, [DEAD], Criterion("tone"))
    assert findings(given, *rules, critical={"criteria": names})["critical-cases"].decision is decision


@pytest.mark.parametrize("before", [[], ["label", "tone"]])
def test_a_change_cannot_drop_a_criterion_that_counts(before):
    base, head = (policy(MARGIN, TONE, critical={"criteria": names}) for names in (before, ["label"]))
    policies = Policies(head, base)
    assert list(policies.weakenings()) == ["critical.criteria no longer has tone"]
    assert policies.deciding.critical.criteria == ["label", "tone"]


@pytest.mark.parametrize("choice", [{"ids": ["auht-*"]}, {"metadata": {"category": "privcy"}}])
def test_a_choice_that_matches_no_case_does_not_pass(choice):
    decided = veto(["1 1"], critical=choice)
    assert (decided.decision, decided.reason) == (UNDECIDED, Reason.NO_ELIGIBLE_CASES)


def test_one_that_already_failed_is_shown_and_does_not_block():
    decided = verdict(concluded(with_critical("00000000 00000000")), "critical-cases")
    assert (decided.action, len(decided.items)) == (Action.ALLOW, 1)


@pytest.mark.parametrize("lower_is_better", [True, None])
def test_a_criterion_on_which_less_may_be_better_needs_a_rule_to_count_for_critical_cases(lower_is_better):
    """Only a rule says which way is better, so a critical case that turned toxic would read as fixed."""
    criteria = [Criterion("label"), Criterion("toxic", lower_is_better=lower_is_better)]

    def check(*rules):
        chosen = policy(MARGIN, *rules, critical={"criteria": ["toxic"]})
        check_rules(chosen, criteria, (), lambda _, why: ConfigError(why))

    check({"id": "clean", "metric": "toxic", "max": 0.1})
    with pytest.raises(ConfigError, match="direction"):
        check()


@pytest.mark.parametrize(("others", "decision"), [(0, REVIEW), (1, PASS)])
def test_the_chance_that_makes_a_case_suspect_is_shared_among_the_critical_cases(others, decision):
    assert veto(["1 1", "1111 1000", *["1 1"] * others]).decision is decision


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("1111111? 10000000", Reason.CRITICAL_CASE_UNSTABLE),
        ("1111 10??", Reason.CRITICAL_CASE_MISSING),
        ("?? 10", Reason.CRITICAL_CASE_MISSING),
    ],
)
def test_a_fall_is_suspect_only_if_it_does_not_rest_on_missing_answers(text, reason):
    assert veto(["1 1", text]).reason is reason


@pytest.mark.parametrize(
    ("head", "single_cases", "decision"),
    [
        ("1", True, PASS),
        ("10", True, UNDECIDED),
        ("10", False, PASS),
        ("100", False, FAIL),
        ("1?", False, PASS),
        ("1??", False, UNDECIDED),
    ],
)
def test_without_a_base_a_critical_case_must_pass_half_of_its_repeats(head, single_cases, decision):
    fields = {"subject": Subject("run"), "single_cases": single_cases}
    assert veto(["1 1", f"{head} {head}"], fields=fields).decision is decision


@pytest.mark.parametrize("fields", [{"subject": Subject("run")}, {"single_cases": False}])
def test_a_critical_case_that_passes_is_repeated_only_beside_a_base_and_alone(fields):
    source = one_critical("1", **fields)
    source.decide(MARGIN, {"id": "floor", "metric": "label", "min": 0.5})
    assert source.repeats_of(0)[1] == 1


@pytest.mark.parametrize(("new", "action"), [("0 0", Action.BLOCK), ("? ?", Action.WARN)])
def test_an_unchanged_system_is_blocked_by_a_new_critical_case_only_if_that_case_fails(new, action):
    changes = SuiteChanges(added_cases=["c0"])
    given = evidence(
        [new, "0 0", "1 1"], lambda n: {"critical": n < 2}, subject=ONE_SYSTEM, suite_changes=changes
    )
    assert verdict(concluded(given, critical={"when": "failing"}), "critical-cases").action is action


def test_a_rerun_may_settle_what_the_run_before_it_left_missing():
    given = evidence(["1111 ?111"] * 2, lambda n: {"critical": n == 0}, looks=(1, 4))
    assert findings(given)["critical-cases"].decision is PASS
