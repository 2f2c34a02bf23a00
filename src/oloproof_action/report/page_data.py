"""The cases as the HTML report's script reads them. It sets every string as text, never as markup."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from oloproof_action.base.alignment import by_word
from oloproof_action.base.text import printable
from oloproof_action.base.values import Json, as_text
from oloproof_action.providers.conversation import read_conversation
from oloproof_action.records import Judgment, Move, Side
from oloproof_action.report import diffs
from oloproof_action.report.blocks import clip
from oloproof_action.report.case_view import CaseGrade, CaseView, Repeat, State
from oloproof_action.report.holdout import count_stand_ins, named
from oloproof_action.report.shown import ShownResult, union

_MOST_CHARACTERS = 20_000  # of an input or a reason
_MOST_IN_AN_ANSWER = 200_000
_MOST_PIECES = 500  # of an answer that is longer than that
_PREVIEW = 90


def _label(meaning: str, tone: str = "", by_criterion: bool = True, implied_by: Sequence[str] = ()) -> Json:
    """Return a badge on a case, which is also a filter and a line of the legend.

    `tone` is a class of style.css. With `by_criterion`, choosing a criterion narrows the filter. Beside a
    label that it is `implied_by`, it is a filter but gets no badge.
    """
    return {"meaning": meaning, "tone": tone, "by_criterion": by_criterion, "implied_by": implied_by}


_BLOCKS, _ADVISORY = "a criterion that can block", "an advisory criterion, which never blocks"
_LEGEND: dict[str, Json] = {
    "critical": _label("No better average can make up for this case.", by_criterion=False),
    Move.BROKE: _label(f"Its repeats show that it is worse on the head, under {_BLOCKS}.", "bad"),
    Move.CRASHES: _label("The head's own errors keep it from answering.", "bad"),
    Move.UNCHECKED: _label("Worse on the head, and the run could not tell whether by chance.", "doubtful"),
    Move.WORSE: _label(f"Worse on the head under {_BLOCKS}, but not shown to have broken."),
    State.MISSING: _label(f"Could not be measured under {_BLOCKS}.", "doubtful", implied_by=[Move.CRASHES]),
    Move.FIXED: _label(f"Its repeats show that it is better on the head, under {_BLOCKS}.", "good"),
    Move.BETTER: _label(f"Better on the head under {_BLOCKS}, which may be chance."),
    State.FAILING: _label(
        f"Fails on the head under {_BLOCKS}, whatever the base did.", implied_by=[Move.BROKE]
    ),
    State.FLAKY: _label("The repeats of one side disagree.", "doubtful"),
    "advisory: worse": _label(f"Worse on the head under {_ADVISORY}."),
    "advisory: missing": _label(f"Could not be measured under {_ADVISORY}."),
    "advisory: better": _label(f"Better on the head under {_ADVISORY}."),
    "advisory: failing": _label(f"Fails on the head under {_ADVISORY}.", implied_by=["advisory: worse"]),
    "answer differs": _label(
        "The two sides gave different answers.", by_criterion=False, implied_by=[*Move, State.MISSING]
    ),
    "added": _label("This change adds the case.", by_criterion=False),
    "dev": _label("Shown, but not counted in any interval.", by_criterion=False),
    "holdout": _label("Kept back from tuning.", by_criterion=False),
}


def page_data(result: ShownResult) -> Json:
    """Return the legend and a row for each case, most urgent first."""
    urgent = [result.in_trouble, result.worse, result.missing, result.failing, result.worse_on_advisory]
    ids = []
    if result.metrics:
        ids = named(union([*urgent, result.moves, result.cases]))
    added = set(result.evidence.suite_changes.added_cases)
    rows = [_row(result.view(id), id in added, result) for id in ids]
    return {"legend": _LEGEND, "holdout": count_stand_ins(result.cases), "cases": rows}


def plain(text: str) -> str:
    """Return users' text as the page shows it, and as the page's addresses spell an id or a slice."""
    return printable(clip(text, _MOST_CHARACTERS))


def _row(view: CaseView, is_added: bool, result: ShownResult) -> Json:
    facts = []
    for label, value in view.facts.items():
        facts += _facts(label, value)
    return {
        "id": plain(view.case.id),
        "labels": _labels(view, is_added),
        "slices": list(map(plain, view.slices(result.evidence.subject.slices))),
        "preview": _preview(view),
        "facts": facts,
        "criteria": [_criterion(view, grade) for grade in view.grades],
        "graded": _graded_fields(view),
        "request": _request(view, result),
        "repeats": list(_repeats(view, result.evidence.created_at)),
    }


def _labels(view: CaseView, is_added: bool) -> list[str]:
    labels = {view.case.split}
    for grade in view.grades:
        labels.update(grade.labels)
    if len({repeat.text() for repeat in view.shown.values()}) > 1:
        labels.add("answer differs")
    if view.case.critical:
        labels.add("critical")
    if is_added:
        labels.add("added")
    return [label for label in _LEGEND if label in labels]


def _preview(view: CaseView) -> str:
    """Return the start of the input, or of its last turn, and the leading criterion's verdicts."""
    parts = []
    if conversation := read_conversation(view.case.input):
        parts.append(conversation.turns[-1].text)
    elif view.case.input is not None:
        parts.append(as_text(view.case.input))
    for grade in view.notable[:1]:
        parts += [f"{grade.name}: {grade.verdicts}", view.reason(grade)]
    return plain(" · ".join(diffs.opening(part, _PREVIEW) for part in parts if part))


def _facts(label: str, value: Json) -> list[Json]:
    conversation = read_conversation(value)
    if conversation is None:
        return [{"label": label, "text": plain(diffs.laid_out(value))}]
    turns = [list(map(plain, turn)) for turn in conversation.turns]
    rest = _facts("With", conversation.rest) if conversation.rest else []
    return [{"label": label, "turns": turns}, *rest]


def _criterion(view: CaseView, grade: CaseGrade) -> Json:
    remark = " (lower is better)" if grade.lower_is_better else ""
    return {
        "name": plain(grade.name),
        "verdicts": plain(grade.verdicts + remark),
        "labels": grade.labels,
        "reason": plain(view.reason(grade)) if grade.outcomes else "",
    }


def _graded_fields(view: CaseView) -> list[Json]:
    """Return the fields that the notable criteria read, where those are less than the whole answer."""
    graded = []
    for field in view.graded_fields:
        if field and all(repeat.answered for repeat in view.shown.values()):
            answers = _answers(view.shown, field)
            graded.append({"field": plain(field), "sides": list(answers.values())})
    return graded


def _request(view: CaseView, result: ShownResult) -> Json:
    """Return the first request to the model that differs, where replay saw one."""
    requests = result.evidence.requests
    seen = requests and requests.cases.get(view.case.id)
    if not (seen and (difference := seen.difference)):
        return None
    place = f"request {difference.number}, {difference.place}"
    return {"place": plain(place), "sides": _marked(difference.base, difference.head)}


def _repeats(view: CaseView, now: float) -> Iterator[Json]:
    """Yield each repeat, with its answer marked against the other side's shown answer."""
    of_shown = _answers(view.shown)
    for repeat in view.repeats:
        is_shown = view.shown[repeat.side] is repeat
        answers = of_shown if is_shown else _answers(view.shown | {repeat.side: repeat})
        yield {
            "side": repeat.side,
            "label": repeat.label,
            "shown": is_shown,
            "answer": [plain(repeat.text())] if repeat.failure else answers.get(repeat.side),
            "verdicts": [_verdict(grade, judgment, repeat) for grade, judgment in view.judged(repeat)],
            "usage": ", ".join(repeat.usage(now)),
        }


def _verdict(grade: CaseGrade, judgment: Judgment, repeat: Repeat) -> Json:
    return {
        "criterion": plain(grade.name),
        "verdict": plain(grade.tally(judgment)),
        "reason": plain(repeat.reason(judgment)),
        "tone": _tone(grade, judgment),
    }


def _tone(grade: CaseGrade, judgment: Judgment) -> str:
    """Return the class of style.css for one verdict. A graded score is neither good nor bad."""
    if judgment.failure:
        return "doubtful"
    if judgment.score is None or not grade.criterion.pass_fail:
        return ""
    return "good" if bool(judgment.score) != grade.lower_is_better else "bad"


def _answers(pair: Mapping[Side, Repeat], field: str | None = None) -> dict[Side, list[str]]:
    """Return the answer of each side that gave one, in pieces that are by turns shared and its own."""
    outputs = {side: repeat.output(field) for side, repeat in pair.items() if repeat.answered}
    if len(outputs) < 2:
        return {side: _within_limits([diffs.laid_out(output)]) for side, output in outputs.items()}
    before, after = diffs.comparable(*outputs.values())
    return dict(zip(outputs, _marked(before, after), strict=True))


@lru_cache(maxsize=8)  # a case's equal repeats ask for the same two texts
def _marked(before: str, after: str) -> list[list[str]]:
    """Return each of two texts in pieces. The first piece, and every second one, is the same in both."""
    stretches = by_word(before, after)
    start = [""] if stretches[0].changed else []
    old = [stretch.before for stretch in stretches]
    new = [stretch.after for stretch in stretches]
    return [_within_limits(start + old), _within_limits(start + new)]


def _within_limits(pieces: list[str]) -> list[str]:
    """Shorten a very long answer in the middle of each piece, so that its changes stay."""
    if sum(map(len, pieces)) > _MOST_IN_AN_ANSWER:
        kept = pieces[:_MOST_PIECES]
        rest = "".join(pieces[_MOST_PIECES:])
        pieces = [clip(piece, _MOST_IN_AN_ANSWER // len(kept)) for piece in kept]
        if rest:
            pieces.append(f" … [{len(rest):,} more characters]")
    return list(map(printable, pieces))
