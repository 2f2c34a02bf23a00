"""Says which verdicts an edit to an evaluator or its rubric moves, for whoever must review that edit.

Both sides are graded as the head has it, so the comparison cannot show this. The earlier verdicts come from
the store or from evaluators that cost nothing: no call is made for them.
"""

from collections.abc import Iterator, Sequence

from oloproof_action.change.change import Change
from oloproof_action.errors import CannotRun, ConfigError
from oloproof_action.explain.caveats import about_edited_evaluator
from oloproof_action.measure.measurer import Measurer
from oloproof_action.records import Caveat, Criterion, Execution, Judgment, pooled
from oloproof_action.resources import Resources
from oloproof_action.suite.evaluators import EvaluatorSpec, JudgeSpec
from oloproof_action.suite.suite import Layout, load_suite

_FIRST_REPEAT = range(1)


def moved_verdicts(
    change: Change, executions: Sequence[Execution], judgments: Sequence[Judgment], resources: Resources
) -> Iterator[str]:
    """Yields a notice for each edited evaluator, about the base's first answers."""
    edited = _edited(change)
    answers = [each for each in pooled(executions, _FIRST_REPEAT) if each.side == "base"]
    if not edited or not answers:
        return
    before = _graded_as_on_the_base(change, answers, resources)
    now = [each for each in pooled(judgments, _FIRST_REPEAT) if each.side == "base"]
    for criterion in change.head.criteria:
        if criterion.name in edited and not criterion.pairwise:  # which grades no answer of the base alone
            old, new = _scores(before, criterion), _scores(now, criterion)
            yield Caveat(about_edited_evaluator(criterion, old, new, change.head.cases))


def _edited(change: Change) -> set[str]:
    """The criteria that both sides have, but grade in different ways."""
    base = change.base.layout if change.base else None
    if base is None:
        return set()
    before = {spec.criterion: _definition(spec, base) for spec in base.config.evaluators}
    now = {spec.criterion: _definition(spec, change.head) for spec in change.head.config.evaluators}
    return {name for name in before.keys() & now.keys() if before[name] != now[name]}


def _definition(spec: EvaluatorSpec, layout: Layout) -> object:
    files = spec.code_files()
    if isinstance(spec, JudgeSpec) and spec.rubric_file:
        files = [*files, spec.rubric_file]
    return spec, [layout.tree.read(layout.locate(name)) for name in files]


def _graded_as_on_the_base(
    change: Change, answers: Sequence[Execution], resources: Resources
) -> list[Judgment]:
    """Grades the answers of the cases that the change leaves alone, with the base's evaluators."""
    assert change.base and change.base.path
    try:
        suite = load_suite(change.base.tree, change.base.path)
        asked = {case.id: (case.input, case.expected) for case in change.head.cases}
        same = {case.id for case in suite.cases if asked.get(case.id) == (case.input, case.expected)}
        with Measurer(suite, resources, suite.policy).without_calls() as measurer:
            return measurer.measure([each for each in answers if each.case_id in same])
    except (ConfigError, CannotRun):  # the edit may be what repairs the base's evaluator
        return []


def _scores(judgments: Sequence[Judgment], criterion: Criterion) -> dict[str, float]:
    own = (each for each in judgments if each.criterion == criterion.name)
    return {each.case_id: each.score for each in own if each.score is not None}
