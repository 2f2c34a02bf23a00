"""The chain, from a request to a result: observe, measure, infer, diagnose, decide, release, keep."""

import re
import threading
from contextlib import closing
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from oloproof_action.evidence import bundle, receipts, shards
from oloproof_action.host import Host
from oloproof_action.observe.resources import Resources, open_resources
from oloproof_action.plan.feasibility import hopeless
from oloproof_action.records import Action, Evidence, Range, Result, Side, Subject
from oloproof_action.runs.answer_source import Answers, Collector
from oloproof_action.runs.preparation import Prepared, Request, prepare
from oloproof_action.runs.stops import guarded
from oloproof_action.suite.change.policies import Policies

__all__ = ["Request", "conclude", "evaluate", "identify", "scores"]


def evaluate(request: Request, host: Host) -> Result:
    """Never raises: a bad config, a crash and a cancellation are all results."""

    def run() -> Result:
        with prepare(request, host) as prepared:
            change, known = prepared.change, prepared.known
            if not prepared.needs_calls:
                return conclude(known, change.policies)
            suite = replace(change.head, policy=change.policies.deciding)
            comparing = change.base is not None and not known.subject.system_unchanged
            for warning in hopeless(suite, comparing):
                host.log(f"Warning: {warning}")
            specs = [system.spec for system in prepared.systems.values()]
            with open_resources(change.head, host, request.store, specs, request.fresh) as resources:
                result = guarded(lambda: _decide(request, prepared, resources), known, resources.redact)
            # Calls were paid for however the run ended.
            calls = resources.budget.calls
            spending = replace(
                result.evidence.spending, system_calls=calls["system"], judge_calls=calls["judge"]
            )
            liftable = change.policies.deciding.approvals.liftable
            return replace(result, evidence=replace(result.evidence, spending=spending), liftable=liftable)

    refs: dict[Side, str] = {"base": request.base or "", "head": request.head or ""}
    commits = {side: ref for side, ref in refs.items() if re.fullmatch("[0-9a-f]{40,64}", ref)}
    return guarded(run, Evidence(Subject("compare" if request.base else "run", commits=commits)))


def _decide(request: Request, prepared: Prepared, resources: Resources) -> Result:
    """Gather and conclude, minding what earlier runs on the same files have already seen."""
    subject, reusable = prepared.known.subject, prepared.systems["head"].reusable
    history = receipts.History(resources.store, subject, request.receipts, reusable)
    if request.fresh:
        history.discard()
    with closing(_collector(prepared, resources)) as collector:
        evidence = _gather(collector, prepared.change.policies, max(request.reruns, history.looks), history)
    evidence = replace(
        evidence,
        replaced=history.replaced(evidence),
        notices=(*evidence.notices, *resources.store.notices),
        problem=resources.budget.problem(),
    )
    return history.record(conclude(evidence, prepared.change.policies))


def _gather(collector: Collector, policies: Policies, reruns: int, history: receipts.History) -> Evidence:
    """Links 1 and 2: the first look, then one more for each rerun while a rule is unsettled."""
    threading.Timer(0.03, _load_the_later_links).start()  # not at once, or it would slow the checkouts
    collector.look(collector.suite.config.replicates)

    from oloproof_action.decide import critical, state
    from oloproof_action.decide.looks import Looks

    for look in range(reruns + 1):
        if look:
            history.note_look(look)
            collector.look(policies.deciding.reruns.repeats)
        evidence = collector.evidence()
        if suspects := critical.suspects(evidence, policies.deciding):
            collector.confirm(suspects)
            evidence = collector.evidence()
        # A shard cannot know whether the whole is settled, so it draws every look that was asked for.
        if look == reruns or not (
            evidence.subject.shard or Looks(state.assessed(evidence), policies).unsettled
        ):
            break
    return evidence


def conclude(evidence: Evidence, policies: Policies) -> Result:
    """Links 3 to 6. Pure, so a bundle gives the same result as the run that wrote it."""
    from oloproof_action.decide import overview, refusals, release, state, verdicts
    from oloproof_action.decide.looks import Looks
    from oloproof_action.diagnose import diagnose

    evidence, policy, subject = state.assessed(evidence), policies.deciding, evidence.subject
    result = Result(
        evidence,
        decision=None,
        action=Action.BLOCK,
        problem=evidence.problem,
        confidence=policy.confidence_level,
        notices=evidence.notices,
        policies=policies.as_json(),
        liftable=policy.approvals.liftable,
    )
    if evidence.problem:
        return result
    if evidence.measurements.cases:
        looks = Looks(evidence, policies)
        if looks.outage:
            return conclude(replace(evidence, problem=looks.outage), policies)
        metrics, pooled = overview.metrics(looks), looks.pooled()
        ruled = {c.name: metrics[c.name] for c in looks.ruled_criteria or pooled.criteria}
        waivers = refusals.waivers(looks.ruled_criteria, policy)
        notices = (*waivers, *overview.unguarded(looks), *overview.idle_rerun(looks))
        result = replace(
            result,
            evidence=replace(evidence, measurements=pooled),
            metrics=metrics,
            slices=tuple(overview.slices(looks)),
            diagnosis=diagnose(subject, pooled, ruled),
            look=looks.last,
            confidence=policy.confidence_at(looks.last),
            notices=(*evidence.notices, *notices),
        )
        rules = verdicts.verdicts(looks)
    else:
        rules = verdicts.without_running(subject, policies)
    rules = [release.released(rule, policy, subject) for rule in rules]
    decision, action = release.overall_decision(rules), release.overall_action(rules)
    return replace(result, rules=tuple(rules), decision=decision, action=action)


def scores(base: Path, head: Path, policy: Path | None, margin: float, score_range: Range | None) -> Result:
    """Two files of another tool take the place of links 1 and 2."""
    from oloproof_action.importers.files import from_files

    known = Evidence(Subject("scores"))
    return guarded(lambda: conclude(*from_files(base, head, policy, margin, score_range)), known)


def identify(request: Request, host: Host) -> str:
    """What a receipt of this change would begin with."""
    with prepare(request, host) as prepared:
        return receipts.identity(prepared.known.subject)


def _load_the_later_links() -> None:
    """With NumPy they take a third of a second, which can pass while the calls are out."""
    for name in (
        "decide.verdicts",
        "decide.overview",
        "diagnose",
        "report.json",
        "report.markdown",
        "report.terminal",
    ):
        import_module(f"oloproof_action.{name}")
    bundle.load_schemas()


def _collector(prepared: Prepared, resources: Resources) -> Collector:
    suite, known, systems = prepared.change.head, prepared.known, prepared.systems
    policy = prepared.change.policies.deciding
    if suite.config.system.results:
        from oloproof_action.runs.tool_source import ToolResults

        return ToolResults(known, suite, systems, resources, policy)
    return Answers(known, suite, systems, resources, shards.share(suite.cases, known.subject.shard), policy)
