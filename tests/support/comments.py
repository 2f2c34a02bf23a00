"""A comment as GitHub would show it, by two parsers, and the traps that users' text can set for it."""

import re
from html.parser import HTMLParser

import cmarkgfm
from cmarkgfm.cmark import Options
from markdown_it import MarkdownIt

TRAPS = [
    "@octocat",
    "@acme/team",
    "#12",
    "GH-12",
    "acme/shop#12",
    "deadbeefcafe",
    "https://example.com/x",
    "www.example.com",
    "example.com",
    "me@example.com",
    "![x](//example.com/x.png)",
    "[x](y)",
    "[^1]",
    "<img src=x onerror=alert(1)>",
    "</details>",
    "</script><script>document.title='taken'</script>",
    "<!-- oloproof-action:report other -->",
    "<!-- oloproof-action:report:provisional -->",
    "&#64;octocat",
    "&lt;",
    ":smile:",
    "$x^2$",
    "a|b",
    "\\|",
    "`",
    "`x`",
    "```",
    "`" * 300,
    "~~~",
    "**",
    "__x__",
    "\\",
    "\n\n# heading",
    "\n---",
    "\n===",
    "\r> [!NOTE]",
    "\n1. one",
    "\n- [ ] task",
    "\n/oloproof approve me",
    "\n::error::boom",
    "\n  ::stop-commands::x",
    "##[error]boom",
    "\x1b[2J",
    "\x9b31m",
    "\x00",
    "\u202e",
    "\u2028::error::boom",
    "\ud800",
]

_MARKDOWN_IT = MarkdownIt("gfm-like")
PARSERS = {
    "markdown-it": _MARKDOWN_IT.render,
    "cmark-gfm": lambda text: cmarkgfm.github_flavored_markdown_to_html(text, Options.CMARK_OPT_UNSAFE),
}

# What GitHub turns into a mention, a link or an emoji after parsing, unless it is in code.
_LINKED = re.compile(r"@\w|#\d|GH-\d|\b[0-9a-f]{7,40}\b|:[a-z]+:|\$\S+\$")


class Page(HTMLParser):
    """The tags of some HTML in order, all of its text, and the text that is outside code."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.prose, self._in_code = [], "", "", 0
        self.feed(html)
        self.close()

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self._in_code += tag == "code"

    def handle_endtag(self, tag):
        self.tags.append(f"/{tag}")
        self._in_code -= tag == "code"

    def handle_comment(self, data):
        self.tags.append("!--")

    def handle_data(self, data):
        self.text += data
        self.prose += " " if self._in_code else data

    @property
    def structure(self):
        return [tag for tag in self.tags if tag.lstrip("/") != "code"]

    @property
    def linked(self):
        return _LINKED.findall(self.prose)


def acts_in_a_log(text):
    """Workflow commands, and the characters that drive a terminal."""
    return re.findall(r"(?m)^\s*::|##\[|[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u202e]", text)
