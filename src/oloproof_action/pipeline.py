"""The chain, from a request to a result: observe, measure, infer, diagnose, decide, release, keep."""

import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from oloproof_action import measure
from oloproof_action.decide import critical, overview, plan, refusals, release, state, verdicts
from oloproof_action.decide.looks import Looks
from oloproof_action.diagnose import diagnose
from oloproof_action.errors import CannotRun, ConfigError
from oloproof_action.evidence import bundle, last, receipts, shards, verification
from oloproof_action.host import Host
from oloproof_action.measure.collect import Answers, Collector
from oloproof_action.observe.resources import Resources, open_resources
from oloproof_action.observe.subject import caveats, describe, unusable_base
from oloproof_action.observe.systems import System, locate_systems
from oloproof_action.records import (
    Action,
    Evidence,
    Measurements,
    Problem,
    Range,
    Result,
    RunState,
    Side,
    Subject,
)
from oloproof_action.suite.change import Change, read_change
from oloproof_action.suite.policies import Policies
from oloproof_action.suite.suite import open_repository


@dataclass(frozen=True)
class Request:
    config: Path
    base: str | None = None  # its merge base with the head is the base side; None evaluates the head alone
    head: str | None = None  # None is the working tree
    store: Path | None = None
    reruns: int = 0  # asked for so far
    fresh: bool = False
    shard: tuple[int, int] | None = None
    workflow: str | None = None  # the running workflow's file, which a change may not edit unseen
    receipts: Sequence[str] = ()  # of earlier runs, whose store may be lost
    warm: bool = False  # only fill the store, so no rule need apply


def evaluate(request: Request, host: Host) -> Result:
    """Never raises: a bad config, a crash and a cancellation are all results."""

    def run() -> Result:
        with _prepared(request, host) as (change, systems, known):
            if known.subject.nothing_changed or change.config_removed:
                return conclude(replace(known, measurements=Measurements()), change.policies)
            for warning in plan.hopeless(
                replace(change.head, policy=change.policies.deciding), bool(change.base)
            ):
                host.log(f"Warning: {warning}")
            specs = [system.spec for system in systems.values()]
            with open_resources(change.head, host, request.store, specs, request.fresh) as resources:
                return _with_store(request, change, systems, known, resources)

    named: dict[Side, str | None] = {"base": request.base, "head": request.head}
    commits = {side: ref for side, ref in named.items() if ref}
    return _guarded(run, Evidence(Subject("compare" if request.base else "run", commits=commits)))


def conclude(evidence: Evidence, policies: Policies) -> Result:
    """Links 3 to 6. Pure, so `verify`, `merge` and a publisher reach the same result from a bundle."""
    evidence, policy, subject = state.assessed(evidence), policies.deciding, evidence.subject
    result = Result(evidence, None, Action.BLOCK, evidence.problem, policy.confidence_level)
    result = replace(
        result, policies=policies.as_json(), liftable=policy.approvals.liftable, notices=evidence.notices
    )
    if evidence.problem:
        return result
    if evidence.measurements.cases:
        looks = Looks(evidence, policies)
        metrics = overview.metrics(looks)
        ruled = {c.name: metrics[c.name] for c in looks.ruled_criteria or evidence.measurements.criteria}
        pooled = looks.pooled()
        rules = verdicts.verdicts(looks)
        result = replace(
            result,
            evidence=replace(evidence, measurements=pooled),
            metrics=metrics,
            slices=tuple(overview.slices(looks)),
            diagnosis=diagnose(subject, pooled, ruled),
            look=looks.last,
            confidence=policy.confidence_at(looks.last),
            notices=(
                *evidence.notices,
                *refusals.waivers(looks.ruled_criteria, policy),
                *overview.idle_rerun(looks),
            ),
        )
    else:
        rules = verdicts.without_running(subject, policies)
    rules = [release.released(rule, policy, subject) for rule in rules]
    return replace(
        result,
        rules=tuple(rules),
        decision=release.overall_decision(rules),
        action=release.overall_action(rules),
    )


@contextmanager
def _prepared(request: Request, host: Host) -> Iterator[tuple[Change, Mapping[Side, System], Evidence]]:
    """Everything that is known before the first call. No code of the user's runs here."""
    with open_repository(request.config, host) as (repository, path):
        change = read_change(repository, path, request.base, request.head)
        change.check_applies(request.warm, request.shard)
        systems = locate_systems(change, host)
        subject = describe(change, systems, request.workflow, request.shard)
        cases = change.policies.deciding.critical.marked(change.head.cases)
        yield (
            change,
            systems,
            Evidence(
                subject,
                Measurements(cases, () if change.config_removed else measure.criteria(change.head)),
                base_problem=unusable_base(change, systems),
                reruns_asked=request.reruns,
                notices=(*change.head.notices, *caveats(subject, systems)),
                created_at=time.time(),
            ),
        )


def _with_store(
    request: Request, change: Change, systems: Mapping[Side, System], known: Evidence, resources: Resources
) -> Result:
    """Gather and conclude, minding what earlier runs on the same files have already seen."""
    history = receipts.History(resources.store, known.subject, request.receipts, systems["head"].reusable)
    if request.fresh:
        history.discard()
    reruns = max(request.reruns, history.looks)

    def run() -> Result:
        with closing(_collector(change, systems, known, resources)) as collector:
            evidence = _gather(collector, change, reruns, history)
        evidence = replace(
            evidence,
            replaced=history.replaced(evidence),
            notices=(*evidence.notices, *resources.store.notices),
            problem=resources.budget.problem(),
        )
        return history.record(conclude(evidence, change.policies))

    result = _guarded(run, known, change.policies, resources.redact)
    spending = replace(
        result.evidence.spending,
        system_calls=resources.budget.calls["system"],
        judge_calls=resources.budget.calls["judge"],
    )
    return replace(result, evidence=replace(result.evidence, spending=spending))


def _collector(
    change: Change, systems: Mapping[Side, System], known: Evidence, resources: Resources
) -> Collector:
    if change.head.config.system.results:
        from oloproof_action.measure.imported import ToolResults

        return ToolResults(known, change.head, systems, resources, change.policies.deciding)
    return Answers(
        known, change.head, systems, resources, shards.share(change.head.cases, known.subject.shard)
    )


def _gather(collector: Collector, change: Change, reruns: int, history: receipts.History) -> Evidence:
    """Links 1 and 2: the first look, then one more for each rerun while a rule is unsettled."""
    policies, subject = change.policies, collector.known.subject
    for look in range(reruns + 1):
        history.note_look(look)
        collector.look(policies.deciding.reruns.repeats if look else change.head.config.replicates)
        evidence = collector.evidence()
        if suspects := critical.suspects(evidence, policies.deciding):
            collector.confirm(suspects)
            evidence = collector.evidence()
        # A shard cannot know whether the whole is settled, so it draws every look that was asked for.
        if look == reruns or not (subject.shard or Looks(state.assessed(evidence), policies).unsettled):
            break
    return evidence


def scores(base: Path, head: Path, policy: Path | None, margin: float, score_range: Range | None) -> Result:
    from oloproof_action.measure.scores import from_files

    return _guarded(
        lambda: conclude(*from_files(base, head, policy, margin, score_range)), Evidence(Subject("scores"))
    )


def identify(request: Request, host: Host) -> str:
    """What a receipt of this change would begin with."""
    with _prepared(request, host) as (_, _, known):
        return receipts.identity(known.subject)


def merge(folders: Sequence[Path]) -> Result:
    def run() -> Result:
        bundles = [verification.read_unchanged(folder) for folder in folders]
        return _reconclude(shards.join(bundles), bundles[0].policies)

    return _guarded(run, Evidence())


def publish(folders: Sequence[Path], request: Request, host: Host) -> Result:
    """Decide again on another job's bundles, with the commits, cases and policy that git gives."""

    def run() -> Result:
        with _prepared(request, host) as (change, _, known):
            if known.subject.nothing_changed or change.config_removed:
                return conclude(replace(known, measurements=Measurements()), change.policies)
            given = shards.join([verification.read_unchanged(folder) for folder in folders])
            criteria = (*known.measurements.criteria, *change.head.combined)
            known = replace(known, measurements=replace(known.measurements, criteria=criteria))
            evidence = shards.vouched(given, known, change.head.config.replicates)
            earlier = receipts.latest(known.subject, request.receipts)
            evidence = replace(
                evidence, replaced=evidence.replaced or receipts.replaced(earlier, evidence.measurements)
            )
            result = conclude(evidence, change.policies)
            return replace(result, receipt=receipts.issue(result, earlier))

    return _guarded(run, Evidence())


def verify(folder: Path) -> tuple[Result | None, list[str]]:
    """The recomputed result, and everything that is wrong with the bundle."""
    faults = list(verification.changed_files(folder))
    try:
        stored = bundle.read(folder)
        result = _reconclude(stored.evidence, stored.policies)
        if stored.approval:
            lifted = {rule.id: rule.decision for rule in bundle.read_link(folder, "decisions") if rule.lifted}
            result = release.approve(result, stored.approval, lifted)
        return result, [*faults, *verification.disagreements(stored, result)]
    except (ConfigError, LookupError) as error:
        return None, [*faults, f"The decision cannot be recomputed: {error}"]


def last_result(config: Path, store: Path | None, host: Host) -> Result:
    stored = last.read(config, store)
    return _reconclude(stored.evidence, stored.policies)


def stopped(problem: Problem, known: Evidence | None = None) -> Result:
    evidence = replace(known or Evidence(), problem=problem, measurements=Measurements())
    return Result(evidence, None, Action.BLOCK, problem, notices=evidence.notices)


def _reconclude(evidence: Evidence, policies: Policies | None) -> Result:
    if policies:
        return conclude(evidence, policies)
    if evidence.problem is None:
        raise ConfigError("this bundle has no policy, so it decides nothing.")
    return stopped(evidence.problem, evidence)


def _guarded(
    run: Callable[[], Result],
    known: Evidence,
    policies: Policies | None = None,
    redact: Callable[[str], str] = str,
) -> Result:
    try:
        return run()
    except ConfigError as error:
        problem = Problem(RunState.CONFIG_ERROR, "bad_config", redact(str(error)))
    except CannotRun as error:
        run_state = RunState.PARTIAL if error.reason == "budget" else RunState.RUN_ERROR
        problem = Problem(run_state, error.reason, redact(str(error)), redact(error.detail))
    except KeyboardInterrupt:
        problem = Problem(
            RunState.CANCELLED, "cancelled", "The run was interrupted. The answers so far are stored."
        )
    except Exception as error:
        message = (
            f"oloproof-action itself failed ({type(error).__name__}). This says nothing about the change."
        )
        problem = Problem(RunState.RUN_ERROR, "crash", message, redact(traceback.format_exc()))
    return replace(stopped(problem, known), liftable=policies.deciding.approvals.liftable if policies else ())
