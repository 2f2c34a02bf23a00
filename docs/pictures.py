"""Makes the README's two pictures from a real comparison of the triage example.

It needs Chromium, its driver, and this package's `test` and `heavy` extras.

python docs/pictures.py
"""

import base64
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import cmarkgfm
from cmarkgfm.cmark import Options

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from oloproof_action.report import markdown
from support.browser import chromium
from support.project import Project

DOCS = Path(__file__).resolve().parent
EXAMPLE = DOCS.parent / "examples/triage"
WIDTH = 860

# Close to how GitHub draws a comment.
COMMENT_PAGE = """<!doctype html><meta charset="utf-8"><style>
body { margin: 8px; padding: 0 16px; border: 1px solid #d1d9e0; border-radius: 6px; color: #1f2328;
  font: 14px/1.5 sans-serif; }
table { border-collapse: collapse; }
th, td { padding: 6px 13px; border: 1px solid #d1d9e0; }
code { padding: 2px 5px; border-radius: 6px; background: #f0f1f3; font: 12px/1.45 monospace; }
pre { padding: 12px 16px; border-radius: 6px; background: #f6f8fa; }
pre code { padding: 0; background: none; }
details { margin: 10px 0; }
a { color: #0969da; }
</style>"""


def compare_a_shortened_prompt(folder):
    """Return the result of a pull request that drops one word from the example's prompt."""
    project = Project(folder)
    shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    project.commit()
    project.git("switch", "--create", "shorter")
    prompt = (folder / "prompt.txt").read_text(encoding="utf-8")
    project.write("prompt.txt", prompt.replace("charge, refund", "charge"))
    project.commit("Shorten the prompt")
    with subprocess.Popen([sys.executable, EXAMPLE / "model.py"], stdout=subprocess.PIPE, text=True) as model:
        try:
            project.environ["OPENAI_BASE_URL"] = model.stdout.readline().strip()
            return project.compare(head="shorter")
        finally:
            model.kill()


def photograph(browser, selector, name, max_height=1200):
    """Save one element of the open page, from its top."""
    box = browser.find(selector).rect
    height = min(box["height"] + 16, max_height)
    clip = {"x": 0, "y": box["y"] - 8, "width": WIDTH, "height": height, "scale": 1}
    options = {"clip": clip, "captureBeyondViewport": True}
    picture = browser.driver.execute_cdp_cmd("Page.captureScreenshot", options)
    (DOCS / name).write_bytes(base64.b64decode(picture["data"]))


def main():
    tools = shutil.which("chromium"), shutil.which("chromedriver")
    with tempfile.TemporaryDirectory() as folder, chromium(*tools, Path(folder)) as browser:
        result = compare_a_shortened_prompt(Path(folder) / "project")
        browser.emulate(WIDTH)

        comment = Path(folder) / "comment.html"
        text = markdown.render(result, on_github=True)
        drawn = cmarkgfm.github_flavored_markdown_to_html(text, options=Options.CMARK_OPT_UNSAFE)
        comment.write_text(COMMENT_PAGE + drawn, encoding="utf-8")
        browser.visit(comment.as_uri())
        photograph(browser, "body", "comment.png")

        browser.open(result, "#outcome=failing&case=billing-05")
        browser.wait_for_cases()
        photograph(browser, "#explorer", "report.png", max_height=755)


if __name__ == "__main__":
    main()
