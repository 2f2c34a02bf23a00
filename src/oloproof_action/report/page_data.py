"""The cases as the HTML report's script reads them. It sets every string as text, never as markup."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from oloproof_action.base.alignment import Stretch, by_word
from oloproof_action.base.text import printable
from oloproof_action.base.values import Json, as_text
from oloproof_action.providers.conversation import read_conversation
from oloproof_action.records import Move, Result, Side
from oloproof_action.report import case_pairs, diffs
from oloproof_action.report.blocks import clip
from oloproof_action.report.case_pairs import CaseGrade, CaseView, Repeat
from oloproof_action.report.changes import State, case_changes, union
from oloproof_action.report.first_screen import cases_in_trouble
from oloproof_action.report.holdout import count_stand_ins, named

_MOST_CHARACTERS = 20_000  # of an input or a reason
_MOST_IN_AN_ANSWER = 200_000
_MOST_PIECES = 500  # of an answer that is longer than that
_PREVIEW = 90


@dataclass(frozen=True)
class Label:
    """A badge on a case, which is also a filter and a line of the legend."""

    meaning: str
    tone: str = ""  # a class of style.css
    by_criterion: bool = True  # choosing a criterion narrows this filter to it
    implied_by: Sequence[str] = ()  # beside one of these it is a filter, but gets no badge


_BLOCKS, _ADVISORY = "a criterion that can block", "an advisory criterion, which never blocks"
_LEGEND: dict[str, Label] = {
    "critical": Label("No better average can make up for this case.", by_criterion=False),
    Move.BROKE: Label(f"Its repeats show that it is worse on the head, under {_BLOCKS}.", "bad"),
    Move.CRASHES: Label("The head's own errors keep it from answering.", "bad"),
    Move.UNCHECKED: Label("Worse on the head, and the run could not tell whether by chance.", "doubtful"),
    Move.WORSE: Label(f"Worse on the head under {_BLOCKS}, but not shown to have broken."),
    State.MISSING: Label(f"Could not be measured under {_BLOCKS}.", "doubtful", implied_by=[Move.CRASHES]),
    Move.FIXED: Label(f"Its repeats show that it is better on the head, under {_BLOCKS}.", "good"),
    Move.BETTER: Label(f"Better on the head under {_BLOCKS}, which may be chance."),
    State.FAILING: Label(
        f"Fails on the head under {_BLOCKS}, whatever the base did.", implied_by=[Move.BROKE]
    ),
    State.FLAKY: Label("The repeats of one side disagree.", "doubtful"),
    "advisory: worse": Label(f"Worse on the head under {_ADVISORY}."),
    "advisory: missing": Label(f"Could not be measured under {_ADVISORY}."),
    "advisory: better": Label(f"Better on the head under {_ADVISORY}."),
    "advisory: failing": Label(f"Fails on the head under {_ADVISORY}.", implied_by=["advisory: worse"]),
    "answer differs": Label(
        "The two sides gave different answers.", by_criterion=False, implied_by=[*Move, State.MISSING]
    ),
    "added": Label("This change adds the case.", by_criterion=False),
    "dev": Label("Shown, but not counted in any interval.", by_criterion=False),
    "holdout": Label("Kept back from tuning.", by_criterion=False),
}


def page_data(result: Result) -> Json:
    """Returns the legend and a row for each case, most urgent first."""
    changes = case_changes(result)
    everyone = [case.id for case in result.evidence.measurements.cases]
    advisory = union(metric.regressed for metric in changes.advisory)
    urgent = [
        cases_in_trouble(result, changes),
        changes.worse,
        changes.missing,
        changes.failing,
        advisory,
        changes.moves,
    ]
    ids = named(union([*urgent, everyone])) if result.metrics else []
    views = case_pairs.views(result, ids)
    added = set(result.evidence.suite_changes.added_cases)
    rows = []
    for id in ids:
        labels = _labels(views[id], id in added)
        rows.append(_row(views[id], [key for key in _LEGEND if key in labels], result))
    return {
        "legend": {key: asdict(label) for key, label in _LEGEND.items()},
        "holdout": count_stand_ins(everyone),
        "cases": rows,
    }


def _labels(view: CaseView, is_added: bool) -> set[str]:
    labels = set(union(grade.labels for grade in view.grades))
    if len({repeat.text() for repeat in view.shown.values()}) > 1:
        labels.add("answer differs")
    if view.case.critical:
        labels.add("critical")
    if view.case.split:
        labels.add(view.case.split)
    if is_added:
        labels.add("added")
    return labels


def _row(view: CaseView, labels: Sequence[str], result: Result) -> Json:
    return {
        "id": plain(view.case.id),
        "labels": labels,
        "slices": [plain(name) for name in case_pairs.slices(view.case, result)],
        "preview": _preview(view),
        "facts": [fact for label, value in case_pairs.facts(view).items() for fact in _facts(label, value)],
        "criteria": [_criterion(view, grade) for grade in view.grades],
        "graded": _graded_fields(view),
        "request": _request(view, result),
        "repeats": [_repeat(view, repeat, result.evidence.created_at) for repeat in view.repeats],
    }


def _preview(view: CaseView) -> str:
    """The start of the input, or of its last turn, and the leading criterion's verdicts."""
    parts = []
    conversation = read_conversation(view.case.input)
    if conversation:
        parts.append(conversation.turns[-1].text)
    elif view.case.input is not None:
        parts.append(as_text(view.case.input))
    for grade in view.notable[:1]:
        parts += [f"{grade.criterion.name}: {grade.verdicts}", view.reason(grade)]
    return plain(" · ".join(diffs.opening(part, _PREVIEW) for part in parts if part))


def _facts(label: str, value: Json) -> list[Json]:
    conversation = read_conversation(value)
    if conversation is None:
        return [{"label": label, "text": plain(diffs.laid_out(value))}]
    turns = [[plain(turn.speaker), plain(turn.text)] for turn in conversation.turns]
    rest = _facts("With", conversation.rest) if conversation.rest else []
    return [{"label": label, "turns": turns}, *rest]


def _criterion(view: CaseView, grade: CaseGrade) -> Json:
    verdicts = f"{grade.verdicts} (lower is better)" if grade.lower_is_better else grade.verdicts
    return {
        "name": plain(grade.criterion.name),
        "verdicts": plain(verdicts),
        "labels": grade.labels,
        "reason": plain(view.reason(grade)) if grade.outcomes else "",
    }


def _graded_fields(view: CaseView) -> list[Json]:
    """The fields that the notable criteria read, where those are less than the whole answer."""
    if not all(repeat.answered for repeat in view.shown.values()):
        return []
    return [
        {"field": plain(field), "sides": [_answer(view, repeat, field) for repeat in view.shown.values()]}
        for field in view.graded_fields
        if field
    ]


def _request(view: CaseView, result: Result) -> Json:
    """The first request to the model that differs, where replay saw one."""
    requests = result.evidence.requests
    seen = requests.cases.get(view.case.id) if requests else None
    if seen is None or seen.difference is None:
        return None
    stretches = by_word(seen.difference.base, seen.difference.head)
    return {
        "place": plain(f"request {seen.difference.number}, {seen.difference.place}"),
        "sides": [_within_limits(_pieces(stretches, side)) for side in case_pairs.SIDES],
    }


def _repeat(view: CaseView, repeat: Repeat, now: float) -> Json:
    verdicts = []
    for grade in view.grades:
        criterion = grade.criterion
        if criterion.name in repeat.judgments:
            verdict = case_pairs.tally(criterion, [repeat.judgments[criterion.name]])
            texts = {"criterion": criterion.name, "verdict": verdict, "reason": repeat.reason(criterion)}
            verdicts.append(
                {key: plain(text) for key, text in texts.items()} | {"tone": _tone(grade, repeat)}
            )
    return {
        "side": repeat.side,
        "label": repeat.label,
        "shown": view.shown[repeat.side] is repeat,
        "answer": _answer(view, repeat, None),
        "verdicts": verdicts,
        "usage": ", ".join(repeat.usage(now)),
    }


def _tone(grade: CaseGrade, repeat: Repeat) -> str:
    """Return the class of style.css for one repeat's verdict. A graded score is neither good nor bad."""
    score = repeat.score(grade.criterion)
    if score is None:
        return "doubtful" if repeat.judgments[grade.criterion.name].failure else ""
    if not grade.criterion.pass_fail:
        return ""
    return "good" if bool(score) != grade.lower_is_better else "bad"


def _answer(view: CaseView, repeat: Repeat, field: str | None) -> list[str] | None:
    """An answer in pieces, by turns the same as the other side's shown answer and different from it."""
    if not repeat.answered:
        error = repeat.text()
        return None if error is None else [plain(error)]
    other = view.shown.get("head" if repeat.side == "base" else "base")
    if other is None or not other.answered:
        return _within_limits([diffs.laid_out(repeat.output(field))])
    outputs = {repeat.side: repeat.output(field), other.side: other.output(field)}
    stretches = by_word(*diffs.comparable(outputs["base"], outputs["head"]))
    return _within_limits(_pieces(stretches, repeat.side))


def _pieces(stretches: Sequence[Stretch], side: Side) -> list[str]:
    pieces = [""]
    for stretch in stretches:
        last_is_changed = len(pieces) % 2 == 0
        if stretch.changed != last_is_changed:
            pieces.append("")
        pieces[-1] += stretch.before if side == "base" else stretch.after
    return pieces


def _within_limits(pieces: list[str]) -> list[str]:
    """Shortens a very long answer in the middle of each piece, so that its changes stay."""
    if sum(map(len, pieces)) > _MOST_IN_AN_ANSWER:
        kept, rest = pieces[:_MOST_PIECES], "".join(pieces[_MOST_PIECES:])
        pieces = [clip(piece, _MOST_IN_AN_ANSWER // len(kept)) for piece in kept]
        if rest:
            pieces.append(f" … [{len(rest):,} more characters]")
    return [printable(piece) for piece in pieces]


def plain(text: str) -> str:
    """Users' text as the page shows it, and as its addresses spell an id or a slice."""
    return printable(clip(text, _MOST_CHARACTERS))
