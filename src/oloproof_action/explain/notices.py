"""What a reader would assume of a decision, and should not."""

from collections.abc import Iterator

from oloproof_action.base.text import count, some
from oloproof_action.decide.gate import Findings
from oloproof_action.decide.scopes import written_scope
from oloproof_action.decide.trust import distrust, is_unvalidated
from oloproof_action.records import Caveat, Decision, Evidence, Measurements, Reason, pooled
from oloproof_action.suite.policy import Policy


def notices(findings: Findings, evidence: Evidence, policy: Policy) -> tuple[str, ...]:
    """Return the evidence's own notices, then those about how it was decided."""
    if not evidence.measurements.cases:
        return tuple(evidence.notices)
    return (
        *evidence.notices,
        *replay_notices(evidence),
        *_waived_judges(evidence, policy),
        *_judges_that_will_decline(findings, evidence, policy),
        *_unmatched_critical_patterns(evidence, policy),
        *_cases_outside_every_slice(findings, evidence),
        *_unfinished_draws(findings, evidence),
        *_answers_never_varied(findings, evidence),
    )


def _waived_judges(evidence: Evidence, policy: Policy) -> Iterator[str]:
    if policy.require_validated_evaluators:
        return
    for criterion in policy.ruled(evidence.measurements.criteria):
        if is_unvalidated(criterion, policy):
            yield (
                f"The judge of `{criterion.name}` is not validated. It decides all the same, because the "
                "policy has `require_validated_evaluators: false`."
            )


def _judges_that_will_decline(findings: Findings, evidence: Evidence, policy: Policy) -> Iterator[str]:
    """Warn of the next change, since an unchanged system passes a comparison without its judge."""
    names = set()
    for finding in findings.rules:
        if finding.reason is Reason.SYSTEM_UNCHANGED:
            doubt = distrust(finding.rule.metric, evidence.measurements.criteria, policy)
            if doubt and doubt.reason is Reason.EVALUATOR_NOT_VALIDATED:
                names.add(doubt.criterion.name)
    effect = "be blocked" if Decision.MANUAL_REVIEW in policy.block_on else "not be decided"
    for name in sorted(names):
        yield Caveat(
            f"The judge of `{name}` is not validated, so the next change to the system will {effect} "
            "(MANUAL_REVIEW). Validate it before then, starting with `oloproof-action judge export`."
        )


def _unmatched_critical_patterns(evidence: Evidence, policy: Policy) -> Iterator[str]:
    cases = evidence.measurements.cases
    unmatched = policy.critical.unmatched(cases)
    if unmatched and any(case.critical for case in cases):  # with none, the rule itself says so
        yield Caveat(f"In the policy's `critical`, no case matches {some(unmatched)}. Check the spelling.")


def _cases_outside_every_slice(findings: Findings, evidence: Evidence) -> Iterator[str]:
    cases = evidence.measurements.cases
    rules = {finding.rule.id: finding.rule for finding in findings.rules}
    for rule in rules.values():
        if rule.per is None:
            continue
        lacking = [case for case in cases if case.slice_value(rule.per) is None]
        outside = sum(map(written_scope(rule).covers, lacking))
        if outside and len(lacking) < len(cases):
            yield f"Rule `{rule.id}` leaves out {count(outside, 'case')} with no {rule.per}."


def _answers_never_varied(findings: Findings, evidence: Evidence) -> Iterator[str]:
    """Say what was assumed: a system that caches its own answers looks deterministic too."""
    over_the_suite = [finding for finding in findings.rules if finding.rule.over == "suite"]
    if evidence.repeats_count_as_one and over_the_suite:
        yield (
            f"No answer varied in {evidence.measurements.repeats} repeats, which a cache in the server would "
            "explain, so they count as one. With `system.http.start`, each repeat gets a new server."
        )
    looked_at = [finding.look.repeats for finding in over_the_suite if finding.sample]
    repeats = max(looked_at, default=1)
    if repeats > 1 and not _any_answer_varied(evidence.measurements, range(repeats)):
        yield (
            f"No answer varied in {repeats} repeats, so the system was taken to be deterministic. "
            "If it caches its own answers, turn that off here: cached repeats show nothing."
        )


def _any_answer_varied(measured: Measurements, repeats: range) -> bool:
    first: dict[object, object] = {}
    for call in pooled(measured.executions, repeats):
        if call.failure:
            continue
        first_output = first.setdefault((call.side, call.case_id), call.output)
        if first_output != call.output:
            return True
    if all(call.output is None for call in measured.executions):  # a file may hold scores alone
        for each in pooled(measured.judgments, repeats):
            key = each.side, each.case_id, each.criterion
            if each.score is not None and first.setdefault(key, each.score) != each.score:
                return True
    return False


def _unfinished_draws(findings: Findings, evidence: Evidence) -> Iterator[str]:
    if evidence.cut_short:
        drawn = count(evidence.measurements.repeats, "whole run")
        yield (
            f"The budget ended before every repeat was drawn, so this rests on {drawn} of the "
            "cases. Nothing is lost: the next run goes on from here, and a higher `budget` gets further."
        )
    calls = evidence.spending.system_calls + evidence.spending.judge_calls
    if evidence.reruns_asked > findings.last_look.rerun and not calls:
        yield Caveat(
            "The rerun had nothing left to settle, so it made no call. "
            "If a provider served garbage, `--fresh` discards the stored answers."
        )


def replay_notices(evidence: Evidence) -> Iterator[str]:
    requests = evidence.requests
    if requests is None:
        return
    if requests.drift:
        line = "replay_ignore: ['{}']".format(requests.drift.replace("'", "''"))
        yield (
            "The base's requests have changed by themselves since they were recorded, so they were paid for "
            f"again. If the model may ignore that text, add `{line}` under `system`. "
            "The savings begin once that is on main."
        )
    if not (requests.any_seen or requests.asked_no_model):
        yield Caveat(
            "Replay saw no request, so every call was paid for as usual. If the model is behind a gateway, "
            "list its address under `system.replay`."
        )
    elif requests.nothing_matches:
        yield (
            "No request of the head matches one of the base, as is usual after an edit to a shared prompt "
            "or the model. If you made none, look for a timestamp or a random id where they first differ."
        )
