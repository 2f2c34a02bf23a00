"""Makes an earlier head's calls with this head, to see whether it sends the same requests."""

import itertools
from contextlib import closing

from msgspec.structs import replace

from oloproof_action.errors import CannotRun
from oloproof_action.gather.preparation import Prepared
from oloproof_action.records import Draw
from oloproof_action.replay.dry_run import DryRun
from oloproof_action.replay.traces import WHOLE_RUN, Slot
from oloproof_action.resources import Resources
from oloproof_action.systems.answers import answer_keys
from oloproof_action.systems.observer import Observer
from oloproof_action.systems.runners.tools import Tool


def run_dry(prepared: Prepared, dry_run: DryRun, resources: Resources) -> None:
    """Make each call that the earlier head finished. Raise RequestsDiffer if a request differs.

    The head gets a checkout of its own for this, so that the real run finds nothing in a cache.
    """
    if prepared.suite.config.system.results:
        _run_tool(prepared, resources, dry_run)
    else:
        _call_cases(prepared, resources, dry_run)


def _call_cases(prepared: Prepared, resources: Resources, dry_run: DryRun) -> None:
    system = replace(prepared.systems["head"], fingerprint="dry run")  # which has no stored answer
    cases = list(prepared.suite.cases)
    keys = answer_keys(cases)
    config = prepared.suite.config
    observer = Observer(system, config, resources, whole_suite=False, failures_scored=False, replay=dry_run)
    with closing(observer):
        for repeat in itertools.count():
            cases = [case for case in cases if dry_run.was_called(Slot(keys[case.id], repeat))]
            if not cases:
                return
            observer.observe(Draw(cases, range(repeat, repeat + 1)), keys)
            dry_run.end_repeat()


def _run_tool(prepared: Prepared, resources: Resources, dry_run: DryRun) -> None:
    with closing(Tool(prepared.systems["head"], resources, dry_run)) as tool:
        for repeat in itertools.count():
            if not dry_run.was_called(Slot(WHOLE_RUN, repeat)):
                return
            call_id, _ = dry_run.open_call(Slot(WHOLE_RUN, repeat))
            try:
                tool.run(repeat)
            except CannotRun:
                if not dry_run.exchanges.denied:  # otherwise it may have failed for want of a reply
                    raise
            dry_run.close_call(call_id)
