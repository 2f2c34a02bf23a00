"""Who may approve what, and when."""

from contextlib import nullcontext

import pytest

from oloproof_action.github.approval_rules import check_is_latest, check_policy, result_to_approve
from oloproof_action.github.command import Refused
from oloproof_action.suite.policy import Approvals
from support.ledgers import (
    DEPENDABOT,
    FORK,
    NOON,
    PULL,
    SECOND,
    approved,
    asked,
    command,
    finished,
    ledger,
    run,
    started,
    withdrawn,
)

ALLOWED = None


def expect(refusal):
    if refusal is ALLOWED:
        return nullcontext()
    return pytest.raises(Refused, match=refusal)


@pytest.mark.parametrize(
    ("pull", "entries", "refusal"),
    [
        (PULL, [started(), finished()], ALLOWED),
        (FORK, [finished()], ALLOWED),
        (PULL, [], "`aaaaaaa` has no result yet, or a run is in progress"),
        (FORK, [], "`mode: publish`"),
        (PULL, [finished(), started(run_attempt=2)], "in progress"),
        (FORK, [finished(), started(run_attempt=2)], "in progress"),
        (PULL, [finished(), asked()], "in progress"),
        (PULL, [finished(), asked(), withdrawn()], ALLOWED),
        (FORK, [finished(), asked()], ALLOWED),
        (DEPENDABOT, [finished(), asked()], ALLOWED),
        (PULL, [finished(pull=2)], "no result yet"),
        (PULL, [finished(base="release")], "no result yet"),
        (PULL, [finished("PASS")], "nothing to approve"),
        (PULL, [finished("FAIL", action="WARN")], "nothing to approve"),
        (PULL, [finished(), approved()], "nothing to approve"),
        (PULL, [finished("MANUAL_REVIEW"), approved(), finished()], ALLOWED),
    ],
)
def test_an_approval_needs_a_blocking_result_and_no_run_under_way(pull, entries, refusal):
    with expect(refusal):
        assert result_to_approve(command(pull), ledger(*entries)) == finished()


@pytest.mark.parametrize(
    ("posted", "ran", "refusal"),
    [
        (NOON - SECOND, NOON + SECOND, ALLOWED),
        (NOON, NOON, ALLOWED),
        (NOON + 0.999 * SECOND, NOON, ALLOWED),
        (NOON + SECOND, NOON - SECOND, "came after your comment"),
        (None, NOON, ALLOWED),
        (None, NOON + SECOND, "came after your comment"),
    ],
)
def test_the_result_must_be_posted_by_the_second_of_the_comment(posted, ran, refusal):
    with expect(refusal):
        result_to_approve(command(written=NOON), ledger(finished(run=run(at=ran)), posted=posted))


@pytest.mark.parametrize(
    ("other_ran", "refusal"),
    [(NOON - SECOND, ALLOWED), (NOON, ALLOWED), (NOON + SECOND, "for `ccccccc`, .* back to `aaaaaaa`")],
)
def test_a_head_that_was_pushed_back_needs_a_newer_result_than_the_other_heads(other_ran, refusal):
    with expect(refusal):
        check_is_latest(finished(), [run(at=NOON - 9 * SECOND), run(at=other_ran, commit="c" * 40)])


@pytest.mark.parametrize(
    ("blocking", "policy", "refusal"),
    [
        ({"a": "INSUFFICIENT_EVIDENCE", "b": "MANUAL_REVIEW"}, {}, ALLOWED),
        ({"a": "MANUAL_REVIEW", "b": "FAIL"}, {}, "^`b` is FAIL, .* MANUAL_REVIEW and INSUFFICIENT_EVIDENCE"),
        ({"a": "FAIL"}, {"lift": ["FAIL"]}, ALLOWED),
        ({"a": "FAIL", "b": "MANUAL_REVIEW"}, {"lift": ["FAIL"]}, "^`b` is MANUAL_REVIEW"),
        ({"a": "MANUAL_REVIEW"}, {"lift": []}, "allows nothing"),
    ],
)
def test_every_blocking_rule_must_be_liftable(blocking, policy, refusal):
    with expect(refusal):
        check_policy(command(), finished(blocking=blocking), Approvals(**policy))


@pytest.mark.parametrize(
    ("pull", "lacked_secrets", "policy", "refusal"),
    [
        (FORK, True, {}, ALLOWED),
        (DEPENDABOT, True, {}, ALLOWED),
        (PULL, True, {}, "ended in RUN_ERROR"),
        (FORK, False, {}, "ended in RUN_ERROR"),
        (FORK, True, {"lift": []}, "is empty"),
    ],
)
def test_a_broken_run_is_approvable_only_where_secrets_are_withheld(pull, lacked_secrets, policy, refusal):
    with expect(refusal):
        check_policy(command(pull), finished("RUN_ERROR", lacked_secrets=lacked_secrets), Approvals(**policy))


@pytest.mark.parametrize(
    ("by", "is_admin", "allow_author", "refusal"),
    [
        ("maintainer", False, False, ALLOWED),
        ("author", True, False, "nobody may"),
        ("AUTHOR", False, False, "nobody may"),
        ("author", False, "admin", "only an admin may"),
        ("author", True, "admin", ALLOWED),
        ("author", False, True, ALLOWED),
    ],
)
def test_authors_approve_their_own_pull_request_as_the_policy_allows(by, is_admin, allow_author, refusal):
    with expect(refusal):
        check_policy(command(by=by, is_admin=is_admin), finished(), Approvals(allow_author=allow_author))
