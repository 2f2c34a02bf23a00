"""A suite on disk whose evaluators grade the outputs that a test supplies."""

import json
import os
import subprocess
from contextlib import contextmanager

import yaml

from oloproof_action import measure
from oloproof_action.host import Host
from oloproof_action.records import Execution, Failure
from oloproof_action.resources import open_resources
from oloproof_action.suite.suite import working_suite


class Grader:
    def __init__(self, folder):
        self.folder = folder
        self.environ = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
        self.spending = None

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text, encoding="utf-8")

    def set_up(self, evaluators, expected=(None,), rule=None, **config):
        """One case for each expectation. A lone evaluator's criterion is `it`."""
        if isinstance(evaluators, dict):
            evaluators = [{"criterion": "it", **evaluators}]
        cases = ({"id": f"c{n}", "input": "Why?", "expected": value} for n, value in enumerate(expected))
        self.write("cases.jsonl", "\n".join(map(json.dumps, cases)))
        config = {"dataset": "cases.jsonl", "system": {"callable": "app:answer"}, **config}
        self.write("oloproof.yaml", yaml.safe_dump({**config, "evaluators": evaluators}, sort_keys=False))
        rule = {"id": "floor", "metric": evaluators[-1]["criterion"], **(rule or {"min": 0.5})}
        self.write("release.yaml", yaml.safe_dump({"rules": [rule]}))
        return self

    def commit(self):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        for command in (["init"], ["add", "."], [*identity, "commit", "--message", "Change"]):
            subprocess.run(["git", *command], cwd=self.folder, check=True, capture_output=True)

    @contextmanager
    def suite(self):
        with working_suite(self.folder / "oloproof.yaml", Host(self.environ)) as suite:
            yield suite

    def criteria(self):
        with self.suite() as suite:
            return measure.criteria(suite)

    def judge(self, outputs, fresh=False):
        """The nth output answers the nth case, going round. A Failure stands for a failed call."""
        with (
            self.suite() as suite,
            open_resources(suite, Host(self.environ), None, fresh=fresh) as resources,
            measure.Measurer(suite, resources, suite.policy) as measurer,
        ):
            executions = []
            for n, output in enumerate(outputs):
                repeat, place = divmod(n, len(suite.cases))
                outcome = {"failure" if isinstance(output, Failure) else "output": output}
                executions.append(Execution("head", suite.cases[place].id, repeat, **outcome))
            judgments = measurer.measure(executions)
            self.spending = measurer.spending
            self.budget_notices = resources.budget.notices
        return judgments

    def scores(self, outputs, fresh=False):
        """Each score; for a missing judgment, the kind of failure; None where not applicable."""
        judgments = self.judge(outputs, fresh)
        return [judgment.failure.kind if judgment.failure else judgment.score for judgment in judgments]

    def check(self, evaluator, table, **config):
        """Holds rows of (expected, output, score)."""
        expected, outputs, _ = zip(*table, strict=True)
        scores = self.set_up(evaluator, expected, **config).scores(outputs)
        assert list(zip(expected, outputs, scores, strict=True)) == table
