"""Replay in memory: whose replies a side gets, what a trace shows, and how a live try is read."""

import pytest
from msgspec.structs import replace

from oloproof_action.gather.draws import StartAgain
from oloproof_action.gather.live_try import (
    TryLive,
    further_try,
    judge_try,
    new_try,
    notices_of_try,
    unfinished,
    went_wrong,
    without_a_request,
)
from oloproof_action.records import (
    CaseRequests,
    Criterion,
    Execution,
    Failure,
    Judgment,
    LiveTry,
    Origin,
    Requests,
    Subject,
)
from oloproof_action.replay.owners import Choice, owners_to_try, unshared_live_owner, unshared_owner
from oloproof_action.replay.traces import Trace
from support.drawn import MARGIN, evidence, next_step, policy, with_criterion

OWN, LIVE = "own", "own+live"


@pytest.mark.parametrize(
    ("choice", "owners", "chosen"),
    [
        (Choice(OWN), ["other", OWN], OWN),
        (Choice(OWN), ["other"], None),
        (Choice(OWN, [{"slot": Trace({"key": "base"})}]), [OWN, "base"], "base"),
        (Choice(OWN, [{"slot": Trace({"key": "expired"})}]), [OWN], OWN),
        (Choice(OWN, takes_any=True), [LIVE, "newer", "older"], "newer"),
        (Choice(OWN, takes_any=True), [LIVE], None),
    ],
)
def test_a_side_gets_the_pinned_reply_or_its_own_and_only_a_base_gets_anybodys(choice, owners, chosen):
    assert choice.among(owners, "slot", "key") == chosen


class Earlier:
    """Earlier owners, the newest first. Each has its heads' fingerprints, and whose replies it was given."""

    def __init__(self, *owners):
        self._owners = {name: (heads.split(), given.split()) for name, heads, given in owners}

    def heads(self):
        return {name: heads for name, (heads, _) in self._owners.items()}

    def traces(self, owner):
        given = self._owners[owner][1]
        return {"idle": Trace(), **{name: Trace({"key": name}) for name in given}}


@pytest.mark.parametrize(
    ("owners", "tried"),
    [
        ([("a", "a", "a"), ("b", "b", "b")], ["a"]),
        ([("a", "a", "base"), ("b", "b", "base"), ("c", "c", "base c"), ("d", "d", "d")], ["a", "c"]),
        ([("a", "a", ""), ("b", "b", "base")], ["b"]),
        ([("a+1", "a", "a+1"), ("a+2", "a", "a+2"), ("a", "a", "a")], ["a+1", "a"]),
        ([("a", "a", "a"), ("b", "head b", "b")], ["b", "a"]),
        ([("a", "a", "a"), ("b", "b head", "b")], []),
    ],
)
def test_a_dry_run_tries_the_previous_head_and_the_last_that_paid(owners, tried):
    assert owners_to_try(Earlier(*owners), "head") == tried


def test_without_a_dry_run_a_head_takes_no_owner_that_a_later_head_has_added_to():
    assert unshared_owner(Earlier(("a", "a head", "")), "head") == "a"
    assert unshared_owner(Earlier(("a", "a", "")), "head") == "head"
    assert unshared_owner(Earlier(("head", "head later", "")), "head") != "head"
    live = unshared_live_owner(Earlier(), OWN, "head")
    assert unshared_live_owner(Earlier((live, "head", "")), OWN, "head") == live
    assert unshared_live_owner(Earlier((live, "head later", "")), OWN, "head") != live


@pytest.mark.parametrize(
    ("owners", "met_provider", "was_replayed"),
    [
        ([], False, False),
        ([None], False, False),
        ([OWN], True, False),
        ([OWN], False, True),
        ([OWN, "b"], True, True),
    ],
)
def test_a_call_was_replayed_unless_its_own_replies_came_from_the_provider(
    owners, met_provider, was_replayed
):
    trace = Trace({str(n): owner for n, owner in enumerate(owners)}, met_provider=met_provider)
    assert trace.was_replayed(OWN) is was_replayed


@pytest.mark.parametrize(("requests", "is_cached"), [("", True), ("c", True), ("a", False), ("cd", False)])
def test_a_repeat_is_cached_if_it_sends_fewer_requests_and_none_of_the_first_repeats(requests, is_cached):
    first = Trace({"a.0": OWN, "b.0": OWN})
    assert Trace({f"{request}.1": OWN for request in requests}).is_cached(first) is is_cached


def test_a_pool_keeps_what_each_of_its_calls_showed():
    seen = Trace({"a": OWN}, newest=5, other_requests=2, gave_up=True, met_provider=True, clients=["x"])
    assert seen.followed_by(Trace()) == seen == Trace().followed_by(seen)
    assert [trace.asked for trace in (Trace(), Trace({"a": None}), Trace(other_requests=1))] == [
        False,
        True,
        True,
    ]


def replayed(texts, tries=(), single_cases=True, **fields):
    return evidence(texts, requests=Requests(live_tries=tries), single_cases=single_cases, **fields)


def ids(step):
    return sorted(case.id for case in step.cases)


@pytest.mark.parametrize(("size", "tried"), [(5, 1), (19, 1), (20, 2), (100, 4)])
def test_a_try_takes_a_tenth_of_the_suite_but_one_to_four_cases(size, tried):
    assert len(new_try(replayed(["1 1"] * size), policy()).cases) == tried


@pytest.mark.parametrize("other", ["10 11", "11 01", "11 1?"])
def test_a_try_takes_cases_that_always_passed(other):
    assert ids(new_try(replayed([other] * 18 + ["11 11"] * 2), policy())) == ["c18", "c19"]


def test_a_try_is_never_empty_though_every_case_once_failed():
    assert len(new_try(replayed(["11 1?"] * 20), policy()).cases) == 2


def test_a_case_is_tried_though_the_base_failed_it_or_a_criterion_that_no_rule_reads():
    given = replayed(["11 1?"] * 18 + ["1? 11", "11 11"])
    given = with_criterion(given, ["11 11"] * 19 + ["11 1?"], Criterion("tone"))
    assert ids(new_try(given, policy())) == ["c18", "c19"]


def test_a_try_takes_the_best_graded_cases_of_those_that_were_replayed():
    given = replayed(["8 8"] * 17 + ["9 9"] * 3, criterion=Criterion("label", (0, 9), pass_fail=False))
    cases = {f"c{n}": CaseRequests(was_replayed=n != 19) for n in range(20)}
    assert ids(new_try(replace(given, requests=Requests(cases=cases)), policy())) == ["c17", "c18"]


def test_a_tools_stretch_ends_with_its_run():
    for seed in range(20):
        subject = Subject(fingerprints={"base": str(seed)})
        given = replayed(["0 0"] * 19 + ["1 1"], single_cases=False, subject=subject)
        assert new_try(given, policy()).stretch == (0.9, 1)


@pytest.mark.parametrize("start", [0, 7, 18])
def test_a_tool_is_tried_on_the_stretch_with_most_cases_that_always_passed(start):
    texts = ["1 1" if n in (start, start + 1, 12) else "0 0" for n in range(20)]
    step = new_try(replayed(texts, single_cases=False), policy())
    assert (ids(step), step.stretch) == ([f"c{start}", f"c{start + 1}"], (start / 20, (start + 2) / 20))


HELD = ["c1", "c2", "c3"]
OUTAGE = LiveTry(HELD, unanswered=["c0"], cause="HTTP 503")


def scored_worse(*missed, held=(), under=("label",)):
    return LiveTry(held, missed, worse_under=dict.fromkeys(missed, under))


MISSED = scored_worse("c0", held=HELD)


@pytest.mark.parametrize(
    ("tries", "is_wrong", "again"),
    [
        ([LiveTry(["c0", *HELD])], False, None),
        ([MISSED], False, ["c0"]),
        ([MISSED, LiveTry(["c0"])], False, None),
        ([OUTAGE], False, ["c0"]),
        ([OUTAGE, LiveTry(unanswered=["c0"])], False, None),
        ([LiveTry(idle=["c9"]), MISSED], False, ["c0"]),
        ([MISSED, LiveTry(missed=["c0"])], True, ["c0"]),
        ([LiveTry(HELD[:2], missed=["c0"])], True, ["c0"]),
    ],
)
def test_a_lone_miss_and_an_outage_are_asked_once_more(tries, is_wrong, again):
    step = further_try(replayed(["1 1"] * 40, tries), policy())
    assert (went_wrong(tries), step and ids(step)) == (is_wrong, again)


def step_after(tries, texts, **fields):
    """Return what follows these tries, in a suite that begins with these cases and is otherwise steady."""
    given = replayed([*texts, *["1 1"] * 40], tries, **fields)
    return next_step(given)


TWICE = [MISSED, scored_worse("c0")]
GOES_LIVE = StartAgain(head_live=True)
FLAKY, STEADY = "11011011 1", "11111111 1"


def test_the_base_repeats_a_case_that_missed_before_the_whole_head_is_paid_for():
    draw = step_after(TWICE, ["1 1"])
    assert (ids(draw), draw.sides, draw.repeats) == (["c0"], ("base",), range(1, 8))


def test_the_misses_of_a_flaky_case_lead_to_a_larger_try_of_other_cases():
    step = step_after(TWICE, [FLAKY])
    assert isinstance(step, TryLive) and len(step.cases) == 5 and "c0" not in ids(step)
    assert step_after([*TWICE, LiveTry(["c4", *HELD])], [FLAKY]) is None
    assert ids(step_after([*TWICE, scored_worse("c4", held=HELD)], [FLAKY])) == ["c4"]


@pytest.mark.parametrize(
    ("tries", "texts", "fields"),
    [
        (TWICE, [STEADY], {}),
        (TWICE, ["10000000 1"], {}),  # the provider has changed
        (TWICE, ["1!!!!!!! 1"], {}),  # the model is retired
        ([scored_worse("c0", "c1", held=HELD[1:])], [FLAKY, STEADY], {}),
        ([scored_worse(f"c{n}") for n in range(3)], [FLAKY] * 3, {}),
        ([MISSED, LiveTry(missed=["c0"])], [FLAKY], {}),  # it failed, as the base never did
        ([MISSED, LiveTry(missed=["c0"])], ["1 1"], {}),
        ([MISSED, scored_worse("c0", under=("label", "tone"))], [FLAKY], {}),
        ([scored_worse("c1", held=["c2", "c3", "c4"]), scored_worse("c0")], [FLAKY, STEADY], {}),
        (TWICE, ["10000000 10101010"], {}),  # only the head varies
        (TWICE, ["1 1"], {"single_cases": False}),
        (TWICE, ["1 1"], {"cut_short": True}),
        (TWICE, ["1 1"], {"subject": Subject("run")}),
    ],
)
def test_misses_that_flakiness_does_not_explain_send_the_head_live(tries, texts, fields):
    assert step_after(tries, texts, **fields) == GOES_LIVE


@pytest.mark.parametrize(("base", "is_excused"), [("90999999", True), ("95555555", False)])
def test_a_graded_case_is_flaky_if_the_bases_new_scores_lie_far_apart(base, is_excused):
    graded = Criterion("label", (0, 9), pass_fail=False)
    given = replayed([f"{base} 9", *["9 9"] * 40], TWICE, criterion=graded)
    assert isinstance(next_step(given), TryLive) is is_excused


def test_a_case_that_would_be_chosen_again_is_not_excused():
    graded = Criterion("label", (0, 9), pass_fail=False)
    given = replayed(["99696969 9", *["7 7"] * 40], TWICE, criterion=graded)
    assert next_step(given) == GOES_LIVE


@pytest.mark.parametrize(
    ("tries", "stops"), [([], False), ([MISSED], True), ([OUTAGE], True), ([OUTAGE, LiveTry(["c0"])], False)]
)
def test_a_head_does_not_pass_while_a_case_has_not_held(tries, stops):
    assert bool(unfinished(tries)) is stops


def judged(before, live, rule=MARGIN, executions=(), **fields):
    """Return how the first case does when its head scores `live` on new replies."""
    given = replayed(before, **fields)
    measured = evidence([f"- {live}"], criterion=given.measurements.criteria[0]).measurements
    measured = replace(measured, executions=executions)
    tried = judge_try(TryLive(given.measurements.cases[:1]), measured, given, policy(rule))
    return [name for name in ("held", "missed", "unanswered") if getattr(tried, name) == ["c0"]]


@pytest.mark.parametrize(
    ("before", "live", "outcome"),
    [
        (["9 9"], "7", "held"),
        (["9 9"], "6", "missed"),
        (["99 97"], "5", "held"),
        (["9991 9999"], "6", "held"),
        (["9991 9999"], "5", "missed"),  # where no worst score leaves room to miss, the usual one counts
        (["9991 9999", "9999 9999"], "1", "held"),
        (["1999 9999"], "1", "held"),
        (["9 9"], "!", "missed"),
        (["9 9"], "?", "unanswered"),
    ],
)
@pytest.mark.parametrize("direction", ["min", "max"])
def test_a_case_misses_if_it_scores_a_quarter_of_the_range_below_its_floor(before, live, outcome, direction):
    if direction == "max":
        mirror = str.maketrans("123456789", "987654321")
        before, live = [text.translate(mirror) for text in before], live.translate(mirror)
    nines = Criterion("label", (1, 9), pass_fail=False)
    assert judged(before, live, MARGIN | {"direction": direction}, criterion=nines) == [outcome]


@pytest.mark.parametrize(
    ("execution", "outcome"),
    [
        (Execution("head", "c0", 0, failure=Failure("timeout")), "missed"),
        (Execution("head", "c0", 0, failure=Failure("HTTP 503", origin=Origin.PROVIDER)), "unanswered"),
    ],
)
def test_the_heads_own_failure_is_a_miss(execution, outcome):
    assert judged(["1 1"], "-", executions=[execution]) == [outcome]


def test_a_miss_names_its_criteria_unless_the_case_failed():
    given = replayed(["1 1"] * 3)
    crash = Execution("head", "c1", 0, failure=Failure("timeout"))
    live = replace(evidence(["- 0", "- 0", "- 1"]).measurements, executions=[crash])
    tried = judge_try(TryLive(given.measurements.cases), live, given, policy())
    assert (tried.missed, tried.worse_under) == (["c0", "c1"], {"c0": ["label"]})


@pytest.mark.parametrize(
    ("cases", "critical", "tried"), [(40, {7}, 1), (40, set(range(39)), 3), (19, set(range(18)), 0)]
)
def test_a_try_takes_a_critical_and_an_ordinary_case_if_there_is_room(cases, critical, tried):
    given = replayed(["1 1"] * cases, case=lambda n: {"critical": n in critical})
    assert sum(case.critical for case in new_try(given, policy()).cases) == tried


def test_a_pass_owns_up_to_its_misses():
    requests = Requests(live_tries=[*TWICE, LiveTry(["c4", *HELD])])
    [notice] = notices_of_try(requests)
    assert notice.endswith("in 4 cases. A miss in 1 case was put down to chance.")


def test_a_criterion_that_no_rule_reads_cannot_miss():
    given = with_criterion(replayed(["1 1"]), ["1 1"], Criterion("tone"))
    live = with_criterion(evidence(["- 1"]), ["- 0"], Criterion("tone")).measurements
    assert judge_try(TryLive(given.measurements.cases), live, given, policy()).held == ["c0"]


def test_any_steady_case_of_a_tool_can_miss_but_only_the_tried_ones_of_another_system():
    live = evidence(["- 1", "- 0", "- 0", "- !", "- !"]).measurements
    for single_cases, missed in ((True, []), (False, ["c1", "c3"])):
        given = replayed(["1 1", "1 1", "0 0", "1 1", "0 0"], single_cases=single_cases)
        assert judge_try(TryLive(given.measurements.cases[:1]), live, given, policy()).missed == missed


@pytest.mark.parametrize(("permanent", "outcome"), [(False, "unanswered"), (True, "missed")])
def test_a_graders_passing_failure_is_no_miss_of_the_head(permanent, outcome):
    given = replayed(["1 1"], case=lambda n: {"split": "holdout"})
    judgment = Judgment("head", "c0", 0, "label", failure=Failure("unreadable", "the answer", permanent))
    live = replace(given.measurements, executions=[Execution("head", "c0", 0, "yes")], judgments=[judgment])
    tried = judge_try(TryLive(given.measurements.cases), live, given, policy())
    assert getattr(tried, outcome) == ["c0"] and "the answer" not in tried.cause


def test_a_try_takes_cases_that_always_passed_under_every_rule():
    given = with_criterion(replayed(["1 1"] * 20), ["0 0"] * 18 + ["1 1"] * 2, Criterion("tone"))
    assert ids(new_try(given, policy(MARGIN, MARGIN | {"id": "tone", "metric": "tone"}))) == ["c18", "c19"]


def test_a_try_that_sent_no_request_moves_on_to_other_cases_and_misses_when_none_is_left():
    first = without_a_request(LiveTry(["c0"]), replayed(["1 1"] * 2))
    after_first = replayed(["1 1"] * 2, [first])
    assert (first, ids(further_try(after_first, policy()))) == (LiveTry(idle=["c0"]), ["c1"])
    assert without_a_request(LiveTry(["c1"]), after_first) == LiveTry(missed=["c0", "c1"])
    assert [without_a_request(tried, after_first) for tried in (MISSED, OUTAGE)] == [MISSED, OUTAGE]


@pytest.mark.parametrize(("live", "outcome"), [("8", "held"), ("7", "missed")])
def test_a_miss_is_measured_in_the_criterions_own_range(live, outcome):
    assert judged(["9 9"], live, criterion=Criterion("label", (5, 9), pass_fail=False)) == [outcome]


def test_a_case_is_no_miss_for_having_had_the_worst_score_before():
    assert judged(["5 5", "9 9"], "5", criterion=Criterion("label", (5, 9), pass_fail=False)) == ["held"]


@pytest.mark.parametrize("criterion", [Criterion("label", None), Criterion("label", pairwise=True)])
def test_a_score_without_a_level_cannot_miss(criterion):
    assert judged(["1 1"], "0", criterion=criterion) == ["held"]
