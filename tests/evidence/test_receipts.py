"""When a receipt says that the answers behind a block are gone."""

from contextlib import closing

import pytest
from msgspec.structs import replace

from oloproof_action import pipeline
from oloproof_action.change.policies import Policies
from oloproof_action.evidence import receipts
from oloproof_action.evidence.receipts import FirstReplies, Receipt, Receipts
from oloproof_action.records import (
    Drawn,
    Evidence,
    Execution,
    Failure,
    FirstRepeat,
    Measurements,
    Requests,
    Subject,
)
from oloproof_action.store.store import Store
from support import drawn

SUBJECT = Subject(fingerprints={"base": "b", "head": "h"}, suite_hash="suite", policy_hash="a" * 64)
OLD, NEW = 1.0, 9.0
FLOOR = {"id": "rule", "metric": "label", "min": 0.9}


def answered(times, looks):
    """Evidence of one case, whose repeats were answered at these times."""
    executions = [Execution("head", "c0", repeat, created_at=time) for repeat, time in enumerate(times)]
    draws = [Drawn(repeats, rerun=rerun) for rerun, repeats in enumerate(looks)]
    measured = Measurements(executions=executions, draws=[*draws, Drawn(len(times), rerun=len(looks) - 1)])
    return Evidence(SUBJECT, measurements=measured)


def block(rerun, answers, subject=SUBJECT):
    return Receipt(receipts.identity(subject), True, 2000, rerun, first_answers=1, last_answers=answers)


def test_a_later_rerun_does_not_make_the_further_repeats_look_lost():
    assert not receipts.replaced(block(rerun=0, answers=8), answered([OLD] * 8, looks=(1, 4)))


def test_lost_answers_of_a_rerun_are_noticed_though_the_new_run_settles_before_it():
    assert receipts.replaced(block(rerun=2, answers=7), answered([OLD, NEW, NEW, NEW], looks=(1, 4)))


def test_making_up_for_an_outage_may_settle_on_fewer_of_the_same_answers():
    executions = [
        Execution("head", "c0", 0, created_at=OLD),
        Execution("head", "c0", 1, created_at=NEW, failed_attempts=1),
    ]
    evidence = Evidence(SUBJECT, Measurements(executions=executions, draws=[Drawn(1), Drawn(2)]))
    assert not receipts.replaced(block(rerun=0, answers=7), evidence)


def test_another_policy_may_settle_on_fewer_of_the_same_answers():
    earlier = block(rerun=0, answers=8, subject=replace(SUBJECT, policy_hash="b" * 64))
    assert not receipts.replaced(earlier, answered([OLD] * 2, looks=(1,)))
    assert receipts.replaced(earlier, answered([NEW] * 2, looks=(1,)))


def test_relaxing_a_failed_rule_leaves_the_receipt_of_a_block():
    def floor(least):
        return drawn.policy(FLOOR | {"min": least}, FLOOR | {"id": "other", "min": 0}, block_on=["FAIL"])

    evidence = drawn.evidence(["1 0"] * 20, subject=SUBJECT)
    result = pipeline.conclude(evidence, Policies(head=floor(0.1), base=floor(0.9)))
    assert (drawn.verdict(result).reason, list(result.blocking)) == ("rule_relaxed", [])
    assert Receipt.unpacked(receipts.issue(result, None)).blocked


@pytest.mark.parametrize("replies", [None, FirstReplies("0123456789ab", 2000, 50)])
def test_a_receipt_is_the_same_once_packed_and_unpacked(replies):
    receipt = replace(block(rerun=1, answers=4), replies=replies)
    assert Receipt.unpacked(receipt.packed()) == receipt


@pytest.mark.parametrize(
    ("first_repeat", "is_replaced"),
    [
        (FirstRepeat("the same", [OLD]), False),
        (FirstRepeat("the same", [NEW]), True),
        (FirstRepeat("others", [NEW]), False),
        (FirstRepeat("the same", [NEW], had_to_draw_afresh=True), False),
    ],
)
def test_a_block_holds_for_another_head_that_should_have_had_the_same_replies(first_repeat, is_replaced):
    requests = Requests(first_repeat=FirstRepeat("the same", [OLD]))
    blocked = drawn.concluded(drawn.evidence(["1 0"] * 20, subject=SUBJECT, requests=requests), FLOOR)
    edited = replace(
        blocked.evidence,
        subject=replace(SUBJECT, fingerprints={"base": "b", "head": "edited"}),
        requests=Requests(first_repeat=first_repeat),
    )
    earlier = receipts.latest_of_same_requests(edited, [receipts.issue(blocked, None)])
    assert receipts.replaced(earlier, edited) is is_replaced


@pytest.mark.parametrize("changes", [{"blocked": False}, {"identity": "0" * 18}])
def test_new_answers_replace_nothing_after_a_pass_or_for_other_files(changes):
    earlier = block(rerun=0, answers=1)
    assert receipts.replaced(earlier, answered([NEW], looks=(1,)))
    assert not receipts.replaced(replace(earlier, **changes), answered([NEW], looks=(1,)))


def test_a_look_beyond_those_of_a_block_replaces_nothing():
    assert not receipts.replaced(block(rerun=0, answers=2), answered([OLD, OLD, NEW, NEW], looks=(1, 4)))


def test_the_newest_receipt_of_these_files_counts():
    own = block(rerun=0, answers=1)
    newer, of_others = replace(own, until_ms=3000), replace(own, identity="0" * 18, until_ms=4000)
    assert receipts.latest(SUBJECT, [each.packed() for each in (own, newer, own, of_others)]) == newer


def concluded(texts, failures=(), **fields):
    """A result whose head answered at the times 1, 2 and so on."""
    given = drawn.evidence(texts, subject=SUBJECT, **fields)
    executions = [Execution("head", "c0", 0, created_at=1.0)]
    executions += [Execution("head", "c0", 0, failure=each, created_at=2.0) for each in failures]
    given = replace(given, measurements=replace(given.measurements, executions=executions))
    return drawn.concluded(given, FLOOR, FLOOR | {"id": "low", "min": 0.1})


BLOCKED, PASSED = ["1 1", "1 0"] * 50, ["1 1"] * 100


def test_a_receipt_counts_the_answers_that_will_not_be_asked_for_again():
    failures = [Failure("KeyError", permanent=True), Failure("HTTP 503")]
    requests = Requests(first_repeat=FirstRepeat("same", [1.0, 1.5, 2.0]))
    receipt = Receipt.unpacked(receipts.issue(concluded(BLOCKED, failures, requests=requests), None))
    assert (receipt.blocked, receipt.until_ms, receipt.first_answers) == (True, 2000, 2)
    assert (receipt.replies.until_ms, receipt.replies.calls) == (2000, 2)


@pytest.mark.parametrize("texts", [BLOCKED, PASSED])
@pytest.mark.parametrize("were_replaced", [True, False])
def test_a_receipt_remembers_lost_answers_whatever_the_new_ones_say(texts, were_replaced):
    earlier = block(rerun=0, answers=7)
    receipt = Receipt.unpacked(receipts.issue(concluded(texts, replaced=were_replaced), earlier))
    assert receipt.blocked is (were_replaced or texts is BLOCKED)
    assert receipt.first_answers == (7 if were_replaced else 1)


def test_a_loss_is_remembered_under_a_policy_that_blocks_nothing():
    result = drawn.concluded(concluded(PASSED, replaced=True).evidence, FLOOR, block_on=[])
    assert not result.blocking
    assert Receipt.unpacked(receipts.issue(result, block(rerun=0, answers=7))).blocked


@pytest.mark.parametrize("requests", [None, Requests(first_repeat=FirstRepeat("others", [NEW]))])
def test_a_loss_is_remembered_for_the_requests_that_the_head_sends_now(requests):
    first = concluded(BLOCKED, requests=Requests(first_repeat=FirstRepeat("same", [OLD])))
    earlier = Receipt.unpacked(receipts.issue(first, None))
    result = concluded(PASSED, replaced=True, requests=requests)
    text = receipts.issue(result, earlier)
    next_run = result.evidence if requests else first.evidence
    assert receipts.latest_of_same_requests(next_run, [text]).replies.until_ms == 1000


def test_the_newest_readable_receipt_of_the_same_requests_counts():
    given = concluded(BLOCKED, requests=Requests(first_repeat=FirstRepeat("same", [OLD])))
    older = Receipt.unpacked(receipts.issue(given, None))
    newer = replace(older, replies=replace(older.replies, until_ms=5000))
    texts = [each.packed() for each in (older, newer, older, block(rerun=0, answers=1))]
    assert receipts.latest_of_same_requests(given.evidence, [*texts, "damaged"]) == newer


def test_another_policys_new_repeats_replace_nothing():
    earlier = block(rerun=0, answers=8, subject=replace(SUBJECT, policy_hash="b" * 64))
    assert not receipts.replaced(earlier, answered([OLD, NEW], looks=(1, 2)))


@pytest.fixture
def earlier_runs(tmp_path):
    with closing(Store(tmp_path, expire_days=7)) as store:

        def of_head(head="h", owner="", given=()):
            subject = replace(SUBJECT, fingerprints={"base": "b", "head": head})
            return Receipts(store, subject, [each.packed() for each in given], True, owner)

        yield of_head


@pytest.mark.parametrize(("owners", "reruns"), [(("a", "a"), 2), (("a", "b"), 0), (("", ""), 0)])
def test_two_heads_share_their_reruns_only_if_they_share_their_replies(earlier_runs, owners, reruns):
    earlier_runs("first", owners[0]).allow_reruns(2, fresh=False)
    assert earlier_runs("second", owners[1]).allow_reruns(0, fresh=False) == reruns


def test_a_given_receipt_keeps_the_count_of_reruns_when_the_store_is_lost(earlier_runs):
    assert earlier_runs(given=[block(rerun=2, answers=1)]).allow_reruns(0, fresh=False) == 2


@pytest.mark.parametrize(
    ("times", "fields", "is_lost"),
    [
        ([OLD], {}, True),
        ([NEW], {"base_renewed": True}, False),
        ([OLD, NEW], {"shard": (1, 2)}, False),
        ([NEW, NEW], {"shard": (1, 2)}, True),
    ],
)
def test_a_shard_misses_only_all_of_its_answers_and_a_renewed_base_none(earlier_runs, times, fields, is_lost):
    earlier = replace(block(rerun=0, answers=50), first_answers=50)
    evidence = replace(answered(times, looks=(len(times),)), **fields)
    assert earlier_runs(given=[earlier]).blocked_on_lost_answers(evidence) is is_lost


def test_a_shards_first_run_has_lost_nothing(earlier_runs):
    evidence = replace(answered([NEW], looks=(1,)), shard=(1, 2))
    assert not earlier_runs().blocked_on_lost_answers(evidence)


def test_a_run_without_a_decision_gets_no_receipt():
    assert receipts.issue(concluded(["? ?"]), None) == ""
