"""Findings put into words, and the built-in rules beside them."""

from oloproof_action.decide import critical, phrases
from oloproof_action.decide.dilution import dilutions
from oloproof_action.decide.findings import FAIL, PASS, UNDECIDED, Finding
from oloproof_action.decide.looks import Looks
from oloproof_action.decide.phrases import Advice, amount
from oloproof_action.decide.release import released
from oloproof_action.decide.undecided import advise
from oloproof_action.records import (
    EVIDENCE_REPLACED,
    SUITE_CHANGES,
    Action,
    Decision,
    RunState,
    Subject,
    Verdict,
)
from oloproof_action.suite.change.policies import Policies
from oloproof_action.wording import count

# A plan takes a moment, and nobody acts on hundreds of them.
_PLANS = 20


def verdicts(looks: Looks) -> list[Verdict]:
    planned = [found.applied.id for found in looks.findings if found.decision is UNDECIDED][:_PLANS]
    rules = [_verdict(found, looks, found.applied.id in planned) for found in looks.findings]
    rules += filter(None, [critical.verdict(looks.evidence, looks.policy, looks.last)])
    actions = (released(rule, looks.policy, looks.subject).action for rule in rules)
    if looks.evidence.replaced and Action.BLOCK not in actions:
        rules.append(
            Verdict(
                *(EVIDENCE_REPLACED, "built_in", Decision.MANUAL_REVIEW, "evidence_replaced"),
                "These same files were blocked before, on answers that have since been discarded or lost, "
                "and drawing new ones until they pass would let any change through.",
                "Check that the earlier answers really were garbage.",
            )
        )
    return rules + _suite_changes([*looks.subject.weakenings, *dilutions(looks)])


def without_running(subject: Subject, policies: Policies) -> list[Verdict]:
    """For a change that needs no call: nothing that matters changed, or the config is gone."""
    if not subject.nothing_changed:
        return _suite_changes(list(subject.weakenings))
    explanation = "The system, the suite and the policy are the same as on the base."
    return [
        Verdict(rule.id, rule.form, PASS, "nothing_changed", explanation) for rule in policies.deciding.rules
    ]


def _verdict(found: Finding, looks: Looks, with_plan: bool) -> Verdict:
    applied, rule = found.applied, found.applied.rule
    metric = None
    if found.table:
        metric = looks.metric(rule.metric, found.look, applied.slices, rule.lower_is_better)
    decision, reason = found.decision, found.reason
    if found.refusal:
        base_problem = looks.evidence.base_problem
        base_could_recover = base_problem is not None and base_problem.state is RunState.RUN_ERROR
        cause, stop, remedy = found.refusal.sentence.rpartition(". ")
        advice = Advice(f"{cause}.", remedy) if stop else Advice(remedy)
        if reason == "no_baseline":
            advice = Advice(
                advice.cause, "Check that this change repairs the base.", rerun=base_could_recover
            )
    elif decision is UNDECIDED and metric:
        advice = advise(found, metric, looks, with_plan)
    else:
        advice = Advice(_settled(found))
    if decision in (FAIL, UNDECIDED) and rule in looks.policies.relaxed:
        cause = f"The head relaxes or removes this rule, which as the base has it would decide {decision}."
        advice = Advice(
            f"{cause} {advice.cause}", "Restore the rule, or have a maintainer review the new bar."
        )
        decision, reason = Decision.MANUAL_REVIEW, "rule_relaxed"
    return Verdict(
        *(applied.id, rule.form, decision, reason, advice.cause, advice.remedy),
        metric=metric,
        scope=applied.scope,
        interval=found.interval,
        count=None if found.counted is None else len(found.counted),
        bar=found.bar,
        confidence=looks.policy.confidence_at(found.look) if found.interval else None,
        look=found.look,
        cases_needed=advice.cases_needed,
        rerun_could_help=advice.rerun,
        cases=found.counted or (),
    )


def _settled(found: Finding) -> str:
    rule, what = found.applied.rule, phrases.subject(found)
    if found.reason == "system_unchanged":
        return "The system is unchanged, so it is neither better nor worse."
    if found.counted is not None:
        verb = "broke" if rule.compares else "failed"
        return f"{count(len(found.counted), 'case')} {verb} on {what}, with {found.bar.maximum:g} allowed."
    if rule.form == "superiority":
        return f"The evidence shows that {what} got {'better' if found.decision is PASS else 'worse'}."
    if rule.form == "interval_threshold" and found.decision is FAIL:
        side, limit = ("above", rule.max) if rule.min is None else ("below", rule.min)
        return f"The evidence shows that {what} is {side} {amount(found, limit or 0)}."
    verb = "rules out" if found.decision is PASS else "shows"
    return f"The evidence {verb} {phrases.failure(found)} in {what}."


def _suite_changes(items: list[str]) -> list[Verdict]:
    if not items:
        return []
    more = f", and {count(len(items) - 1, 'more change')}" if items[1:] else ""
    explanation = f"This change alters what it is judged by: {items[0]}{more}."
    remedy = "A maintainer has to review that, unless it was a slip that you can undo."
    return [
        Verdict(
            SUITE_CHANGES,
            "built_in",
            Decision.MANUAL_REVIEW,
            "suite_changed",
            explanation,
            remedy,
            items=tuple(items),
        )
    ]
