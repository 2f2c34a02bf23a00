"""The chain, from a request to a result: prepare, gather, conclude."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

from oloproof_action.change.policies import Policies
from oloproof_action.decide.case_tests import breaks, with_broken
from oloproof_action.decide.drift import examine_drift
from oloproof_action.decide.gate import decide
from oloproof_action.diagnose import diagnose
from oloproof_action.evidence import receipts
from oloproof_action.evidence.receipts import Receipts
from oloproof_action.explain.notices import notices
from oloproof_action.explain.verdicts import explain
from oloproof_action.gather.draws import Allowance, first_draw, next_draw
from oloproof_action.gather.earlier_replies import settle_replies
from oloproof_action.gather.endings import early_ending, problem_in
from oloproof_action.gather.live_try import in_place_of, spending_of_both, try_live, without_recordings
from oloproof_action.gather.opening import open_source
from oloproof_action.gather.preparation import Prepared, Request, prepare
from oloproof_action.gather.sources import Source
from oloproof_action.gather.stops import problem_of, stopped
from oloproof_action.gather.trials import trial_result
from oloproof_action.history.trend import with_trend
from oloproof_action.host import Host
from oloproof_action.importers.files import from_files
from oloproof_action.importers.wide import WideColumns
from oloproof_action.infer.inference import infer
from oloproof_action.infer.metrics import overview
from oloproof_action.plan.feasibility import rules_that_cannot_pass
from oloproof_action.records import Decided, Evidence, Range, Result, Subject
from oloproof_action.resources import Resources, open_resources
from oloproof_action.store.shelves import answers_shelf, replay_shelf
from oloproof_action.store.store import default_folder

__all__ = ["Request", "conclude", "evaluate", "gather", "identify", "scores", "with_history"]


def evaluate(request: Request, host: Host) -> Result:
    """Run the whole chain. It never raises: a bad config, a crash and a cancellation are all results."""
    try:
        with prepare(request, host) as prepared:
            if request.trial:
                return _run_systems(prepared, host)
            if prepared.needs_calls:
                _warn_before_paying(prepared, host)
                result = _run_systems(prepared, host)
            else:
                result = conclude(prepared.before_calls, prepared.policies)
            return with_history(result, prepared)
    except (Exception, KeyboardInterrupt) as error:
        return stopped(problem_of(error), Evidence(request.subject))


def _run_systems(prepared: Prepared, host: Host) -> Result:
    request = prepared.request
    specs = [system.spec for system in prepared.systems.values()]
    is_trial = request.trial is not None
    with open_resources(prepared.suite, host, request.store, specs, request.fresh, is_trial) as resources:
        try:
            if is_trial:
                return _try(prepared, resources)
            return _gather_and_conclude(prepared, resources)
        except (Exception, KeyboardInterrupt) as error:
            # Calls were paid for however the run ended, and the error may quote a secret.
            so_far = replace(prepared.before_calls, spending=resources.budget.spending())
            return stopped(problem_of(error, resources.redact), so_far)


def _gather_and_conclude(prepared: Prepared, resources: Resources) -> Result:
    """Gather and conclude, minding what earlier runs on the same files have already seen."""
    request, policies = prepared.request, prepared.policies
    if request.fresh:
        _discard_stored(prepared, resources)
    replies = settle_replies(prepared, resources)
    prepared = replace(prepared, head_replies=replies)
    is_reusable = prepared.systems["head"].reusable
    earlier = Receipts(resources.store, prepared.subject, request.receipts, is_reusable, replies.owner)
    reruns = earlier.allow_reruns(request.reruns, request.fresh)

    evidence = _gather_from_systems(prepared, resources, reruns)
    if _would_pass_on_recordings(evidence, prepared):
        evidence, went_wrong = try_live(evidence, prepared, resources)
        if went_wrong:
            live = _gather_from_systems(without_recordings(prepared), resources, reruns)
            evidence = in_place_of(evidence, live, resources)

    result = conclude(replace(evidence, replaced=earlier.were_replaced(evidence)), policies)
    return replace(result, receipt=earlier.keep_receipt(result))


def _gather_from_systems(prepared: Prepared, resources: Resources, reruns: int) -> Evidence:
    """Gather. If the provider's model turns out to have changed, gather again without its answers."""
    policies = prepared.policies
    allowance = Allowance(prepared.suite.config.replicates, reruns, prepared.request.warm)
    with closing(open_source(prepared, resources)) as source:
        evidence = gather(source, policies, allowance)
        drift = examine_drift(evidence, policies.deciding)
        if not drift.has_moved:
            return evidence
        source.set_aside(drift.stored_before)
    with closing(open_source(prepared, resources)) as source:
        renewed = gather(source, policies, allowance)
    return replace(renewed, base_renewed=True, spending=spending_of_both(evidence, renewed, resources))


def gather(source: Source, policies: Policies, allowance: Allowance) -> Evidence:
    """Links 1 and 2: draw until nothing more is worth paying for. This is the only loop."""
    samples = infer(source.evidence())
    while draw := next_draw(samples, policies, allowance):
        source.collect(draw)
        samples = samples.renewed(source.evidence())
    return samples.evidence


def conclude(evidence: Evidence, policies: Policies) -> Result:
    """Links 3 to 6. It is pure, so a bundle gives the same result as the run that wrote it."""
    policy = policies.deciding
    if ending := early_ending(evidence):
        return Result(evidence, ending, evidence.notices, policies.as_json())

    samples = infer(evidence)
    findings = decide(samples, policies)
    figures = with_broken(overview(samples, policy, findings.last_look, findings.measures), findings.tests)
    diagnosis = diagnose(evidence.subject, evidence.measurements, figures.metrics, policy)
    verdicts = explain(findings, samples, policy)
    decided = Decided(
        verdicts, figures, diagnosis, policy.approvals.liftable, breaks(findings.tests, evidence)
    )
    return Result(evidence, decided, notices(findings, evidence, policy), policies.as_json())


def scores(
    base: Path,
    head: Path,
    policy: Path | None,
    margin: float,
    score_range: Range | None,
    columns: WideColumns | None = None,
) -> Result:
    """Decide from two files of another tool, which take the place of links 1 and 2."""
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
    return with_trend(result, prepared.suite, store, request.base or request.head or "HEAD", request.branch)


def _try(prepared: Prepared, resources: Resources) -> Result:
    """Make a full run's first draw for the chosen cases alone, and leave no receipt."""
    evidence, suite = prepared.before_calls, prepared.suite
    if evidence.measurements.cases:
        with closing(open_source(prepared, resources)) as source:
            source.collect(first_draw(evidence, suite.config.replicates))
            evidence = source.evidence()
    return trial_result(evidence, prepared.policies.deciding, len(suite.cases))


def _discard_stored(prepared: Prepared, resources: Resources) -> None:
    """Discard both sides' answers and all recordings. The receipts stay, so that this is noticed."""
    for fingerprint in prepared.subject.fingerprints.values():
        resources.store.discard(answers_shelf(fingerprint))
    resources.store.discard(replay_shelf(prepared.suite.path))


def _would_pass_on_recordings(evidence: Evidence, prepared: Prepared) -> bool:
    if not (evidence.requests and evidence.requests.head_was_replayed):
        return False
    if prepared.request.warm or prepared.subject.system_unchanged or problem_in(evidence):
        return False
    if evidence.shard:  # it cannot know
        return True
    result = conclude(evidence, prepared.policies)
    return result.problem is None and not receipts.speaks_against_answers(result)


def _warn_before_paying(prepared: Prepared, host: Host) -> None:
    suite = replace(prepared.suite, policy=prepared.policies.deciding)
    comparing = prepared.change.base is not None and not prepared.subject.system_unchanged
    for warning in (*prepared.warnings, *rules_that_cannot_pass(suite, comparing)):
        host.log(f"Warning: {warning}")
