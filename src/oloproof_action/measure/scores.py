"""`scores`: evidence and a policy from two files that another tool wrote."""

import time
from pathlib import Path

from oloproof_action import importers
from oloproof_action.errors import ConfigError
from oloproof_action.measure.imported import paired
from oloproof_action.records import Evidence, Range, Subject
from oloproof_action.suite.checks import check_rules
from oloproof_action.suite.documents import read_policy
from oloproof_action.suite.limits import MAX_FILE_BYTES
from oloproof_action.suite.policies import Policies
from oloproof_action.suite.policy import Policy, Rule
from oloproof_action.values import digest


def from_files(
    base_file: Path, head_file: Path, policy_file: Path | None, margin: float, score_range: Range | None
) -> tuple[Evidence, Policies]:
    """Without a policy, every criterion gets the margin."""
    written = read_policy(_content(policy_file), str(policy_file)) if policy_file else None
    base = importers.read(_content(base_file), str(base_file), "base", score_range=score_range)
    head = importers.read(_content(head_file), str(head_file), "head", score_range=score_range)
    names = list(dict.fromkeys(criterion.name for criterion in (*head.criteria, *base.criteria)))
    rules = [
        Rule(id=f"no-regression/{name}" if names[1:] else "no-regression", metric=name, margin=margin)
        for name in names
    ]
    policies = Policies(written.value if written else Policy(rules=rules))
    subject = Subject("scores", policy_hash=digest(policies.as_json()))
    known = Evidence(subject, notices=written.notices if written else (), created_at=time.time())
    evidence = paired(known, base, head, policies.head)
    error = written.error if written else lambda _, why: ConfigError(f"--margin does not fit {why}")
    check_rules(policies.head, evidence.measurements.criteria, (), error)
    return evidence, policies


def _content(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            content = stream.read() if file.stat().st_size <= MAX_FILE_BYTES else None
    except OSError as error:
        raise ConfigError(f"this file cannot be read: {error.strerror}.", str(file)) from None
    if content is None:
        raise ConfigError(f"this file is over the limit of {MAX_FILE_BYTES:,} bytes.", str(file))
    return content
