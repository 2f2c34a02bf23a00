"""Whatever is edited, cut short or cancelled, a head's own replies are one earlier head's or all new."""

import itertools
import json
import random
import threading
from contextlib import closing, suppress
from types import SimpleNamespace

import pytest

from oloproof_action import pipeline
from oloproof_action.host import Host
from oloproof_action.providers.budget import Budget
from oloproof_action.records import RunState
from oloproof_action.replay.exchanges import Forward, Replayed
from oloproof_action.replay.matching import Incoming
from oloproof_action.replay.replay import Replay
from oloproof_action.replay.traces import WHOLE_RUN, ReplayedSystem, Slot
from oloproof_action.resources import Resources
from oloproof_action.store.store import Store
from oloproof_action.suite.config import BudgetSpec
from oloproof_action.suite.system import SystemSpec
from support.project import NO_REGRESSION
from support.provider import chat
from support.replaying import KINDS, draws, reword, set_up

CASES = 3
FLOOR = {"id": "floor", "metric": "label", "min": 0.1}
UNKNOWN_CALL = -1


class CutShort(Exception):
    pass


class HistoryInMemory:
    """Pushes of a system that hands its requests to the relay without a process or a socket."""

    def __init__(self, store, kind):
        self._store, self._kind = store, kind
        system = {"callable": "app:answer", "replay": True} | KINDS[kind]
        spec = SystemSpec(**{key: value for key, value in system.items() if value})
        config = SimpleNamespace(system=spec, pricing=[], concurrency=SimpleNamespace(system=2))
        self._suite = SimpleNamespace(path="config", config=config, cases=[])
        self._pushes, self._replies = itertools.count(), itertools.count()
        self.seen = []
        self.of_base = self.push({})

    def push(self, prompts, budget=None, cancel_after=None):
        """Return the numbers of the replies behind each case, or None if the run did not finish."""
        spec = self._suite.config.system
        names = {"base": "main", "head": f"push {next(self._pushes)}"}
        systems = {side: ReplayedSystem(spec, name, {}) for side, name in names.items()}
        replay = Replay(systems, self._suite, self._resources(budget))
        replay.settle(lambda dry_run, _: self._run_dry(dry_run, prompts), self._resources())
        relays = replay.open_sides()
        with closing(relays["base"]), closing(relays["head"]), suppress(CutShort):
            self._call(relays["base"], {}, self._slots())
            return self._call(relays["head"], prompts, self._slots(), cancel_after)
        return None

    def _resources(self, budget=None):
        return Resources(
            host=Host({}),
            scratch=None,
            store=self._store,
            budget=Budget(BudgetSpec(**budget or {})),
            redact=lambda value: value,
            restore=lambda value: value,
            restore_doubtful=None,
            fresh=False,
            stopping=threading.Event(),
        )

    def _slots(self):
        return [Slot(WHOLE_RUN, 0)] if self._kind == "results" else [Slot(str(n), 0) for n in range(CASES)]

    def _run_dry(self, dry_run, prompts):
        if slots := [slot for slot in self._slots() if dry_run.was_called(slot)]:
            self._call(dry_run, prompts, slots, is_dry=True)
            dry_run.end_repeat()

    def _call(self, relay, prompts, slots, cancel_after=None, is_dry=False):
        replies = []
        for slot in slots:
            call_id, _ = relay.open_call(slot)
            known_as = UNKNOWN_CALL if self._kind in ("http", "results") else call_id
            for case in map(str, range(CASES)) if slot.input_key == WHOLE_RUN else [slot.input_key]:
                replies.append(self._ask(relay.exchanges, known_as, f"{case} {prompts.get(case)}"))
                if len(replies) == cancel_after:
                    raise CutShort
            if not relay.close_call(call_id) and not is_dry:
                raise CutShort
        return replies

    def _ask(self, exchanges, call_id, prompt):
        content = json.dumps({"model": "small", "prompt": prompt}).encode()
        outcome = exchanges.receive(
            call_id, Incoming("POST", "https://model.test/v1/completions", [], content)
        )
        if isinstance(outcome, Replayed):
            return json.loads(outcome.recording.content)["number"]
        if not isinstance(outcome, Forward):
            return None
        number = next(self._replies)
        outcome.begin_reply(200, [("content-type", "application/json")])
        outcome.add(json.dumps(chat("yes").body | {"number": number}).encode())
        exchanges.record(outcome)
        return number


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
def test_a_heads_own_replies_all_come_from_one_earlier_head_or_are_all_new(tmp_path, kind):
    for seed in range(8):
        with closing(Store(tmp_path / str(seed), 7)) as store:
            check(HistoryInMemory(store, kind), random.Random(f"{kind} {seed}"), pushes=16)


@pytest.mark.heavy
@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("kind", KINDS)
def test_so_it_is_through_real_processes(project, model, kind, seed):
    check(History(project, model, kind), random.Random(f"{kind} {seed}"), pushes=9)


def check(history, rng, pushes):
    prompts, previous = {"0": "A", "1": "A"}, None
    for _ in range(pushes):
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
