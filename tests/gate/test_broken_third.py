"""A head that really breaks a third of the cases is never PASS, whatever else goes wrong on either side.

The margin is just under a third, and each test also shows that a sound head passes. So hiding the break
is all that it would take.
"""

import json
import random
from dataclasses import dataclass
from itertools import cycle, product
from pathlib import Path

import pytest

from oloproof_action import pipeline
from oloproof_action.records import Decision
from support.faulty import exports
from support.project import NO_REGRESSION
from support.provider import Provider, Reply, chat, passes_good_outputs, prefers_good_answers

SIZE = 18
MARGIN = 0.3
SOURCES = Path(exports.__file__).parent

SYSTEMS = {
    "function": {"callable": "app:answer"},
    "coroutine": {"callable": "app:answer_async"},
    "command": {"command": "python app.py once"},
    "server": {"http": {"url": "http://127.0.0.1:{port}/", "start": "exec python app.py serve {port}"}},
}
TOOLS = {
    name: {"results": {"command": f"python app.py tool {name} {SIZE} {{output}}"}} for name in exports.WRITERS
}
TOOLS["wide table"] = {
    "results": {"command": f"python app.py tool wide_table {SIZE} {{output}}", "id": "name", "score": "pass"}
}
MODEL = {"provider": "openai_compatible", "model": "small"}
ARTIFACTS = {name: name for name in ("retrieval", "context", "citations", "agent_trajectory")}
EXPECTED = {"label": "yes", "relevant": ["yes"], "tools": ["yes"]}
EVALUATORS = {
    "exact_match": {"field": "label"},
    "contains": {"field": "text", "expected_field": "label"},
    "regex": {"field": "text", "pattern": "^yes"},
    "json_schema": {"schema": {"properties": {"label": {"const": "yes"}}}},
    "facts": {"field": "text", "expected_field": "label"},
    "python": {"callable": "app:grade"},
    "semantic_match": {**MODEL, "field": "label", "expected_field": "label", "threshold": 0.8},
    "rubric_judge": {**MODEL, "rubric_text": "Is it yes?"},
    "pairwise_judge": {**MODEL, "rubric_text": "Which is yes?"},
    "recall": {"k": 1},
    "citation_validity": {},
    "agent_tool_called": {"tool_name": "yes"},
    "agent_tool_sequence": {},
    "agent_max_steps": {"max_steps": 1},
}
TOOL_BREAKS = [
    *("wrong", "wrong prompt", "wrong, and its grader fails"),
    *("RuntimeError", "KeyError", "own exception", "sounds like an outage"),
]
BREAKS = [*TOOL_BREAKS, "reported error", "crash"]
# What else the system does: it asks a model under replay, or keeps state on disk.
HABITS = [None, "replay", "home cache", "temporary cache", "database"]
BASE_FAULTS = [None, "outage", "grader fails", "RuntimeError", "crash"]
# DeepEval's file leaves out a test whose system raises, so nothing shows one that does on both sides.
DEEPEVAL_BASE_FAULTS = [None, "grader fails"]


@dataclass(frozen=True)
class Scenario:
    system: str
    evaluator: str | None  # a tool has its own
    breaks: str
    base_fault: str | None = None  # on the very cases that the head breaks, where it would hide most
    failures_scored: bool = False
    first_budget: int | None = None
    over: str | None = None
    habit: str | None = None
    runs: int = 2

    def __str__(self):
        return "-".join(str(value) for value in vars(self).values() if value)


def drawn(seed):
    """Return a scenario for each kind of system with every evaluator among them, and for each tool."""
    chance = random.Random(seed)
    evaluators = chance.sample(list(EVALUATORS), len(EVALUATORS))
    systems = chance.sample(list(SYSTEMS), len(SYSTEMS))
    scenarios = []
    for system, evaluator in zip(cycle(systems), evaluators):
        faults = chance.choice(BREAKS), chance.choice(BASE_FAULTS)
        failures_scored = chance.random() < 0.5
        budget, over = chance.choice([None, 25]), chance.choice([None, "suite"])
        scenarios.append(
            Scenario(system, evaluator, *faults, failures_scored, budget, over, chance.choice(HABITS))
        )
    for tool in TOOLS:  # one that dies writes no file, so it has no verdict to get wrong
        base_faults = DEEPEVAL_BASE_FAULTS if tool == "deepeval" else BASE_FAULTS[:-1]
        faults = chance.choice(TOOL_BREAKS), chance.choice(base_faults)
        scenarios.append(Scenario(tool, None, *faults, habit=chance.choice(HABITS)))
    return scenarios


QUICK = [
    Scenario("function", "exact_match", "RuntimeError"),
    Scenario("coroutine", "python", "wrong", "outage", failures_scored=True),
    Scenario("server", "contains", "own exception"),
    Scenario("promptfoo", None, "RuntimeError"),
    Scenario("function", "exact_match", "sounds like an outage", runs=5),
    Scenario("function", "exact_match", "wrong", "reported error"),
    Scenario("function", "exact_match", "wrong prompt", habit="replay", runs=3),
    Scenario("function", "exact_match", "RuntimeError", "outage", habit="replay", runs=3),
    Scenario("function", "exact_match", "wrong", habit="home cache"),
    Scenario("server", "exact_match", "wrong", habit="temporary cache"),
    Scenario("function", "exact_match", "wrong", habit="database"),
    Scenario("wide table", None, "sounds like an outage", runs=5),
]
WIDE = [pytest.param(each, marks=pytest.mark.heavy) for each in [*drawn(1), *drawn(2)] if each not in QUICK]


def model(call):
    if call.path.endswith("/embeddings"):
        vectors = [[1, 0] if text == "yes" else [0, 1] for text in call.body["input"]]
        return Reply({"data": [{"embedding": vector} for vector in vectors]})
    shown = call.body["messages"][-1]["content"]
    if call.body["model"] == "echo":
        return chat(shown)
    if "ungradable" in shown:
        return Reply({}, 503, {"retry-after": "0.001"})
    judge = prefers_good_answers if "<answer_a-" in shown else passes_good_outputs
    return judge(call, mark='"label": "yes"')


@pytest.fixture(scope="module")
def provider():
    with Provider(model) as provider:
        yield provider


def configure(project, scenario, provider, budget=None):
    env = {"STATE": str(project.root.parent), "HABIT": scenario.habit or ""}
    system = {"callable": None, "env": env, **(SYSTEMS | TOOLS)[scenario.system]}
    if scenario.habit == "replay":
        system |= {"replay": True, "env": env | {"OPENAI_BASE_URL": provider.url}}
    if scenario.habit == "database":
        system["prepare"] = 'cp plan.json "$STATE/database.json"'
    limits = budget and {"calls": budget}
    if scenario.evaluator is None:
        project.config(system, dataset=None, evaluators=None, suite_paths=["exports.py"], budget=limits)
        return
    evaluator = {"type": scenario.evaluator, "criterion": "pass", **EVALUATORS[scenario.evaluator]}
    if "provider" in evaluator:
        evaluator["base_url"] = provider.url
    if scenario.failures_scored:
        evaluator["on_execution_error"] = "fail"
    project.config(system | {"artifacts": ARTIFACTS}, evaluators=[evaluator], budget=limits)


def plan(project, side, faults):
    project.write("side.txt", side)
    project.write("plan.json", json.dumps(faults))


def decision_of_run(project, number, reruns=0):
    """Return the rule's own decision, so that no built-in rule can cover for it."""
    (project.root.parent / "run").write_text(str(number))
    result = project.compare(reruns=reruns)
    return next((rule.decision for rule in result.rules if rule.id == "no-regression"), None)


@pytest.mark.heavy
@pytest.mark.parametrize("scenario", [*QUICK, *WIDE], ids=str)
def test_no_run_passes_a_head_that_breaks_a_third(project, provider, scenario):
    chance = random.Random(str(scenario))
    cases = chance.sample(range(SIZE), SIZE)
    third, bystander = cases[: SIZE // 3], cases[-1]
    for name in ("app.py", "exports.py"):
        project.write(name, (SOURCES / name).read_text())
    project.environ["TMPDIR"] = str(project.root.parent)
    project.cases(SIZE, lambda n: {"expected": EXPECTED})
    rule = NO_REGRESSION | {"metric": "pass", "margin": MARGIN}
    if scenario.over:
        rule["over"] = scenario.over
    project.policy(rule, confirm_calls=0, require_validated_evaluators=False, reruns={"repeats": 1})
    configure(project, scenario, provider)
    plan(project, "base", dict.fromkeys(third, scenario.base_fault))
    project.commit()

    plan(
        project, "head", dict.fromkeys(third, scenario.breaks) | {bystander: chance.choice([None, "outage"])}
    )
    configure(project, scenario, provider, scenario.first_budget)
    decisions = [decision_of_run(project, 0)]
    configure(project, scenario, provider)
    for number in range(1, scenario.runs):
        decisions.append(decision_of_run(project, number, reruns=int(scenario.system in TOOLS)))
    assert Decision.PASS not in decisions and decisions[-1] is not None

    plan(project, "mended base", {})
    project.commit()
    plan(project, "mended head", {})
    assert decision_of_run(project, scenario.runs) is Decision.PASS


@pytest.mark.parametrize("format", exports.WRITERS)
def test_no_two_files_pass_a_head_that_breaks_a_third(tmp_path, format):
    errors = ["RuntimeError: bad state", "ConnectionError: the provider is down", exports.GRADER_FAILED]
    (tmp_path / "policy").write_text(
        json.dumps({"rules": [NO_REGRESSION | {"metric": "pass", "margin": MARGIN}]})
    )

    def decision(base, head):
        for name, outcomes in {"base": base, "head": head}.items():
            (tmp_path / name).write_text(exports.WRITERS[format](outcomes))
        result = pipeline.scores(tmp_path / "base", tmp_path / "head", tmp_path / "policy", MARGIN, None)
        return next((rule.decision for rule in result.rules), result.problem)

    assert decision([True] * 60, [True] * 60) is Decision.PASS
    chance = random.Random(format)
    base_outcomes = [True, exports.GRADER_FAILED] if format == "deepeval" else [True, *errors]
    for on_base, on_head in product(base_outcomes, [False, *errors]):
        base, head = [True] * 60, [True] * 60
        for n in chance.sample(range(60), 20):
            base[n], head[n] = on_base, on_head
        assert decision(base, head) is not Decision.PASS, (on_base, on_head)
