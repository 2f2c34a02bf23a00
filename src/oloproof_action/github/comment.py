"""The suite's one comment on a pull request. Any writer can edit it, so no decision rests on it."""

from typing import NamedTuple

from oloproof_action.github.job import Job
from oloproof_action.github.payloads import Pull
from oloproof_action.report import markdown

_HEAD_MARK = "\n\n<!-- oloproof-action:head "


class PostedReport(NamedTuple):
    text: str
    head: str  # the commit that it is about


def post_report(job: Job, pull: Pull, report: str) -> None:
    body = f"{report}{_HEAD_MARK}{pull.head} -->"
    job.client.put_comment(pull.number, markdown.marker(job.settings.name), body)


def read_report(job: Job, pull: Pull) -> PostedReport | None:
    comment = job.client.find_comment(pull.number, markdown.marker(job.settings.name))
    if comment is None:
        return None
    text, mark, rest = comment.body.rpartition(_HEAD_MARK)
    head = rest.partition(" -->")[0]
    return PostedReport(text, head) if mark and head.isalnum() else None


def reply(job: Job, number: int, comment_id: int, text: str) -> None:
    marker = f"<!-- oloproof-action:reply {comment_id} {job.settings.name} -->"
    name = markdown.text(job.settings.name)
    job.client.put_comment(number, marker, f"{marker}\n**{name}:** {text}")
