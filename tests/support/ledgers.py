"""Ledgers, pull requests and commands in memory."""

from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from oloproof_action.github.command import Command
from oloproof_action.github.entries import (
    Approved,
    Finished,
    RerunAsked,
    RerunWithdrawn,
    Run,
    Started,
    encode,
)
from oloproof_action.github.ledger import Ledger
from oloproof_action.github.payloads import Pull, Status
from oloproof_action.records import Approval

NOON = datetime(2026, 6, 1, 12, tzinfo=UTC)
SECOND = timedelta(seconds=1)
RUN_ID = 7_000_000_000
PULL = Pull(1200, "author", "a" * 40, "main", "b" * 40, is_open=True, conflicts=False, fork=False)
FORK = replace(PULL, fork=True)
DEPENDABOT = replace(PULL, author="dependabot[bot]")
HERE = {"pull": PULL.number, "base": "main"}
ATTEMPT = {"run_id": RUN_ID, "run_attempt": 1}


def run(outcome="INSUFFICIENT_EVIDENCE", at=NOON, commit=PULL.head, **fields):
    return Run(at=at.timestamp(), commit=commit, outcome=outcome, **fields)


def started(**fields):
    return Started(**HERE | ATTEMPT | fields)


def finished(outcome="INSUFFICIENT_EVIDENCE", **fields):
    usual = {"run": run(outcome), "config": "oloproof.yaml"}
    if outcome == "PASS":
        usual |= {"state": "success", "action": "ALLOW"}
    elif usual["run"].is_decided:
        usual |= {"state": "failure", "action": "BLOCK", "blocking": {"quality": outcome}}
    else:
        usual |= {"state": "error", "action": "BLOCK"}
    return Finished(**HERE | ATTEMPT | usual | fields)


def asked(comment=1, **fields):
    return RerunAsked(**HERE | {"comment": comment, "by": "maintainer", "fresh": False, "reruns": 1} | fields)


def withdrawn(comment=1):
    return RerunWithdrawn(**HERE, comment=comment)


def approved(**fields):
    approval = Approval("maintainer", "agreed", PULL.head)
    return Approved(**HERE | {"approval": approval, "lifted": {"quality": "INSUFFICIENT_EVIDENCE"}} | fields)


def ledger(*entries, posted=NOON):
    """The entries as PULL's run would read them back. Each status is described by its entry's position."""
    statuses = [
        Status(position, f"entry {position}", fragment, posted)
        for position, entry in enumerate(entries)
        for fragment in encode(entry)
    ]
    return Ledger.of(PULL, statuses)


def command(pull=PULL, by="maintainer", is_admin=False, written=NOON):
    return Command(99, by, is_admin, written, "a reason", pull)
