"""A rehearsal, from top to bottom: can the gate fail, how noisy is it, and what will it cost?"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from pathlib import Path

from oloproof_action.errors import CannotRun, ConfigError
from oloproof_action.gather.preparation import Prepared, Request, prepare
from oloproof_action.host import Host
from oloproof_action.records import Criterion, Decision, Evidence, Judgment, Metric, Result, Verdict
from oloproof_action.rehearsal import passes
from oloproof_action.rehearsal.forecast import Forecast, Simulator
from oloproof_action.rehearsal.passes import Passes
from oloproof_action.resources import Resources, open_resources
from oloproof_action.suite.config import Config
from oloproof_action.suite.policy import Policy, Rule

_MARGINS = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5)  # as shares of a score's range
_TOO_OFTEN = 0.1


class Unproven(Enum):
    """Why a rehearsal does not show that the gate can fail."""

    NO_MODEL_ASKED = auto()
    NO_REPLAY = auto()  # so a tool's requests cannot be given other replies
    TOOL_BROKE = auto()  # on other replies, so no rule was asked
    NO_RULE_NOTICED = auto()


@dataclass(frozen=True)
class Margins:
    """A policy's margins by rule id, and how harmless edits fare under them."""

    by_rule: Mapping[str, float]
    forecast: Forecast


@dataclass(frozen=True)
class Rehearsal:
    config: Config
    policy: Policy
    passes: Passes
    unproven: Unproven | None
    planted: Result | None  # of the head with wrong answers
    noticed_by: Sequence[Verdict]
    breakdown: str  # how a tool that was given other replies failed to give any result
    flaky: Sequence[str]
    untrusted: Sequence[Verdict]  # the rules that wait for a judge's validation
    stuck: Sequence[Verdict]  # the rules that block even an edit that changes no score
    margins: Sequence[Margins]  # the policy's own, and then wider ones

    @property
    def exit_code(self) -> int:
        return 4 if self.unproven else 0


def rehearse(config: Path, store: Path | None, host: Host) -> Rehearsal:
    """Rehearse the working tree. Raise ConfigError or CannotRun if it cannot be run."""
    with (
        prepare(Request(config, store=store, warm=True), host) as prepared,
        open_resources(prepared.suite, host, store) as resources,
    ):
        suite = prepared.suite
        # A team that only watches for now still wants to know what would block.
        policy = suite.policy if suite.policy.block_on else _blocking(suite.policy)

        host.log("1/3 Running the unchanged system twice.")
        real = passes.run_unchanged(prepared, resources)
        simulator = Simulator(real.evidence, suite.config.replicates)
        stuck = _blocking_ids(simulator.unchanged(policy, trusts_judges=True))
        as_it_is = simulator.unchanged(policy, trusts_judges=False).blocking

        host.log("2/3 Planting wrong answers.")
        planted, breakdown = None, ""
        unproven = _why_nothing_can_be_planted(suite.config, real.evidence)
        if unproven is None:
            try:
                planted = simulator.planted(policy, _planted(prepared, resources, real.evidence))
            except CannotRun as error:
                if not suite.config.system.results:
                    raise
                unproven, breakdown = Unproven.TOOL_BROKE, str(error)
        noticed_by = _noticed_by(planted, stuck) if planted else []
        if unproven is None and not noticed_by:
            unproven = Unproven.NO_RULE_NOTICED

    host.log("3/3 Simulating harmless edits.")
    margins = _margins(simulator, policy, real.evidence.measurements.criteria, host.progress)
    untrusted = [rule for rule in as_it_is if rule.id not in stuck]
    return Rehearsal(
        suite.config,
        suite.policy,
        real,
        unproven,
        planted,
        noticed_by,
        breakdown,
        simulator.flaky,
        untrusted,
        list(stuck.values()),
        margins,
    )


def blocks_too_often(share: float) -> bool:
    return share > _TOO_OFTEN


def _blocking(policy: Policy) -> Policy:
    return policy.model_copy(update={"block_on": Policy.model_fields["block_on"].get_default()})


def _blocking_ids(result: Result) -> dict[str, Verdict]:
    return {rule.id: rule for rule in result.blocking}


def _why_nothing_can_be_planted(config: Config, real: Evidence) -> Unproven | None:
    requests = real.requests
    if requests is None:
        return Unproven.NO_REPLAY if config.system.results else None
    if requests.asked_no_model or (config.system.results and not requests.any_seen):
        return Unproven.NO_MODEL_ASKED
    return None


def _planted(prepared: Prepared, resources: Resources, real: Evidence) -> list[Judgment]:
    if prepared.suite.config.system.results:
        judgments = passes.with_other_requests_replies(prepared, resources)
    else:
        judgments = passes.with_other_cases_answers(prepared, resources, real.measurements)
    if problem := resources.budget.problem():
        raise ConfigError(problem.message)
    return judgments


def _noticed_by(planted: Result, stuck: Mapping[str, Verdict]) -> list[Verdict]:
    """Return the rules that block because the answers got worse.

    Verdicts that merely changed places, as a judge's do when it is given its other replies, do not count.
    """
    if not any(_got_worse(rule.metric) for rule in planted.rules if rule.metric):
        return []
    noticed = []
    for rule in planted.blocking:
        is_new = rule.id not in stuck or rule.decision is not stuck[rule.id].decision
        if is_new and rule.decision is not Decision.INSUFFICIENT_EVIDENCE:
            noticed.append(rule)
    return noticed


def _got_worse(metric: Metric) -> bool:
    return len(metric.regressed) > len(metric.fixed)


def _margins(
    simulator: Simulator,
    policy: Policy,
    criteria: Sequence[Criterion],
    progress: Callable[[str, int, int], None],
) -> list[Margins]:
    """Return the forecast at the policy's margins and at wider ones, until few edits are blocked."""
    ranges = {each.name: each.range[1] - each.range[0] for each in criteria if each.range}
    found: list[Margins] = []
    while True:
        by_rule = {rule.id: rule.margin for rule in policy.rules if rule.margin and rule.metric in ranges}
        if found and by_rule == found[-1].by_rule:
            return found
        forecast = simulator.harmless(policy, partial(progress, f"margin {len(found) + 1}"))
        found.append(Margins(by_rule, forecast))
        is_too_tight = any(blocks_too_often(forecast.blocked_by.get(rule_id, 0)) for rule_id in by_rule)
        if len(found) > 1 and not is_too_tight:
            return found
        rules = [_widened(rule, ranges[rule.metric]) if rule.id in by_rule else rule for rule in policy.rules]
        policy = policy.model_copy(update={"rules": rules})


def _widened(rule: Rule, width: float) -> Rule:
    margins = [round(share * width, 6) for share in _MARGINS]
    wider = [margin for margin in margins if margin > (rule.margin or 0)]
    return rule.model_copy(update={"margin": wider[0]}) if wider else rule
