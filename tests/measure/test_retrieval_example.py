import re
import shutil

import pytest

from oloproof_action import pipeline
from oloproof_action.host import Host
from support.provider import chat
from support.tools import ROOT


@pytest.mark.heavy
def test_the_example_does_what_its_readme_says(grader, provider):
    shutil.copytree(ROOT / "examples/retrieval", grader.folder, dirs_exist_ok=True)
    config, host = grader.folder / "oloproof.yaml", Host(grader.environ)
    assert pipeline.evaluate(pipeline.Request(config), host).outcome == "PASS"

    provider.answer = lambda call: chat({"level": "supported"})
    judge = re.search(r"```yaml\n(.*?)```", (grader.folder / "README.md").read_text(), re.DOTALL)[1]
    grader.write(config.name, config.read_text() + re.sub(r"http://\S+", provider.url, judge))
    grader.commit()
    page = grader.folder / "handbook/returns.md"
    page.write_text(page.read_text().replace("fourteen days", "forty days"))
    result = pipeline.evaluate(pipeline.Request(config, base="HEAD"), host)

    broken = {name: list(metric.regressed) for name, metric in result.metrics.items() if metric.regressed}
    assert broken == {"correct": ["returns-1", "returns-2"], "useful": ["returns-1", "returns-2"]}
    assert (result.action, result.metrics["grounded"].head.observed) == ("BLOCK", 42)
