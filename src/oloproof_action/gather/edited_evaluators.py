"""Finds which verdicts an edit to the grading moves, since both sides are graded as the head has it.

For an edited evaluator or rubric, which needs a review anyway, the earlier verdicts come from the store or
from evaluators that cost nothing. For any other file that a grader reads, the base's copy is run.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from msgspec.structs import replace

from oloproof_action.base.text import legible, some
from oloproof_action.change.change import Change
from oloproof_action.change.weakenings import added_cases
from oloproof_action.errors import CannotRun, ConfigError
from oloproof_action.explain.caveats import about_edited_evaluator
from oloproof_action.infer.exact import chance_of_imbalance
from oloproof_action.measure.measurer import Measurer
from oloproof_action.records import Caveat, Criterion, Execution, Judgment, pooled
from oloproof_action.resources import Resources
from oloproof_action.suite.case_files import paths_of_files
from oloproof_action.suite.evaluators import EvaluatorSpec, JudgeSpec
from oloproof_action.suite.paths import files_read
from oloproof_action.suite.policy import Policy
from oloproof_action.suite.suite import Layout, load_suite

_FIRST_REPEAT = range(1)
_FURTHER_DRAWS = range(-6, 0)  # numbers that no repeat has
_BEYOND_CHANCE = 0.01


class EarlierGraders:
    """The base's copy of each python evaluator that reads an edited file outside the suite.

    Such a file may be the system's own, so an edit to it needs a review only if it makes a grader kinder.
    """

    def __init__(
        self, change: Change, policy: Policy, measurer: Measurer, resources: Resources, stack: ExitStack
    ) -> None:
        self.weakenings: set[str] = set()
        self._head = change.head
        self._policy = policy
        self._of_head = measurer
        self._resources = resources
        self._stack = stack
        self._copies: dict[str, Measurer] = {}  # by criterion
        self._graders: list[EvaluatorSpec] = []
        if change.base and change.base.layout:
            self._base = change.base.layout
            kept = [spec for spec in self._base.config.evaluators if spec in self._head.config.evaluators]
            self._graders = [spec for spec in kept if spec.code_files()]
            self._added_cases = set(added_cases(change))

    def check(self, executions: Sequence[Execution], judgments: Sequence[Judgment]) -> None:
        """Grade the answers again, and note each criterion under which the head's copy was kinder."""
        for spec in list(self._graders):
            edited = self._edited_files(spec)
            if not edited:
                continue
            edit = legible(f"grading file {some(edited)} edited")
            try:
                if not self._is_more_lenient(spec, executions, judgments):
                    continue
                self.weakenings.add(f"{edit}, which makes {spec.criterion} more lenient")
            except CannotRun:
                self.weakenings.add(f"{edit}, and the base's copy does not run")
            self._graders.remove(spec)

    def _is_more_lenient(
        self, spec: EvaluatorSpec, executions: Sequence[Execution], judgments: Sequence[Judgment]
    ) -> bool:
        """Return whether the head's copy is kinder to one answer every time, or to too many for chance.

        A grader may ask a model, and then the two copies differ on some answers whatever the edit.
        """
        answers = [each for each in executions if each.case_id not in self._added_cases]
        of_base = self._copy_of(spec)
        now = {(each.criterion, each.side, each.case_id, each.repeat): each for each in judgments}
        kinder = set()
        harsher = set()
        for answer, old in zip(answers, of_base.measure(answers), strict=True):
            new = now[old.criterion, old.side, old.case_id, old.repeat]
            if self._is_kinder(new, old):
                if _is_steady(of_base, spec, answer, old) and _is_steady(self._of_head, spec, answer, new):
                    return True
                kinder.add(answer.case_id)
            elif self._is_kinder(old, new):
                harsher.add(answer.case_id)
        only_kinder = len(kinder - harsher)
        only_harsher = len(harsher - kinder)
        return chance_of_imbalance(only_kinder, only_harsher) <= _BEYOND_CHANCE

    def _edited_files(self, spec: EvaluatorSpec) -> list[str]:
        """Return the edited files that a grader imports, names or opens, less those that a review covers."""
        base, head = self._base, self._head
        paths = {*base.unlisted_helpers, *base.unlisted_data, *head.unlisted_data}
        paths |= self._of_head.paths_read(spec)
        before = files_read(paths, base.tree.files())
        after = files_read(paths, head.tree.files())
        edited = {path for path, _ in before.items() ^ after.items()}
        grading_files = {*base.grading_files, *head.grading_files}
        case_files = paths_of_files(head.cases)
        return sorted(edited.difference(grading_files, head.own_files, case_files))

    def _copy_of(self, spec: EvaluatorSpec) -> Measurer:
        if spec.criterion not in self._copies:
            base = self._base
            alone = spec.model_copy(update={"requires": []})
            config = base.config.model_copy(update={"evaluators": [alone]})
            suite = replace(self._head, tree=base.tree, path=base.path, config=config)
            measurer = Measurer(suite, self._resources, self._policy)
            self._copies[spec.criterion] = self._stack.enter_context(measurer)
        return self._copies[spec.criterion]

    def _is_kinder(self, new: Judgment, old: Judgment) -> bool:
        if new.failure or not old.applies:
            return False
        if new.score is None or old.score is None:  # a case is now left out, or could not be graded before
            return True
        if self._policy.lower_is_better(new.criterion):
            return new.score < old.score
        return new.score > old.score


def _is_steady(measurer: Measurer, spec: EvaluatorSpec, answer: Execution, first: Judgment) -> bool:
    return all(measurer.score_again(spec, answer, draw) == first.score for draw in _FURTHER_DRAWS)


def moved_verdicts(
    change: Change, executions: Sequence[Execution], judgments: Sequence[Judgment], resources: Resources
) -> Iterator[str]:
    """Yield a notice for each edited evaluator, about the base's first answers."""
    edited = _edited(change)
    answers = [each for each in pooled(executions, _FIRST_REPEAT) if each.side == "base"]
    if not edited or not answers:
        return
    before = _graded_as_on_the_base(change, answers, resources)
    now = [each for each in pooled(judgments, _FIRST_REPEAT) if each.side == "base"]
    for criterion in change.head.criteria:
        if criterion.name in edited and not criterion.pairwise:  # which grades no answer of the base alone
            old = _scores(before, criterion)
            new = _scores(now, criterion)
            yield Caveat(about_edited_evaluator(criterion, old, new, change.head.cases))


def _edited(change: Change) -> set[str]:
    """Return the criteria that both sides have, but grade in different ways."""
    base = change.base.layout if change.base else None
    if base is None:
        return set()
    before = _definitions(base)
    now = _definitions(change.head)
    on_both_sides = before.keys() & now.keys()
    return {name for name in on_both_sides if before[name] != now[name]}


def _definitions(layout: Layout) -> dict[str, object]:
    """Return each criterion's evaluator, with the content of its code and rubric."""
    definitions: dict[str, object] = {}
    for spec in layout.config.evaluators:
        files = spec.code_files()
        if isinstance(spec, JudgeSpec) and spec.rubric_file:
            files = [*files, spec.rubric_file]
        contents = [layout.tree.read(layout.locate(name)) for name in files]
        definitions[spec.criterion] = (spec, contents)
    return definitions


def _graded_as_on_the_base(
    change: Change, answers: Sequence[Execution], resources: Resources
) -> list[Judgment]:
    """Grade the answers of the cases that the change leaves alone, with the base's evaluators."""
    assert change.base and change.base.path
    try:
        suite = load_suite(change.base.tree, change.base.path)
        asked = {case.id: (case.input, case.expected) for case in change.head.cases}
        same = set()
        for case in suite.cases:
            if asked.get(case.id) == (case.input, case.expected):
                same.add(case.id)
        with Measurer(suite, resources, suite.policy).without_calls() as measurer:
            return measurer.measure([each for each in answers if each.case_id in same])
    except (ConfigError, CannotRun):  # the edit may be what repairs the base's evaluator
        return []


def _scores(judgments: Sequence[Judgment], criterion: Criterion) -> dict[str, float]:
    own = (each for each in judgments if each.criterion == criterion.name)
    return {each.case_id: each.score for each in own if each.score is not None}
