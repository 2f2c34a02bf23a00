"""The suite's one comment on a pull request. Any writer can edit it, so no decision rests on it."""

import re

from oloproof_action.github.client import Pull
from oloproof_action.github.job import Job
from oloproof_action.records import Approval
from oloproof_action.report import markdown

_HEAD = re.compile(r"\n\n<!-- oloproof-action:head (\w+) -->")


def post_report(job: Job, pull: Pull, report: str) -> None:
    body = f"{report}\n\n<!-- oloproof-action:head {pull.head} -->"
    job.client.put_comment(pull.number, markdown.marker(job.settings.name), body)


def read_report(job: Job, pull: Pull) -> tuple[str, str | None]:
    """The posted report, and the head commit that it is about."""
    comment = job.client.find_comment(pull.number, markdown.marker(job.settings.name))
    found = [*_HEAD.finditer(comment.body)] if comment else []
    return (found[-1].string[: found[-1].start()], found[-1][1]) if found else ("", None)


def add_approval(job: Job, pull: Pull, approval: Approval, outcome: str) -> bool:
    """False if there is no report on this head to add it to."""
    report, head = read_report(job, pull)
    if head == pull.head:
        post_report(job, pull, markdown.with_approval(report, approval, outcome))
    return head == pull.head


def reply(job: Job, number: int, comment_id: int, text: str) -> None:
    marker = f"<!-- oloproof-action:reply {comment_id} {job.settings.name} -->"
    job.client.put_comment(number, marker, f"{marker}\n**{markdown.text(job.settings.name)}:** {text}")
