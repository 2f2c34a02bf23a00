"""A rehearsal in words: an answer to each of its three questions."""

import math
from collections.abc import Iterator

from oloproof_action.base.text import count, some
from oloproof_action.gather.live_try import size_of_try
from oloproof_action.records.holdout import is_hidden
from oloproof_action.rehearsal.forecast import Forecast
from oloproof_action.rehearsal.passes import Passes
from oloproof_action.rehearsal.rehearsing import TOO_OFTEN, Rehearsal, ungraded
from oloproof_action.scaffold.policy import Score, as_measured, rule_text
from oloproof_action.scaffold.writer import quoted


def answers(rehearsal: Rehearsal) -> dict[str, list[str]]:
    """Return the sentences under each question."""
    return {
        "Can the gate fail?": [*_can_it_fail(rehearsal), *_rules_to_add(rehearsal)],
        "How noisy is it?": list(_noise(rehearsal)),
        "What will it cost?": [*_cost(rehearsal), *_lines_to_change(rehearsal)],
    }


def _can_it_fail(rehearsal: Rehearsal) -> Iterator[str]:
    planting = rehearsal.planting
    requests = rehearsal.passes.evidence.requests
    if planting.unproven:
        yield f"{planting.unproven} {planting.error}".strip()
    else:
        rules = ", ".join(f"{rule.id} {rule.decision}" for rule in planting.noticed_by)
        swap = "cases got one another's answers"
        if rehearsal.suite.config.system.results:
            swap = "requests got one another's replies"
        yield f"Yes. When {swap}, it blocked: {rules}."
    if requests and requests.tunnelled:
        yield f"It reached only {some(requests.tunnelled, 5)}."
    elif requests and not requests.any_seen and not planting.unproven:
        yield "No request to a model was seen. If the system should ask one, check that no stand-in answered."
    metrics = planting.result.metrics if planting.result else {}
    for name, metric in metrics.items():
        if metric.base and None not in (metric.base.estimate, metric.head.estimate):
            yield f"{name} went from {metric.base.estimate:.2f} to {metric.head.estimate:.2f}."
    if not rehearsal.suite.policy.block_on:
        yield "With `block_on: []` nothing really blocks. These answers are for when you remove it."


def _rules_to_add(rehearsal: Rehearsal) -> Iterator[str]:
    measured = rehearsal.passes.evidence.measurements
    ruled = rehearsal.suite.policy.ruled(measured.criteria)
    for criterion in measured.criteria:
        if criterion in ruled or criterion.parts or not criterion.range:
            continue
        declared = Score(criterion.name, criterion.range, bool(criterion.lower_is_better))
        score = as_measured(declared, measured)
        if not score.is_at_worst:
            yield f"{score.name} has no rule. To block a drop, add to release.yaml:\n- {rule_text(score)}"


def _noise(rehearsal: Rehearsal) -> Iterator[str]:
    measured = rehearsal.passes.evidence.measurements
    flaky = [case for case in measured.cases if case.id in rehearsal.flaky]
    shown = [case.id for case in flaky if not is_hidden(case)]
    names = f": {some(shown, 20)}" if shown else ""
    cases = count(len(measured.cases), "case")
    yield f"{len(rehearsal.flaky) or 'None'} of {cases} scored differently in two runs{names}."
    for name, (unscored, failure) in ungraded(measured).items():
        yield f"{count(unscored, 'answer')} got no score for {name} ({failure.summary})."
    for rule in rehearsal.untrusted:
        yield f"{rule.id} will need a review every time. {rule.explanation} {rule.remedy}".strip()
    for criterion in measured.criteria:
        if criterion.judge and criterion.validation is None and not rehearsal.untrusted:
            yield f"The judge of {criterion.name} is not yet validated."


def _cost(rehearsal: Rehearsal) -> Iterator[str]:
    evidence = rehearsal.passes.evidence
    own, *wider = rehearsal.forecasts
    cases = len(evidence.measurements.cases)
    # A push to main has stored the base's first repeats.
    passes = own.passes - min(own.passes / 2, evidence.measurements.repeats)
    of_an_edit = _price(rehearsal.passes, passes)
    if evidence.requests and evidence.requests.any_seen:
        of_a_try = _price(rehearsal.passes, size_of_try(cases) / cases)
        yield f"A refactor: {of_a_try}, once main's answers are stored. The rest is replayed."
    elif rehearsal.suite.config.system.replay:
        yield f"A refactor: {of_an_edit}."
    else:
        yield f"A refactor: {of_an_edit}. With `system.replay: true` it would cost far less."
    yield f"A prompt edit: {of_an_edit}, once main's answers are stored."
    if any(criterion.judge for criterion in evidence.measurements.criteria):
        yield "Each judge adds up to one call for each answer."
    how_often = f"about {own.blocked:.0%} of the time{_at(own)}"
    if wider:
        how_often += f", and {wider[0].blocked:.0%}{_at(wider[0])}"
    yield f"A harmless edit would be blocked {how_often}."
    yield "That is rough, since two runs show only some of the flaky cases."


def _price(of_one: Passes, passes: float) -> str:
    """Return what so many passes over the cases take."""
    calls = math.ceil(passes * len(of_one.evidence.measurements.cases))
    parts = [f"about {count(calls, 'call')}"]
    if of_one.seconds is not None:
        minutes = round(passes * of_one.seconds / 60)
        parts.append(count(minutes, "minute") if minutes else "under a minute")
    if of_one.usd is None:
        parts.append("dollars unknown")
    else:
        dollars = passes * of_one.usd
        parts.append(f"${dollars:,.2f}" if dollars >= 0.005 else "under $0.01")
    return ", ".join(parts)


def _at(forecast: Forecast) -> str:
    margins = sorted({rule.margin for rule in forecast.rules.values() if rule.margin})
    if not margins:
        return ""
    listed = " or ".join(f"{margin:g}" for margin in margins)
    return f" at a margin of {listed}"


def _lines_to_change(rehearsal: Rehearsal) -> Iterator[str]:
    own, *wider = rehearsal.forecasts
    without_scores = ungraded(rehearsal.passes.evidence.measurements)
    for rule_id, share in own.blocked_by.items():
        stuck = rehearsal.stuck.get(rule_id)
        rule = own.rules.get(rule_id)
        if share <= TOO_OFTEN and not stuck:
            continue
        trouble = "cannot pass" if stuck else f"would block {share:.0%} of harmless edits"
        easier = []
        for forecast in wider:
            if rule and forecast.blocked_by[rule_id] <= TOO_OFTEN:
                easier.append(forecast.rules[rule_id])
        if rule and rule.metric in without_scores:
            fix = "First mend what leaves answers without a score, and rehearse again."
        elif easier and easier[0] != rule:
            keys = easier[0].model_dump(mode="json", exclude_unset=True)
            line = ", ".join(f"{key}: {quoted(value)}" for key, value in keys.items())
            fix = f"In release.yaml, write:\n- {{{line}}}"
        elif stuck:
            fix = f"{stuck.explanation} {stuck.remedy}".strip()
        else:
            fix = "Ease it in release.yaml, steady the flaky cases, or add cases."
        yield f"{rule_id} {trouble}. {fix}"
