"""A rehearsal, from top to bottom: can the gate fail, how noisy is it, and what will it cost?"""

from collections import defaultdict
from enum import StrEnum
from functools import partial
from pathlib import Path

from msgspec import Struct

from oloproof_action.errors import CannotRun, ConfigError
from oloproof_action.gather.preparation import Prepared, Request, prepare
from oloproof_action.host import Host
from oloproof_action.infer.exact import chance_of_imbalance
from oloproof_action.records import Decision, Failure, Measurements, Metric, Result, Verdict
from oloproof_action.rehearsal import passes
from oloproof_action.rehearsal.forecast import Forecast, Simulator
from oloproof_action.rehearsal.passes import Passes
from oloproof_action.resources import Resources, open_resources
from oloproof_action.suite.policy import Policy, Rule
from oloproof_action.suite.suite import Suite

TOO_OFTEN = 0.1  # of harmless edits, for a rule to block

_MARGINS = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5)  # as shares of a score's range
_FEW_CASES = 3  # which are enough to show a drop, if nothing else moves


class Unproven(StrEnum):
    """Why a rehearsal does not show that the gate can fail."""

    NO_MODEL_ASKED = (
        "Not shown: no model was asked. If a stand-in or a cache answered, select the real model under "
        "`system.env`. If the model has an address of its own, list that under `system.replay`."
    )
    NO_REPLAY = "Not shown: a tool's requests get other replies only with `system.replay: true`."
    TOOL_BROKE = "Not shown: when requests got one another's replies, the run gave no results."
    NOT_GRADED = "Not shown: most of the wrong answers could not be graded, so no rule could tell."
    NO_RULE_NOTICED = (
        "No: no rule noticed more than chance would give. A broken system could pass too. "
        "Grade what an answer says, not only its form, and give that score a rule."
    )


class Planting(Struct):
    """What came of a head with wrong answers."""

    unproven: Unproven | None
    error: str = ""  # that kept the rules from being asked
    result: Result | None = None
    noticed_by: list[Verdict] = []


class Rehearsal(Struct, frozen=True):
    suite: Suite
    passes: Passes
    planting: Planting
    flaky: list[str]
    untrusted: list[Verdict]  # the rules that wait for a judge's validation
    stuck: dict[str, Verdict]  # by id, the rules that block even an edit that changes no score
    forecasts: list[Forecast]  # at the policy's own margins, and then at wider ones

    @property
    def exit_code(self) -> int:
        return 4 if self.planting.unproven else 0


def rehearse(config: Path, store: Path | None, host: Host) -> Rehearsal:
    """Rehearse the working tree. Raise ConfigError or CannotRun if it cannot be run."""
    with (
        prepare(Request(config, store=store, warm=True), host) as prepared,
        open_resources(prepared.suite, host, store) as resources,
    ):
        suite = prepared.suite
        policy = suite.policy
        if not policy.block_on:  # a team that only watches for now still wants to know what would block
            policy = policy.model_copy(update={"block_on": Policy.model_fields["block_on"].get_default()})

        host.log("1/3 Running the unchanged system twice.")
        real = passes.run_unchanged(prepared, resources)
        simulator = Simulator(real.evidence, suite.config.replicates)
        stuck = {rule.id: rule for rule in simulator.unchanged(policy, trusts_judges=True).blocking}
        as_it_is = simulator.unchanged(policy, trusts_judges=False)
        untrusted = [rule for rule in as_it_is.blocking if rule.id not in stuck]

        host.log("2/3 Planting wrong answers.")
        planting = _plant(prepared, resources, simulator, policy, stuck)

    host.log("3/3 Simulating harmless edits.")
    forecasts = _forecasts(simulator, policy, host)
    return Rehearsal(suite, real, planting, simulator.flaky, untrusted, stuck, forecasts)


def ungraded(measured: Measurements) -> dict[str, tuple[int, Failure]]:
    """Return how many of the head's answers each criterion could not grade, and one of the failures."""
    cases = {case.id: case for case in measured.cases}
    unanswered = {(each.case_id, each.repeat) for each in measured.executions if each.failure}
    failed = defaultdict(list)
    for each in measured.judgments:
        if each.side != "head" or not each.failure:
            continue
        if (each.case_id, each.repeat) not in unanswered:
            failed[each.criterion].append((cases[each.case_id], each.failure))
    return {name: (len(failures), Failure.example(failures)) for name, failures in failed.items()}


def _plant(
    prepared: Prepared, resources: Resources, simulator: Simulator, policy: Policy, stuck: dict[str, Verdict]
) -> Planting:
    requests, measured = simulator.real.requests, simulator.real.measurements
    if requests and requests.asked_no_model:
        return Planting(Unproven.NO_MODEL_ASKED)
    if not prepared.suite.config.system.results:
        planted = passes.with_other_cases_answers(prepared, resources, measured)
    elif requests is None or not requests.any_seen:
        return Planting(Unproven.NO_MODEL_ASKED if requests else Unproven.NO_REPLAY)
    else:
        try:
            planted = passes.with_other_requests_replies(prepared, resources)
        except CannotRun as error:
            return Planting(Unproven.TOOL_BROKE, str(error))
    if problem := resources.budget.problem():
        raise ConfigError(problem.message)

    result = simulator.planted(policy, planted.judgments)
    if noticed_by := _noticed_by(result, stuck, policy.alpha, is_steady=not simulator.flaky):
        return Planting(None, result=result, noticed_by=noticed_by)
    for name, (answers, failure) in ungraded(planted).items():
        if 2 * answers >= len(measured.cases):
            return Planting(Unproven.NOT_GRADED, f"For {name}: {failure.summary}.", result)
    return Planting(Unproven.NO_RULE_NOTICED, result=result)


def _noticed_by(planted: Result, stuck: dict[str, Verdict], alpha: float, is_steady: bool) -> list[Verdict]:
    """Return the rules that block because the answers got worse."""
    metrics = {rule.metric.name: rule.metric for rule in planted.rules if rule.metric}
    if not any(_fell(metric, alpha / len(metrics), is_steady) for metric in metrics.values()):
        return []
    noticed = []
    for rule in planted.blocking:
        is_new = rule.id not in stuck or rule.decision is not stuck[rule.id].decision
        if is_new and rule.decision is not Decision.INSUFFICIENT_EVIDENCE:
            noticed.append(rule)
    return noticed


def _fell(metric: Metric, alpha: float, is_steady: bool) -> bool:
    """Return whether more cases got worse than chance explains.

    The planted answers are graded once, so a noisy judge's slips look like breaks to the gate. So do verdicts
    that merely changed places. Both make as many cases better as worse.
    """
    worse, better = len(metric.regressed), len(metric.fixed)
    if is_steady and not better and worse >= min(_FEW_CASES, metric.head.total):
        return True
    return chance_of_imbalance(worse, better) <= alpha


def _forecasts(simulator: Simulator, policy: Policy, host: Host) -> list[Forecast]:
    """Return the forecast at the policy's margins and at wider ones, until few edits are blocked."""
    ranges = {each.name: each.range for each in simulator.real.measurements.criteria}
    forecasts: list[Forecast] = []
    while True:
        progress = partial(host.progress, f"margin {len(forecasts) + 1}")
        forecast = simulator.harmless(policy, progress)
        forecasts.append(forecast)
        with_margin = [rule for rule in policy.rules if rule.margin]
        is_too_tight = any(forecast.blocked_by[rule.id] > TOO_OFTEN for rule in with_margin)
        wider = [_widened(rule, ranges.get(rule.metric)) for rule in policy.rules]
        if wider == policy.rules or (len(forecasts) > 1 and not is_too_tight):
            return forecasts
        policy = policy.model_copy(update={"rules": wider})


def _widened(rule: Rule, scale: tuple[float, float] | None) -> Rule:
    if rule.margin and scale:
        for share in _MARGINS:
            margin = round(share * (scale[1] - scale[0]), 6)
            if margin > rule.margin:
                return rule.model_copy(update={"margin": margin})
    return rule
