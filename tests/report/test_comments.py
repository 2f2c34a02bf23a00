"""After a change of wording, refresh the expected comments and read the diff:

REFRESH_COMMENTS=1 pytest tests/report/test_comments.py
"""

import os
from pathlib import Path

import pytest

from oloproof_action.report import markdown
from oloproof_action.version import VERSION
from support.comments import PARSERS, Page
from support.scenarios import SCENARIOS, result_of

EXPECTED = Path(__file__).with_name("comments")


@pytest.mark.parametrize("name", list(SCENARIOS))
def test_the_comment_reads_as_expected(name):
    comment = markdown.render(result_of(name), on_github=True).replace(VERSION, "VERSION")
    file = EXPECTED / f"{name}.md"
    if os.environ.get("REFRESH_COMMENTS"):
        file.write_text(comment, encoding="utf-8")
    assert comment == file.read_text(encoding="utf-8")
    for parse in PARSERS.values():
        page = Page(parse(comment))
        assert not page.linked and not {"a", "img"} & set(page.tags)
        assert page.tags.count("details") == page.tags.count("/details")
