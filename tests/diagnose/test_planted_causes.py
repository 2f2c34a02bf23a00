"""A shop assistant with one fault planted in each pull request, evaluated by the real pipeline."""

import json

import pytest

from support.project import Project

CATEGORIES = ["refund", "shipping", "authorization", "warranty", "billing"]

APP = """
import json, pathlib, random

SETTINGS = json.loads((pathlib.Path(__file__).parent / "settings.json").read_text())

def answer(case):
    n, fault = case["n"], SETTINGS["fault"]
    # Every call words its answer anew, and one case in seven is a coin flip.
    chance = random.Random(f"{n} {case['seed']} {fault}")
    right = n % 7 != 0 or chance.random() < 0.5
    documents = [f"policy-{n % 11}"]
    steps = [{"kind": "message", "text": str(chance.random())}]
    if fault == "outage" and 60 <= n < 100:
        raise ConnectionError("the provider is down")
    if fault == "prompt" and n % 5 == 2:
        right &= chance.random() < 0.2
    if fault == "policy" and n >= 170:
        right = False
    if fault == "retriever" and n % 3 == 0:
        documents, right = ["faq"], right and chance.random() < 0.4
    if n % 8 == 1:
        if fault == "crashing tool":
            raise KeyError("order")
        steps += [
            {"kind": "tool_call", "tool_name": "order", "arguments": {"id": n}, "call_id": chance.random()},
            {"kind": "tool_result", "tool_name": "order", "result": None if fault == "tool" else "shipped"},
        ]
        right &= fault != "tool"
    key = "verdict" if fault == "format" and n % 9 == 4 else "label"
    return {key: "yes" if right else "no", "documents": documents, "steps": steps}
"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("diagnosis") / "shop")
    project.write("app.py", APP)
    project.write("settings.json", json.dumps({"fault": None}))
    project.cases(200, lambda n: {"category": CATEGORIES[n % 5], "policy_version": "v1" if n < 170 else "v2"})
    project.config({"artifacts": {"retrieval/v1": "documents", "agent_trajectory/v1": "steps"}})
    project.commit()
    return project


def evaluated(shop, fault):
    shop.write("settings.json", json.dumps({"fault": fault}))
    return shop.compare()


@pytest.mark.parametrize(
    ("fault", "kind", "label", "of"),
    [
        ("prompt", "slice", "authorization", 40),
        ("policy", "policy_version", "v2", 30),
        ("retriever", "stage", "retrieved documents differ", 67),
        ("tool", "stage", "tool calls or their results differ", 25),
        ("format", "stage", "output format differs", 22),
        ("crashing tool", "error", "KeyError", 200),
        ("outage", "error", "ConnectionError", 200),
    ],
)
def test_the_top_factor_is_the_planted_one(shop, fault, kind, label, of):
    top = evaluated(shop, fault).diagnosis.factors[0]
    assert (top.kind, top.label, top.of) == (kind, label, of)


def test_noise_yields_no_factor(shop):
    result = evaluated(shop, "a reworded comment")
    assert len(result.metrics["label"].regressed) >= 5
    assert result.diagnosis.factors == ()
    [stage] = [factor for factor in result.diagnosis.breakdown if factor.kind == "stage"]
    assert (stage.label, stage.count) == ("only the answer differs", len(result.metrics["label"].regressed))
