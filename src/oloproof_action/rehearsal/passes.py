"""A rehearsal's calls: two passes of the unchanged system, and one with answers that are wrong."""

import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from oloproof_action.base.values import Json, as_text
from oloproof_action.errors import CannotRun
from oloproof_action.gather.draws import first_draw
from oloproof_action.gather.endings import problem_in
from oloproof_action.gather.preparation import Prepared
from oloproof_action.gather.source import SystemSource
from oloproof_action.measure.combine import with_combined
from oloproof_action.measure.measurer import Measurer
from oloproof_action.providers.prices import cost_of
from oloproof_action.records import Case, Evidence, Execution, Measurements
from oloproof_action.replay.swapping import swap_replies, usage_of_runs
from oloproof_action.resources import Resources
from oloproof_action.store.store import Store

PASSES = 2

_UNRELATED = "This text was planted by a rehearsal."


class Passes(Struct, frozen=True):
    evidence: Evidence  # of the head alone
    seconds: float | None  # that one pass takes; None if it is not known
    usd: float | None  # likewise


def run_unchanged(prepared: Prepared, resources: Resources) -> Passes:
    """Return the first repeats of the working tree, which the store keeps for later runs."""
    config = prepared.suite.config
    repeats = max(PASSES, config.replicates)
    started = time.monotonic()
    evidence = _collected(prepared, resources, repeats)
    elapsed = time.monotonic() - started
    if problem := problem_in(evidence):
        raise CannotRun(problem.message, problem.detail)
    executions = evidence.measurements.executions
    seconds = None
    if not any(each.reused for each in executions):
        seconds = elapsed / repeats
    elif latencies := [each.latency_ms for each in executions if each.latency_ms]:
        seconds = sum(latencies) / 1000 / config.concurrency.system / repeats
    return Passes(evidence, seconds, _usd_of(evidence, prepared, resources))


def with_other_cases_answers(prepared: Prepared, resources: Resources, real: Measurements) -> Measurements:
    """Return the judgments of a head whose cases get one another's answers, and of its base's pairs."""
    suite = prepared.suite
    answered = [each for each in real.executions if each.repeat == 0 and not each.failure]
    outputs = _swapped(answered, real.cases)
    planted = [replace(each, output=outputs[each.case_id]) for each in answered]
    of_base = [replace(each, side="base") for each in answered]
    graded = [replace(each, side="base") for each in real.judgments if each.repeat == 0]
    with (
        _scratch_store(resources) as scratch,
        Measurer(suite, scratch, prepared.policies.deciding) as measurer,
    ):
        judgments = measurer.measure(planted)
        judgments += measurer.compare([*of_base, *planted], [*graded, *judgments])
    return with_combined(replace(real, judgments=judgments), suite.combined)


def with_other_requests_replies(prepared: Prepared, resources: Resources) -> Measurements:
    """Return the judgments of a run of the tool in which its requests get one another's replies.

    Raise CannotRun if the tool then gives no results.
    """
    with _scratch_store(resources) as scratch:
        swap_replies(
            resources.store, scratch.store, prepared.suite.path, prepared.systems["head"].fingerprint
        )
        return _collected(prepared, scratch, 1).measurements


def _collected(prepared: Prepared, resources: Resources, repeats: int) -> Evidence:
    with closing(SystemSource(prepared, resources)) as source:
        source.collect(first_draw(source.evidence(), repeats))
        return source.evidence()


@contextmanager
def _scratch_store(resources: Resources) -> Iterator[Resources]:
    """Yield the resources with an empty store that ends with the block, so that nothing planted is kept."""
    with tempfile.TemporaryDirectory(prefix="oloproof-") as folder, closing(Store(Path(folder), 1)) as store:
        yield replace(resources, store=store)


def _swapped(answered: Sequence[Execution], cases: Sequence[Case]) -> dict[str, Json]:
    """Return for each case the answer of another, with another expectation as far as there are any."""
    expected = {case.id: case.expected for case in cases}
    kinds = {}
    for each in answered:
        kind = expected[each.case_id] or each.output
        kinds[each.case_id] = as_text(kind)
    in_order = sorted(answered, key=lambda each: kinds[each.case_id])
    shift = max(Counter(kinds.values()).values(), default=0)  # which takes a case past all of its own kind
    if shift == len(in_order):
        return dict.fromkeys(kinds, _UNRELATED)
    # Real answers only change places, so that a check of their form finds no more than it did.
    outputs = {}
    for position, execution in enumerate(in_order):
        other = in_order[(position + shift) % len(in_order)]
        outputs[execution.case_id] = other.output
    return outputs


def _usd_of(evidence: Evidence, prepared: Prepared, resources: Resources) -> float | None:
    """Return the price of one pass, with its judges."""
    spending = evidence.spending
    of_answers = sum(each.cost_usd or 0 for each in evidence.measurements.executions)
    of_judges = (spending.judge_usd or 0) + (spending.judge_usd_saved or 0)
    suite = prepared.suite
    if suite.config.system.results and evidence.requests:  # its file may leave its graders out, or all costs
        runs = usage_of_runs(resources.store, suite.path, prepared.systems["head"].fingerprint)
        costs = []
        for run in runs:
            costs += [cost_of(usage, suite.config.pricing) or 0 for usage in run]
        if any(costs):
            return sum(costs) / len(runs)
    return (of_answers + of_judges) / evidence.measurements.repeats or None
