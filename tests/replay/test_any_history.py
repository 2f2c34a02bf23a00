"""Whatever is edited, cut short or cancelled, a head's own replies are one earlier head's or all new."""

import random

import pytest

from oloproof_action import pipeline
from oloproof_action.host import Host
from oloproof_action.records import RunState
from support.project import NO_REGRESSION
from support.replaying import KINDS, draws, reword, set_up

pytestmark = pytest.mark.heavy

CASES = 3
FLOOR = {"id": "floor", "metric": "label", "min": 0.1}


class History:
    """A pull request's pushes. A head is known by its prompts, and a reply by its number."""

    def __init__(self, project, model, kind):
        self._project, self._model, self._kind = project, model, kind
        self._cancel_after = None
        self._pushes = 0
        self.seen = []  # the prompts and the replies of each head that finished
        self._configure({})
        project.commit()
        self.of_base = draws(project.run())

    def push(self, prompts, budget=None, cancel_after=None):
        """Return the number of the reply behind each case, or None if the run did not finish."""
        self._configure(prompts, budget)
        self._cancel_after = cancel_after
        host = Host(self._project.environ, log=lambda line: None, progress=self._progress)
        result = pipeline.evaluate(self._project.request(), host)
        assert result.run_state in (RunState.COMPLETE, RunState.PARTIAL, RunState.CANCELLED), result.problem
        return draws(result) if result.run_state is RunState.COMPLETE else None

    def _configure(self, prompts, budget=None):
        set_up(self._project, self._model, self._kind, CASES, budget=budget, concurrency={"system": 2})
        self._project.policy(NO_REGRESSION, FLOOR)  # too few cases to pass, so none is tried live
        self._project.write("notes.txt", str(self._pushes))
        self._pushes += 1
        reword(self._project, prompts)

    def _progress(self, side, done, total):
        if side == "head" and done == self._cancel_after:
            raise KeyboardInterrupt


def edited(prompts, rng):
    """Return the prompts with one case reworded or taken back to the base's, or as they are."""
    prompts = dict(prompts)
    case, wording = str(rng.randrange(CASES)), rng.choice(["A", "B", None])
    if rng.random() < 0.5:
        return prompts
    if wording:
        return prompts | {case: wording}
    prompts.pop(case, None)
    return prompts


@pytest.mark.parametrize("kind", KINDS)
def test_a_heads_own_replies_all_come_from_one_earlier_head_or_are_all_new(project, model, kind):
    rng = random.Random(f"{kind} 1")
    history = History(project, model, kind)
    prompts, previous = {"0": "A", "1": "A"}, None
    for _ in range(9):
        mishap = rng.choice([{}, {}, {}, {"budget": {"calls": 1}}, {"cancel_after": rng.randint(1, 2)}])
        replies = history.push(prompts, **mishap)
        if replies:
            untouched = [n for n in range(CASES) if str(n) not in prompts]
            assert [replies[n] for n in untouched] == [history.of_base[n] for n in untouched]
            own = set(replies) - set(history.of_base)
            for earlier_prompts, earlier_replies in history.seen:
                if not own.isdisjoint(earlier_replies):
                    assert (prompts, replies) == (earlier_prompts, earlier_replies)
            if previous and previous[0] == prompts:
                assert replies == previous[1], "an edit that altered no request was a new draw"
            previous = prompts, replies
            history.seen.append(previous)
        elif previous and previous[0] != prompts:
            previous = None
        prompts = edited(prompts, rng)
    assert len(history.seen) > 2
