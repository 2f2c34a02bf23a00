"""Why the method declines to decide a rule, and what a person can do about it."""

import shlex

from oloproof_action.base.text import brief, count
from oloproof_action.decide.findings import RuleFinding
from oloproof_action.decide.trust import Flaw, flaw
from oloproof_action.errors import Cause
from oloproof_action.explain import phrases
from oloproof_action.explain.advice import Advice, Context
from oloproof_action.infer.agreement import agreement, failures_needed
from oloproof_action.infer.preferences import asked_about, contradictions
from oloproof_action.records import (
    Case,
    Criterion,
    Execution,
    Item,
    Judgment,
    Reason,
    Requests,
    RunState,
    pooled,
)
from oloproof_action.records.holdout import is_hidden
from oloproof_action.suite.policy import Policy

_MOST_HOSTS = 5
_ANY_SLIP = "Check the evaluator and the expectations, since a slip there is likelier than no right answer."


def about_declined(finding: RuleFinding, context: Context) -> Advice:
    """Explain a MANUAL_REVIEW that the evidence calls for."""
    name = finding.rule.metric
    if finding.reason is Reason.JUDGE_CONTRADICTS_ITSELF:
        asked = asked_about(context.evidence.measurements, name, finding.look.repeats)
        return Advice(
            f"The judge of `{name}` chose the other answer when their order was swapped, in "
            f"{contradictions(asked):,} of {count(len(asked), 'pair')}, so it would turn losses into ties.",
            "Read the answers yourself, and give it a stronger model or a rubric that says when to tie.",
        )
    if finding.distrusted:
        return _about_distrust(finding.distrusted, context.policy)
    match finding.reason:
        case Reason.NO_BASELINE:
            problem = context.evidence.base_problem
            if problem and problem.reason is Cause.BASE_NOT_RUN:
                return Advice(
                    "Only the tool's tests changed, so the base was not run.",
                    "If a prompt or a model changed with them, list its file under system.results.own_copy.",
                )
            return Advice(
                "The base could not be evaluated, so there is nothing to compare the head with.",
                "Check that this change repairs the base.",
                rerun_could_help=problem is not None and problem.state is RunState.RUN_ERROR,
            )
        case Reason.NOTHING_PASSES:
            return _about_nothing_passing(finding, context)
        case Reason.MODEL_NOT_ASKED if context.evidence.requests:
            return _about_unasked_model(context.evidence.requests)
        case Reason.METRIC_REMOVED:
            return Advice(
                f"The head no longer measures `{name}` as this rule of the base's policy needs.",
                "Restore the metric, or have a maintainer review its removal.",
            )
        case Reason.UNSUPPORTED_DEPENDENCE_STRUCTURE:
            return Advice(
                "A quantile needs independent cases, and some of these share a group or an input.",
                "Use a mean with a declared range, or scope the rule to ungrouped cases.",
            )
        case Reason.NO_DECLARED_RANGE:
            return Advice(
                f"`{name}` has no declared range, and one runaway case could hide behind its mean.",
                "Declare it under `metrics` with a `range`, or use a quantile.",
            )
        case Reason.SCORE_OUT_OF_RANGE if finding.measure and finding.measure.range:
            low, high = finding.measure.range
            return Advice(
                f"A value of `{name}` lies outside its range, {low:g} to {high:g}.", "Widen the range."
            )
    raise NotImplementedError(f"{finding.reason} has no explanation")


def _about_unasked_model(requests: Requests) -> Advice:
    if not requests.asked_no_model:
        return Advice(
            f"On the {' and the '.join(requests.cached_repeats)}, repeats sent none of the first repeat's "
            "requests, so they came from a cache and show nothing new.",
            "Turn the system's cache off for the evals.",
        )
    cause = (
        f"The system uses a model, but on the {' and the '.join(requests.asked_no_model)} replay saw "
        "no request, as with a cassette, a stand-in or a cache."
    )
    if not requests.tunnelled:
        return Advice(cause, "Have it ask the model, or set `system.replay: false` if it does so unseen.")
    hosts = ", ".join(f"`{host}`" for host in requests.tunnelled[:_MOST_HOSTS])
    return Advice(
        f"{cause} It reached {hosts}.",
        "If the model is there, list its address under `system.replay`, or else set that to `false`.",
    )


def _about_distrust(criterion: Criterion, policy: Policy) -> Advice:
    if criterion.refusal:
        return Advice(criterion.refusal.sentence, criterion.refusal.remedy)
    judge = f"The judge of `{criterion.name}`"
    option = f"--criterion {shlex.quote(criterion.name)}"
    validate = "oloproof-action judge validate"
    label = f"Run `oloproof-action judge export {option}`, label the sample, then run `{validate}`."
    validation = criterion.validation
    if validation is None:
        return Advice(f"{judge} has not been measured against people's labels.", label)
    match flaw(validation, policy):
        case Flaw.BLIND:
            return Advice(
                f"{judge} gave every labelled output the same verdict, where people did not.", label
            )
        case Flaw.BIAS:
            bias = f"{validation.bias:+.2f}, beyond the policy's {policy.maximum_evaluator_bias:g}"
            return Advice(f"{judge} has a bias of {bias}.", label)
        case Flaw.FAILURES_CAUGHT:
            failures = validation.failures or 0
            share = policy.minimum_failures_caught
            if more := failures_needed(validation, share, policy.alpha):
                too_few = f"too few labelled failures ({failures}) to show that it catches them"
                return Advice(f"{judge} has {too_few}, and needs {more} more.", label)
            caught = f"{validation.caught} of {failures} labelled failures"
            improve = f"Improve its rubric or choose another model, then run `{validate} {option}`."
            return Advice(
                f"{judge} caught only {caught}, where the policy needs at least {share:.0%}.",
                improve if failures else label,
            )
    shown = agreement(validation, policy.alpha).lower or 0
    return Advice(
        f"{judge} matched {validation.agreed} of {validation.labels} labels, which shows {shown:.1%} "
        f"agreement where the policy needs {policy.minimum_evaluator_agreement:.0%}.",
        label,
    )


def _about_nothing_passing(finding: RuleFinding, context: Context) -> Advice:
    what = phrases.measured(finding)
    where = " on either side" if "base" in context.evidence.sides else ""
    is_pass_fail = finding.measure and finding.measure.pass_fail
    nothing = "No case passes" if is_pass_fail else "Every case has the worst score for"
    cause = f"{nothing} {what}{where}, so this rule could not have seen a break."

    measured = context.evidence.measurements
    first = range(1)
    scope = finding.scoped.scope
    cases = [case for case in measured.cases if not is_hidden(case)]
    shown = {case.id: case for case in cases if scope.covers(case)}
    of_head = [each for each in pooled(measured.executions, first) if each.side == "head"]
    answers = {each.case_id: each for each in of_head}
    for judgment in pooled(measured.judgments, first):
        is_the_rules = judgment.side == "head" and judgment.criterion == finding.rule.metric
        if is_the_rules and judgment.score is not None and judgment.case_id in shown:
            return _with_example(cause, shown[judgment.case_id], judgment, answers.get(judgment.case_id))
    return Advice(cause, _ANY_SLIP)


def _with_example(cause: str, case: Case, judgment: Judgment, answer: Execution | None) -> Advice:
    facts = []
    if case.expected is not None:
        facts.append(f"expects {brief(case.expected)}")
    if answer:
        facts.append(f"got {brief(answer.output)}")
    if judgment.reason:
        facts.append(f"was graded {brief(judgment.reason)}")
    remedy = _ANY_SLIP
    if answer and answer.malformed:
        remedy = "The answer is not JSON: mend that, or remove `system.output: json`."
    details = []
    if facts:
        details.append(Item(f" {', '.join(facts)}", case.id, "For example, "))
    return Advice(cause, remedy, details=details)
