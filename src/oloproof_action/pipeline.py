"""The chain, from a request to a result: prepare, gather, conclude."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from oloproof_action.change.policies import Policies
from oloproof_action.decide.case_tests import breaks, with_broken
from oloproof_action.decide.gate import decide
from oloproof_action.diagnose import diagnose
from oloproof_action.evidence import receipts
from oloproof_action.evidence.receipts import Receipts
from oloproof_action.explain.notices import notices
from oloproof_action.explain.verdicts import explain
from oloproof_action.gather.draws import Allowance, Source, first_draw, next_draw
from oloproof_action.gather.endings import early_ending
from oloproof_action.gather.preparation import Prepared, Request, prepare
from oloproof_action.gather.source import SystemSource
from oloproof_action.gather.stops import problem_of, stopped
from oloproof_action.gather.trials import trial_result
from oloproof_action.history.trend import with_trend
from oloproof_action.host import Host
from oloproof_action.infer.inference import infer
from oloproof_action.infer.metrics import overview
from oloproof_action.plan.feasibility import rules_that_cannot_pass
from oloproof_action.records import Decided, Evidence, Range, Result, Subject
from oloproof_action.resources import Resources
from oloproof_action.store.store import default_folder

if TYPE_CHECKING:
    from oloproof_action.importers.wide import WideColumns

__all__ = ["Request", "conclude", "evaluate", "gather", "identify", "scores", "with_history"]


def evaluate(request: Request, host: Host) -> Result:
    """Run the whole chain. It never raises: a bad config, a crash and a cancellation are all results."""
    so_far = Evidence(request.subject)
    resources = None
    try:
        with prepare(request, host) as prepared, ExitStack() as cleanup:
            if not (prepared.needs_calls or request.trial):
                result = conclude(prepared.before_calls, prepared.policies)
                return with_history(result, prepared)
            _warn_before_paying(prepared, host)
            resources = cleanup.enter_context(prepared.resources(host))
            so_far = prepared.before_calls
            if request.trial:
                return _trial(prepared, resources)
            result = _full_run(prepared, resources)
            cleanup.close()  # only a run that has ended well enters the history
            return with_history(result, prepared)
    except (Exception, KeyboardInterrupt) as error:
        return _stopped_by(error, so_far, resources)


def _full_run(prepared: Prepared, resources: Resources) -> Result:
    """Gather the evidence, hold it against the receipts of earlier runs, decide, and leave a new receipt."""
    request = prepared.request
    reusable = prepared.systems["head"].reusable
    with closing(SystemSource(prepared, resources)) as source:
        owner = source.settle_replies()
        earlier_runs = Receipts(resources.store, prepared.subject, request.receipts, reusable, owner)
        reruns = earlier_runs.allow_reruns(request.reruns, request.fresh)
        allowance = Allowance(prepared.suite.config.replicates, reruns, for_later=request.warm)
        evidence = gather(source, prepared.policies, allowance)
    evidence = replace(evidence, replaced=earlier_runs.blocked_on_lost_answers(evidence))
    result = conclude(evidence, prepared.policies)
    return replace(result, receipt=earlier_runs.keep_receipt(result))


def gather(source: Source, policies: Policies, allowance: Allowance) -> Evidence:
    """Call and grade, step by step, until nothing more is worth paying for. This is the only loop."""
    samples = infer(source.evidence())
    while step := next_draw(samples, policies, allowance):
        source.collect(step)
        samples = samples.renewed(source.evidence())
    return samples.evidence


def conclude(evidence: Evidence, policies: Policies) -> Result:
    """Decide, diagnose and explain. This is pure, so a bundle gives the result of the run that wrote it."""
    policies = policies.directed(evidence.measurements.criteria)
    policy = policies.deciding
    if ending := early_ending(evidence):
        return Result(evidence, ending, evidence.notices, policies.as_json())

    samples = infer(evidence)
    findings = decide(samples, policies)
    figures = overview(samples, policy, findings.last_look, findings.measures)
    figures = with_broken(figures, findings.tests)
    diagnosis = diagnose(samples, figures.metrics, policy)
    verdicts = explain(findings, samples, policy)
    moved_cases = breaks(findings.tests, evidence)
    decided = Decided(verdicts, figures, diagnosis, policy.approvals.liftable, moved_cases)
    return Result(evidence, decided, notices(findings, evidence, policy), policies.as_json())


def scores(
    base: Path,
    head: Path,
    policy: Path | None,
    margin: float,
    score_range: Range | None,
    columns: "WideColumns | None" = None,
) -> Result:
    """Decide from two files of another tool, which take the place of `gather`."""
    from oloproof_action.importers.files import from_files  # which no other command needs at its start

    try:
        evidence, policies = from_files(base, head, policy, margin, score_range, columns)
        return conclude(evidence, policies)
    except (Exception, KeyboardInterrupt) as error:
        return stopped(problem_of(error), Evidence(Subject("scores")))


def identify(request: Request, host: Host) -> str:
    """Return what a receipt of this change would begin with."""
    with prepare(request, host) as prepared:
        return receipts.identity(prepared.subject)


def with_history(result: Result, prepared: Prepared) -> Result:
    """Add the branch's trend to a result that is already decided, and a complete `run` to the history."""
    request = prepared.request
    store = request.store or default_folder(request.config)
    ref = request.base or request.head or "HEAD"
    return with_trend(result, prepared.suite, store, ref, request.branch)


def _trial(prepared: Prepared, resources: Resources) -> Result:
    """Make a full run's first draw for the chosen cases alone, and leave no receipt."""
    evidence = prepared.before_calls
    suite = prepared.suite
    if evidence.measurements.cases:
        with closing(SystemSource(prepared, resources)) as source:
            source.collect(first_draw(evidence, suite.config.replicates))
            evidence = source.evidence()
    return trial_result(evidence, prepared.policies.deciding, len(suite.cases))


def _stopped_by(error: BaseException, so_far: Evidence, resources: Resources | None) -> Result:
    if resources is None:
        return stopped(problem_of(error), so_far)
    # Calls were paid for however the run ended, and the error may quote a secret.
    so_far = replace(so_far, spending=resources.budget.spending())
    return stopped(problem_of(error, resources.redact), so_far)


def _warn_before_paying(prepared: Prepared, host: Host) -> None:
    if prepared.request.trial:  # which decides nothing
        return
    suite = replace(prepared.suite, policy=prepared.policies.deciding)
    comparing = prepared.change.base is not None and not prepared.subject.system_unchanged
    for warning in (*prepared.warnings, *rules_that_cannot_pass(suite, comparing)):
        host.log(f"Warning: {warning}")
