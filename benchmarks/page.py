"""Times the opening of a large HTML report in Chromium, and exits 1 if it misses its target.

python benchmarks/page.py [CASES]
"""

import random
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from oloproof_action.records import Case, Criterion
from oloproof_action.report import html
from support.browser import chromium
from support.results import POLITE, decided, said

RUNS = 5
TARGET_S = 2
WORDS = [
    f"{start}{end}" for start in ("re", "ship", "or", "pay", "car") for end in ("fund", "ment", "der", "t")
]


def comparison(size):
    """Every answer is JSON with 60 words, of which the head changes three. One case in twelve breaks."""
    draw = random.Random(0)
    cases, answers = [], {}
    for n in range(size):
        question = " ".join(draw.choices(WORDS, k=15))
        cases.append(Case(f"case-{n}", question, expected="refund", metadata={"category": f"k{n % 20}"}))
        base = draw.choices(WORDS, k=60)
        head = ["never" if place % 20 == 7 else word for place, word in enumerate(base)]
        outputs = [{"answer": " ".join(words), "sources": ["faq"]} for words in (base, head)]
        answers[f"case-{n}"] = said(outputs[0]), said(outputs[1], correct=float(n % 12 > 0))
    return decided(cases, answers, [Criterion("correct", field="answer"), POLITE])


def seconds_to_open(browser):
    """From the request for the file until its list of cases has been drawn."""
    browser.driver.get("about:blank")
    started = time.perf_counter()
    browser.driver.get(browser.file.as_uri())
    browser.wait_for_cases()
    seconds = time.perf_counter() - started
    assert browser.texts(".id")
    return seconds


def main():
    size = int(sys.argv[1]) if sys.argv[1:] else 20_000
    result = comparison(size)
    started = time.perf_counter()
    page = html.render(result).encode()
    written = f"{len(page) / 1e6:.0f} MB, written in {time.perf_counter() - started:.1f} s"
    tools = shutil.which("chromium"), shutil.which("chromedriver")
    with tempfile.TemporaryDirectory() as folder, chromium(*tools, Path(folder)) as browser:
        browser.file.write_bytes(page)
        seconds = statistics.median(seconds_to_open(browser) for _ in range(RUNS))
    met = seconds < TARGET_S
    figures = f"{seconds:.2f} s; {written}"
    print(f"| Opening an HTML report of {size:,} cases | {figures} | {'met' if met else 'MISSED'} |")
    return not met


if __name__ == "__main__":
    sys.exit(main())
