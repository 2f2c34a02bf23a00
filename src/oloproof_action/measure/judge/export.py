"""`judge export`: a blind sample of a comparison's outputs, for people to label."""

import random
from collections import Counter
from collections.abc import Mapping, Set
from itertools import chain

from msgspec import Struct

from oloproof_action.base.values import ABSENT, Json
from oloproof_action.measure.judge.judge import Judge
from oloproof_action.measure.judge.pairwise_judge import PairwiseJudge, swapped
from oloproof_action.records import Case, Execution, Judgment, Measurements, Range, paired
from oloproof_action.suite.evaluators import JudgeSpec
from oloproof_action.suite.formats.tables import write_table
from oloproof_action.suite.labels import Material, columns, labels_table, read_labels, rubric_name


class LabelSample(Struct, frozen=True):
    table: str  # the labels file, with the new rows after those that it had
    added: int
    suspects: int  # how many of the new rows were chosen as likely failures
    images: Mapping[str, bytes]  # those that the new rows name, by their path from the repository's root


def draw_sample(judge: Judge[Json], measured: Measurements, size: int, seed: int | None) -> LabelSample:
    """Add up to `size` rows to the labels file. Up to half are likely failures, since those are rare."""
    spec = judge.spec
    table = labels_table(judge.suite, spec)
    exported = {row.material for row in read_labels(table, spec, judge.rubric)}
    generator = random.Random(seed)
    if isinstance(judge, PairwiseJudge):
        drawn = _draw_pairs(_pairs(judge, measured), exported, size, generator)
        suspects = 0
    else:
        drawn, suspects = _draw(_pool(judge, measured, exported), size, generator)

    rows = [cells for _, cells in table.rows] if table else []
    for material in drawn:
        cells = dict(zip(spec.parts, material, strict=True))
        rows.append({"rubric": rubric_name(spec, judge.rubric), **cells})
    existing_columns = table.header if table else ()
    header = list(dict.fromkeys([*existing_columns, *columns(spec)]))
    lines = []
    for row in rows:
        lines.append([row.get(name) for name in header])
    text = write_table(header, lines)
    images = judge.images.known_in(chain.from_iterable(drawn))
    by_path = {judge.beside_labels(name): content for name, content in images.items()}
    return LabelSample(text, len(drawn), suspects, by_path)


def exportable_cases(judge: Judge[Json], measured: Measurements) -> dict[str, Case]:
    """Return the comparison's cases by id, less those that it, or the suite as it is now, holds out."""
    then_and_now = (*measured.cases, *judge.suite.cases)
    held_out = {case.id for case in then_and_now if case.split == "holdout"}
    return {case.id: case for case in measured.cases if case.id not in held_out}


def _pool(judge: Judge[Json], measured: Measurements, exported: Set[Material]) -> dict[Material, int]:
    """Return the material of each output not yet exported, with its number of signs of failure."""
    cases = exportable_cases(judge, measured)
    failing = _failing_scores(judge, measured)
    signs: Counter[tuple[Json, ...]] = Counter()
    for judgment in measured.judgments:
        if judgment.criterion in failing and judgment.score is not None:
            lowest, highest = failing[judgment.criterion]
            signs[_key(judgment)] += lowest <= judgment.score <= highest
    pool = {}
    for execution in _shown_to_judge(judge, measured):
        material = judge.material(cases[execution.case_id], judge.graded_part(execution.output))
        if material not in exported:
            pool[material] = signs[_key(execution)] + _lacks_the_expectation(material)
    return pool


def _shown_to_judge(judge: Judge[Json], measured: Measurements) -> list[Execution]:
    """Return the executions of exportable cases that have an answer for the judge."""
    cases = exportable_cases(judge, measured)
    required = [judgment for judgment in measured.judgments if judgment.criterion in judge.spec.requires]
    never_judged = {_key(judgment) for judgment in required if judgment.score == 0}
    shown = []
    for execution in measured.executions:
        if execution.case_id not in cases or execution.failure or _key(execution) in never_judged:
            continue
        if judge.graded_part(execution.output) is not ABSENT:
            shown.append(execution)
    return shown


def _pairs(judge: PairwiseJudge, measured: Measurements) -> set[Material]:
    """Return each pair of answers that differ, in alphabetical order, which keeps no trace of the sides."""
    cases = exportable_cases(judge, measured)
    pairs = set()
    for base, head in paired(_shown_to_judge(judge, measured)):
        case = cases[head.case_id]
        pair = judge.pair(case, judge.graded_part(base.output), judge.graded_part(head.output))
        if pair != swapped(pair):
            pairs.add(min(pair, swapped(pair)))
    return pairs


def _draw_pairs(
    pairs: Set[Material], exported: Set[Material], size: int, generator: random.Random
) -> list[Material]:
    """Return a sample of the pairs not yet exported either way round. A coin says which answer is A."""
    new = sorted(pair for pair in pairs - exported if swapped(pair) not in exported)
    drawn = generator.sample(new, min(size, len(new)))
    return [generator.choice([pair, swapped(pair)]) for pair in drawn]


def _key(record: Execution | Judgment) -> tuple[Json, ...]:
    return record.side, record.case_id, record.repeat


def _failing_scores(judge: Judge[Json], measured: Measurements) -> dict[str, Range]:
    """Return the worse half of the range of each criterion that owes nothing to the judge's model.

    Failures that the judge itself picked would all be ones that it catches.
    """
    independent: set[str] = set()
    for spec in judge.suite.config.evaluators:
        is_same_model = isinstance(spec, JudgeSpec) and spec.model == judge.spec.model
        if not is_same_model and independent.issuperset(spec.requires):
            independent.add(spec.criterion)
    halves = {}
    for criterion in measured.criteria:
        if criterion.name in independent and criterion.range and not criterion.pairwise:
            lowest, highest = criterion.range
            middle = (lowest + highest) / 2
            lower_is_better = judge.suite.policy.lower_is_better(criterion.name)
            halves[criterion.name] = (middle, highest) if lower_is_better else (lowest, middle)
    return halves


def _lacks_the_expectation(material: Material) -> bool:
    _, expected, output = material
    return expected.casefold() not in output.casefold()


def _draw(pool: Mapping[Material, int], size: int, generator: random.Random) -> tuple[list[Material], int]:
    """Return a sample in random order, and how many of it were taken for their signs of failure."""
    shuffled = generator.sample(sorted(pool), len(pool))
    if size >= len(pool):
        return shuffled, 0
    # A sign that every output shows tells nothing.
    fewest_signs = min(pool.values())
    suspects = [material for material in shuffled if pool[material] > fewest_signs]
    suspects.sort(key=pool.__getitem__, reverse=True)
    chosen = suspects[: size // 2]
    others = sorted(set(pool) - set(chosen))
    drawn = chosen + generator.sample(others, size - len(chosen))
    generator.shuffle(drawn)
    return drawn, len(chosen)
