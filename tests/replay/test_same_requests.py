"""When a dry run finds that a head sends an earlier head's requests, for requests that are written out."""

from types import SimpleNamespace

import pytest

from oloproof_action.gather.preparation import prepare
from oloproof_action.replay.dry_run import DryRun, RequestsDiffer
from oloproof_action.replay.owners import live_owner
from oloproof_action.replay.traces import POOL, Slot, Trace

FIRST, SECOND, FIRST_POOL = Slot("input", 0), Slot("input", 1), Slot(POOL, 0)
OWN, LIVE = "own", live_owner("own", "head")


@pytest.fixture
def dry_run(project):
    """Return a function that begins a dry run on an owner's traces, which are given by slot."""
    project.cases(1)
    project.config({"replay": True})
    project.commit()
    with (
        prepare(project.request(None, warm=True), project.host) as prepared,
        prepared.resources(project.host) as resources,
    ):

        def begin(earlier, owner=OWN):
            traces = {slot.name: trace for slot, trace in earlier.items()}
            recordings = SimpleNamespace(traces=lambda _: traces, released_keys=set)
            system = prepared.systems["head"].for_replay()
            return DryRun(system, prepared.suite.config, resources, recordings, owner)

        yield begin


def sent(requests, **fields):
    return Trace(dict.fromkeys(requests, OWN), **fields)


def call(run, slot=FIRST, requests="", pooled="", **facts):
    """Make one call that sends these requests itself, and those that the relay can give to no call."""
    call_id, _ = run.open_call(slot)
    log = run.exchanges.open_calls[call_id]
    log.given |= sent(requests).given
    run.exchanges.pool.given |= sent(pooled).given
    vars(log).update(facts)
    run.close_call(call_id)


def differs(step, *arguments, **keys):
    try:
        step(*arguments, **keys)
    except RequestsDiffer:
        return True
    return False


@pytest.mark.parametrize(("requests", "is_other"), [("ab", False), ("ba", False), ("a", True), ("abc", True)])
def test_a_call_must_send_all_of_the_earlier_requests_and_no_more(dry_run, requests, is_other):
    assert differs(call, dry_run({FIRST: sent("ab")}), requests=requests) is is_other


def test_a_new_request_in_the_pool_shows_at_once(dry_run):
    assert differs(call, dry_run({FIRST_POOL: sent("ab")}), pooled="c")


@pytest.mark.parametrize(
    ("pooled", "was_partial", "is_other"), [("ab", False, False), ("a", False, True), ("a", True, False)]
)
def test_a_request_that_a_whole_pool_lacks_shows_when_the_repeat_ends(dry_run, pooled, was_partial, is_other):
    run = dry_run({FIRST_POOL: sent("ab", is_partial=was_partial)})
    call(run, pooled=pooled)
    assert differs(run.end_repeat) is is_other


@pytest.mark.parametrize(
    ("owner", "client", "is_other"), [(LIVE, "new", True), (LIVE, "old", False), (OWN, "new", False)]
)
def test_another_client_earns_new_replies_only_after_a_try_went_wrong(dry_run, owner, client, is_other):
    run = dry_run({FIRST: sent("a", clients=["old"])}, owner)
    assert differs(call, run, requests="a", clients={client}) is is_other


def test_a_new_request_at_start_up_is_a_difference_even_before_a_call(dry_run):
    run = dry_run({FIRST: sent("a")})
    run.exchanges.start_up.next_reply_key("new")
    with pytest.raises(RequestsDiffer), run.turn():
        pass
    assert differs(call, run, requests="a")


@pytest.mark.parametrize(
    ("slot", "unreplayable", "shows"), [(FIRST, False, True), (SECOND, False, False), (FIRST, True, False)]
)
def test_only_a_recordable_request_of_the_first_repeat_shows_in_a_receipt(dry_run, slot, unreplayable, shows):
    with pytest.raises(RequestsDiffer) as raised:
        call(dry_run({slot: sent("a")}), slot, "b", has_unreplayable=unreplayable)
    assert raised.value.shows_in_first_repeat is shows
