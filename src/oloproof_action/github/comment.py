"""The suite's one comment on a pull request. Any writer can edit it, so no decision rests on it."""

import re
from typing import NamedTuple

from oloproof_action.github.job import Job
from oloproof_action.github.payloads import Pull
from oloproof_action.records import Approval
from oloproof_action.report import markdown

_BODY = re.compile(r"(?P<text>.*)\n\n<!-- oloproof-action:head (?P<head>\w+) -->", re.DOTALL)


class PostedReport(NamedTuple):
    text: str
    head: str  # the commit that it is about


def post_report(job: Job, pull: Pull, report: str) -> None:
    body = f"{report}\n\n<!-- oloproof-action:head {pull.head} -->"
    job.client.put_comment(pull.number, markdown.marker(job.settings.name), body)


def read_report(job: Job, pull: Pull) -> PostedReport | None:
    comment = job.client.find_comment(pull.number, markdown.marker(job.settings.name))
    if comment is None:
        return None
    body = _BODY.match(comment.body)
    if body is None:
        return None
    return PostedReport(body["text"], body["head"])


def add_approval(job: Job, pull: Pull, approval: Approval, outcome: str) -> bool:
    """Shows the approval in the report on this head. Returns False if there is no such report."""
    report = read_report(job, pull)
    if report is None or report.head != pull.head:
        return False
    post_report(job, pull, markdown.with_approval(report.text, approval, outcome))
    return True


def reply(job: Job, number: int, comment_id: int, text: str) -> None:
    marker = f"<!-- oloproof-action:reply {comment_id} {job.settings.name} -->"
    job.client.put_comment(number, marker, f"{marker}\n**{markdown.text(job.settings.name)}:** {text}")
