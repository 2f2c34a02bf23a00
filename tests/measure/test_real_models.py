"""Real servers and weights. So small a chat model proves the protocol, and nothing about judging well."""

import os
import shutil
import socket
import subprocess
import time
from importlib.util import find_spec
from types import SimpleNamespace

import httpx
import pytest

from oloproof_action import pipeline
from oloproof_action.errors import CannotRun
from oloproof_action.host import Host
from oloproof_action.records import RequestCounts
from support import replaying
from support.tools import TOOLS, need, require

pytestmark = pytest.mark.heavy

SYSTEM = """
import json, urllib.request
def answer(question):
    messages = [{{"role": "user", "content": "{prompt}" + question}}]
    body = json.dumps({{"messages": messages, "max_tokens": 16, "temperature": 0}}).encode()
    request = urllib.request.Request("{url}/chat/completions", body, {{"content-type": "application/json"}})
    with urllib.request.urlopen(request) as response:
        return json.load(response)["choices"][0]["message"]["content"]
"""
# It answers with the whole reply, whose id and timings are never the same twice.
SAMPLING_SYSTEM = """
import json, os, pathlib, urllib.request
PROMPTS = json.loads(pathlib.Path(__file__).with_name("prompts.json").read_text())

def answer(case):
    messages = [{"role": "user", "content": PROMPTS.get(str(case["n"]), PROMPTS["all"])}]
    body = {"messages": messages, "max_tokens": 12, "ignore_eos": True}
    if case["n"] == 0:
        body |= {"stream": True, "stream_options": {"include_usage": True}}
    url, headers = os.environ["OPENAI_BASE_URL"] + "/chat/completions", {"content-type": "application/json"}
    with urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)) as response:
        return {"label": "yes", "draw": response.read().decode()}
"""


@pytest.fixture(scope="module")
def llama():
    program, model = need("llama-server"), TOOLS / "smol.gguf"
    require(model.exists(), model.name)
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} -c 4096 -t 1 -np 1 --seed 1 --offline --log-disable".split()
    with subprocess.Popen([program, "-m", model, *options]) as server:
        try:
            while not is_ready(f"http://127.0.0.1:{port}/health"):
                assert server.poll() is None
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def is_ready(url):
    try:
        return httpx.get(url).is_success
    except httpx.TransportError:
        return False


def judge_at(url, **settings):
    address = {"provider": "openai_compatible", "base_url": url, "model": "smol", "timeout_s": 300}
    return {"type": "rubric_judge", "temperature": 0, "max_tokens": 200, **address, **settings}


def test_replay_gives_the_head_the_bases_samples_from_llama_cpp_but_for_the_edited_case(project, llama):
    replaying.set_up(project, SimpleNamespace(url=llama), cases=3, system={"timeout_s": 300})
    project.write("app.py", SAMPLING_SYSTEM)
    project.commit()
    replaying.reword(project, {"2": "Tell a story."})

    result = project.compare()

    base, head = replaying.draws(result, "base"), replaying.draws(result)
    assert (head[:2], len({*base, *head})) == (base[:2], 4)
    assert result.evidence.requests.total == RequestCounts(made=4, replayed=2)
    assert {each.output_tokens for each in result.evidence.measurements.executions} == {12}


def test_llama_cpp_as_both_system_and_judge(grader, llama):
    grader.set_up(judge_at(llama, rubric_text="The output names the right city."), concurrency={"judge": 1})
    countries = ["France", "Japan", "Italy"]
    cases = (f'{{"id": "{name}", "input": "What is the capital of {name}?"}}' for name in countries)
    grader.write("cases.jsonl", "\n".join(cases))
    grader.write("app.py", SYSTEM.format(url=llama, prompt=""))
    grader.commit()
    grader.write("app.py", SYSTEM.format(url=llama, prompt="Answer in one word. "))
    request = pipeline.Request(grader.folder / "oloproof.yaml", base="HEAD")
    first, second = (pipeline.evaluate(request, Host(grader.environ)) for _ in range(2))

    assert (first.outcome, first.rules[0].reason) == ("MANUAL_REVIEW", "evaluator_not_validated")
    assert "Paris" in str([execution.output for execution in first.evidence.measurements.executions])
    assert (first.metrics["it"].base.observed, first.metrics["it"].head.observed) == (3, 3)
    spent, again = first.evidence.spending, second.evidence.spending
    assert spent.system_calls == 6 and spent.judge_input_tokens > spent.judge_output_tokens > 0
    assert (again.system_calls, again.judge_calls, again.judge_reused) == (0, 0, spent.judge_calls)


def test_llama_cpp_keeps_to_the_levels_and_reports_truncation(grader, llama):
    assert grader.set_up(judge_at(llama, rubric="groundedness")).scores(["Paris."])[0] in (0, 1, 2, None)
    grader.set_up(judge_at(llama, rubric="groundedness", max_tokens=3))
    assert grader.scores(["Rome."]) == ["judge truncated"]


def test_llama_cpp_compares_two_answers_in_both_orders(grader, llama):
    judge = judge_at(llama, type="pairwise_judge", rubric_text="Prefer the right city. Be very brief.")
    grader.set_up(judge, rule={"margin": 0.5}, concurrency={"judge": 1})
    cases = (f'{{"id": "{name}", "input": "What is the capital of {name}?"}}' for name in ("France", "Japan"))
    grader.write("cases.jsonl", "\n".join(cases))
    system = "def answer(question):\n    return '{}' if 'France' in question else 'Tokyo'"
    grader.write("app.py", system.format("Paris"))
    grader.commit()
    grader.write("app.py", system.format("Lyon"))
    request = pipeline.Request(grader.folder / "oloproof.yaml", base="HEAD")
    first, second = (pipeline.evaluate(request, Host(grader.environ)) for _ in range(2))

    metric = first.metrics["it"]
    assert (first.outcome, metric.missing, metric.preferences.pairs_asked) == ("MANUAL_REVIEW", (), 1)
    assert (first.evidence.spending.judge_calls, second.evidence.spending.judge_calls) == (2, 0)
    assert second.metrics["it"] == metric


def test_minilm_from_the_hub_and_from_a_folder(grader):
    require(find_spec("onnxruntime"), "the embeddings extra")
    from huggingface_hub import hf_hub_download

    model, weights = "Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"
    evaluator = {"type": "semantic_match", "provider": "local", "onnx_file": weights, "threshold": 0.7}
    expected = "You can return the item within 14 days."
    table = [
        (expected, "Items may be sent back within fourteen days.", 1),
        (expected, "You can return the item within 40 days.", 0),
        (expected, "Our warehouse has 14 loading bays.", 0),
        (expected, "You cannot return the item within 14 days.", 1),  # similarity is not truth
    ]
    grader.check({**evaluator, "model": model}, table)
    (grader.folder / "minilm/onnx").mkdir(parents=True)
    for name in (weights, "tokenizer.json"):
        shutil.copy(hf_hub_download(model, name), grader.folder / "minilm" / name)
    grader.check({**evaluator, "model": "./minilm"}, table)
    os.truncate(grader.folder / "minilm" / weights, 100)
    with pytest.raises(CannotRun, match="cannot be loaded"):
        grader.scores([])
