"""A rehearsal in words: an answer to each of its three questions."""

import json
import math
from collections.abc import Iterator

from oloproof_action.base.text import count, some
from oloproof_action.gather.live_try import size_of_try
from oloproof_action.records.holdout import is_hidden
from oloproof_action.rehearsal.rehearsing import Margins, Rehearsal, Unproven, blocks_too_often
from oloproof_action.suite.policy import Rule

_UNPROVEN = {
    Unproven.NO_MODEL_ASKED: (
        "Not shown: no model was asked. If a stand-in or a cache answered, select the real model under "
        "`system.env`. If the model has an address of its own, list that under `system.replay`."
    ),
    Unproven.NO_REPLAY: "Not shown: a tool's requests get other replies only with `system.replay: true`.",
    Unproven.TOOL_BROKE: "Not shown: when requests got one another's replies, the run gave no results.",
    Unproven.NO_RULE_NOTICED: (
        "No: no rule noticed. A broken system would pass too. Grade what an answer says, "
        "not only its form, and give that score a rule."
    ),
}


def answers(rehearsal: Rehearsal) -> dict[str, list[str]]:
    """Return the sentences under each question."""
    return {
        "Can the gate fail?": list(_can_it_fail(rehearsal)),
        "How noisy is it?": list(_noise(rehearsal)),
        "What will it cost?": [*_cost(rehearsal), *_harmless_edits(rehearsal), *_lines_to_change(rehearsal)],
    }


def _can_it_fail(rehearsal: Rehearsal) -> Iterator[str]:
    planted = rehearsal.planted
    how = "cases got one another's answers"
    if rehearsal.config.system.results:
        how = "requests got one another's replies"
    if rehearsal.unproven:
        yield f"{_UNPROVEN[rehearsal.unproven]} {rehearsal.breakdown}".strip()
    else:
        rules = [f"{rule.id} {rule.decision}" for rule in rehearsal.noticed_by]
        yield f"Yes. When {how}, it blocked: {', '.join(rules)}."
    requests = rehearsal.passes.evidence.requests
    if requests and requests.tunnelled:
        yield f"It reached only {some(requests.tunnelled, 5)}."
    elif requests and not requests.any_seen and not rehearsal.unproven:
        yield "No request to a model was seen. If the system should ask one, check that no stand-in answered."
    ruled = {rule.metric for rule in rehearsal.policy.rules}
    for name, metric in planted.metrics.items() if planted else ():
        if metric.base and None not in (metric.base.estimate, metric.head.estimate):
            rule = "" if name in ruled else ", and has no rule"
            yield f"{name} went from {metric.base.estimate:.2f} to {metric.head.estimate:.2f}{rule}."
    if not rehearsal.policy.block_on:
        yield "With `block_on: []` nothing really blocks. These answers are for when you remove it."


def _noise(rehearsal: Rehearsal) -> Iterator[str]:
    cases = rehearsal.passes.evidence.measurements.cases
    shown = [case.id for case in cases if case.id in rehearsal.flaky and not is_hidden(case)]
    if rehearsal.flaky:
        names = f": {some(shown, 20)}" if shown else ""
        share = f"{len(rehearsal.flaky):,} of {count(len(cases), 'case')}"
        yield f"{share} scored differently in two runs{names}."
    else:
        yield f"None of {count(len(cases), 'case')} scored differently in two runs."
    for rule in rehearsal.untrusted:
        yield f"{rule.id} will need a review every time. {rule.explanation} {rule.remedy}".strip()
    if not rehearsal.untrusted:
        for criterion in rehearsal.passes.evidence.measurements.criteria:
            if criterion.judge and criterion.validation is None:
                yield f"The judge of {criterion.name} is not yet validated."


def _cost(rehearsal: Rehearsal) -> Iterator[str]:
    evidence, system = rehearsal.passes.evidence, rehearsal.config.system
    cases = len(evidence.measurements.cases)
    both_sides = rehearsal.margins[0].forecast.passes
    # A push to main has stored the base's first repeats.
    passes = both_sides - min(both_sides / 2, evidence.measurements.repeats)
    if evidence.requests and evidence.requests.any_seen:
        yield f"A refactor: {_price(rehearsal, size_of_try(cases) / cases)}. The rest is replayed."
    else:
        why = "" if system.replay else " With `system.replay: true` it would cost far less."
        yield f"A refactor: {_price(rehearsal, passes)}.{why}"
    yield f"A prompt edit: {_price(rehearsal, passes)}, once main's answers are stored."


def _price(rehearsal: Rehearsal, passes: float) -> str:
    """Return what so many passes over the cases take."""
    of_one = rehearsal.passes
    calls = math.ceil(passes * len(of_one.evidence.measurements.cases))
    parts = [f"about {count(calls, 'call')}"]
    if of_one.seconds is not None:
        minutes = round(passes * of_one.seconds / 60)
        parts.append(count(minutes, "minute") if minutes else "under a minute")
    if of_one.usd is None:
        return f"{', '.join(parts)}, dollars unknown"
    dollars = passes * of_one.usd
    return ", ".join([*parts, f"${dollars:,.2f}" if dollars >= 0.005 else "under $0.01"])


def _harmless_edits(rehearsal: Rehearsal) -> Iterator[str]:
    own, *wider = rehearsal.margins
    sentence = f"A harmless edit would be blocked {own.forecast.blocked:.0%} of the time{_at(own)}"
    for margins in wider[:1]:
        sentence += f", and {margins.forecast.blocked:.0%}{_at(margins)}"
    yield f"{sentence}."


def _at(margins: Margins) -> str:
    values = sorted(set(margins.by_rule.values()))
    return f" at a margin of {' or '.join(f'{value:g}' for value in values)}" if values else ""


def _lines_to_change(rehearsal: Rehearsal) -> Iterator[str]:
    stuck = {verdict.id: verdict for verdict in rehearsal.stuck}
    rules = {rule.id: rule for rule in rehearsal.policy.rules}
    for rule_id, share in rehearsal.margins[0].forecast.blocked_by.items():
        if not blocks_too_often(share) and rule_id not in stuck:
            continue
        trouble = "cannot pass" if rule_id in stuck else f"would block {share:.0%} of harmless edits"
        if line := _better_line(rehearsal, rules.get(rule_id)):
            yield f"{rule_id} {trouble}. In release.yaml, write:\n- {line}"
        elif rule_id in stuck:
            yield f"{rule_id} {trouble}. {stuck[rule_id].explanation} {stuck[rule_id].remedy}".strip()
        else:
            yield f"{rule_id} {trouble}. Ease it in release.yaml, steady the flaky cases, or add cases."


def _better_line(rehearsal: Rehearsal, rule: Rule | None) -> str:
    """Return the rule at the tightest margin that blocks few harmless edits, if there is one."""
    for margins in rehearsal.margins[1:]:
        if (
            rule
            and rule.id in margins.by_rule
            and not blocks_too_often(margins.forecast.blocked_by.get(rule.id, 0))
        ):
            keys = rule.model_dump(mode="json", exclude_unset=True) | {"margin": margins.by_rule[rule.id]}
            return "{" + ", ".join(f"{key}: {json.dumps(value)}" for key, value in keys.items()) + "}"
    return ""
