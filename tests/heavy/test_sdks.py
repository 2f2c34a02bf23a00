"""Replay under real SDKs, frameworks and tools, each at its default address, with no network but loopback."""

import json
import socket
import textwrap

import pytest

from oloproof_action.records import Touch
from support.project import rule
from support.protocols import PROVIDERS, ProtocolModel
from support.replaying import KEY, draws, reword, set_up
from support.tools import TOOLS, need, require, run

pytestmark = pytest.mark.heavy

SDKS = TOOLS / "sdks"
KEYS = [
    *("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"),
    *("AZURE_OPENAI_API_KEY", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"),
]
NO_FETCHING = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LANGSMITH_TRACING": "false",
    "OTEL_SDK_DISABLED": "true",
    "AWS_EC2_METADATA_DISABLED": "true",
    "NO_GCE_CHECK": "true",
    "DO_NOT_TRACK": "1",
    "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    "DEEPEVAL_UPDATE_WARNING_OPT_IN": "0",
    "ERROR_REPORTING": "0",
}

# Every case asks the same, so only the right attribution gives each its own reply.
PROLOGUE = """
import json, pathlib
PROMPTS = json.loads(pathlib.Path(__file__).with_name("prompts.json").read_text())

def prompt(case):
    return PROMPTS.get(str(case["n"]), PROMPTS["all"])

def messages(case):
    return [{"role": "user", "content": prompt(case)}]
"""
ONE_REQUEST = {
    "openai": """
        import openai
        client = openai.OpenAI()
        def answer(case):
            reply = client.chat.completions.create(model="small", messages=messages(case))
            return json.loads(reply.choices[0].message.content)
    """,
    "openai, async": """
        import openai
        client = openai.AsyncOpenAI()
        async def answer(case):
            reply = await client.chat.completions.create(model="small", messages=messages(case))
            return json.loads(reply.choices[0].message.content)
    """,
    "openai, streaming": """
        import openai
        client = openai.OpenAI()
        def answer(case):
            with client.chat.completions.stream(model="small", messages=messages(case)) as stream:
                return json.loads(stream.get_final_completion().choices[0].message.content)
    """,
    "openai, Responses": """
        import openai
        client = openai.OpenAI()
        def answer(case):
            if case["n"] == 0:
                return json.loads(client.responses.create(model="small", input=prompt(case)).output_text)
            events = client.responses.create(model="small", input=prompt(case), stream=True)
            return json.loads("".join(getattr(event, "delta", "") for event in events))
    """,
    "openai, Azure": """
        import openai
        client = openai.AzureOpenAI(azure_endpoint="https://shop.openai.azure.com", api_version="2024-10-21")
        def answer(case):
            reply = client.chat.completions.create(model="small", messages=messages(case))
            return json.loads(reply.choices[0].message.content)
    """,
    "anthropic": """
        import anthropic
        client = anthropic.Anthropic()
        def answer(case):
            request = {"model": "small", "max_tokens": 50, "messages": messages(case)}
            if case["n"] == 0:
                return json.loads(client.messages.create(**request).content[0].text)
            with client.messages.stream(**request) as stream:
                return json.loads(stream.get_final_text())
    """,
    "google-genai": """
        from google import genai
        client = genai.Client()
        def answer(case):
            request = {"model": "small", "contents": prompt(case)}
            if case["n"] == 0:
                return json.loads(client.models.generate_content(**request).text)
            return json.loads("".join(part.text for part in client.models.generate_content_stream(**request)))
    """,
    "google-genai, async": """
        from google import genai
        client = genai.Client()
        async def answer(case):
            reply = await client.aio.models.generate_content(model="small", contents=prompt(case))
            return json.loads(reply.text)
    """,
    "google-genai, Interactions": """
        from google import genai
        client = genai.Client()
        def answer(case):
            if case["n"] == 0:
                return json.loads(client.interactions.create(model="small", input=prompt(case)).output_text)
            events = client.interactions.create(model="small", input=prompt(case), stream=True)
            return json.loads("".join(each.delta.text for each in events if each.event_type == "step.delta"))
    """,
    "google-genai, Vertex": """
        import os
        from google import genai
        client = genai.Client(vertexai=True, api_key=os.environ["GEMINI_API_KEY"])
        def answer(case):
            return json.loads(client.models.generate_content(model="small", contents=prompt(case)).text)
    """,
    "boto3": """
        import boto3
        client = boto3.client("bedrock-runtime", region_name="us-east-1")
        def answer(case):
            message = {"role": "user", "content": [{"text": prompt(case)}]}
            request = {"modelId": "small:0", "messages": [message]}
            if case["n"] == 0:
                return json.loads(client.converse(**request)["output"]["message"]["content"][0]["text"])
            events = list(client.converse_stream(**request)["stream"])
            return json.loads(events[1]["contentBlockDelta"]["delta"]["text"])
    """,
    "LlamaIndex": """
        from llama_index.llms.openai import OpenAI
        llm = OpenAI(model="gpt-4o-mini")
        def answer(case):
            return json.loads(llm.complete(prompt(case)).text)
    """,
    "DeepEval": """
        from deepeval.metrics import AnswerRelevancyMetric
        judge = AnswerRelevancyMetric(model="gpt-4o-mini").model
        def answer(case):
            return json.loads(judge.generate(prompt(case))[0])
    """,
    "LangChain": """
        from langchain_core.output_parsers import JsonOutputParser
        from langchain_core.runnables import RunnableParallel
        from langchain_openai import ChatOpenAI
        chain = RunnableParallel(parsed=ChatOpenAI(model="small") | JsonOutputParser())
        def answer(case):
            return chain.invoke(prompt(case))["parsed"]
    """,
    "LiteLLM": """
        import litellm
        litellm.telemetry = False
        async def answer(case):
            model = ["openai/small", "anthropic/small", "openai/small"][case["n"]]
            reply = await litellm.acompletion(model=model, messages=messages(case))
            return json.loads(reply.choices[0].message.content)
    """,
}
TWO_REQUESTS = {
    "openai, tools": """
        import openai
        client = openai.OpenAI()
        TOOLS = [{"type": "function", "function": {"name": "stock", "parameters": {"type": "object"}}}]
        def answer(case):
            def ask(history):
                reply = client.chat.completions.create(model="small", messages=history, tools=TOOLS)
                return reply.choices[0].message
            first = ask(messages(case))
            result = {"role": "tool", "tool_call_id": first.tool_calls[0].id, "content": "3 left"}
            return json.loads(ask([*messages(case), first, result]).content)
    """,
    "openai, in the system's own thread pool": """
        from concurrent.futures import ThreadPoolExecutor
        import openai
        client, pool = openai.OpenAI(), ThreadPoolExecutor(2)
        def vote(case):
            reply = client.chat.completions.create(model="small", messages=messages(case))
            return json.loads(reply.choices[0].message.content)["draw"]
        def answer(case):
            return {"label": "yes", "draw": sorted(pool.map(vote, [case, case]))}
    """,
    "pydantic-ai": """
        from pydantic_ai import Agent
        agent = Agent("openai:small")
        @agent.tool_plain
        def stock() -> str:
            return "3 left"
        async def answer(case):
            return json.loads((await agent.run(prompt(case))).output)
    """,
}
NODE = """
import fs from "node:fs";
import https from "node:https";
import { json } from "node:stream/consumers";

const load = (name) => import(`%s/node_modules/${name}`);
const { n } = JSON.parse(fs.readFileSync(0, "utf8"));
const prompts = JSON.parse(fs.readFileSync("prompts.json", "utf8"));
const request = { model: "small", messages: [{ role: "user", content: prompts[n] ?? prompts.all }] };
"""
NODE_CLIENTS = {
    "openai": """
        await fetch("http://localhost:6333").catch(() => "a service of its own may be down");
        const { AzureOpenAI, OpenAI } = await load("openai/index.mjs");
        const azure = { endpoint: "https://shop.openai.azure.com", apiVersion: "2024-10-21" };
        const reply = n === 0
          ? new AzureOpenAI(azure).chat.completions.create(request)
          : new OpenAI().chat.completions.stream(request).finalChatCompletion();
        console.log((await reply).choices[0].message.content);
    """,
    "Vercel AI SDK": """
        const { generateText } = await load("ai/dist/index.js");
        const name = ["anthropic", "google", "openai"][n];
        const provider = (await load(`@ai-sdk/${name}/dist/index.js`))[name];
        console.log((await generateText({ model: provider("small"), messages: request.messages })).text);
    """,
    "an agent of its own": """
        const headers = { authorization: `Bearer ${process.env.OPENAI_API_KEY}` };
        const options = { method: "POST", headers, agent: new https.Agent({ keepAlive: true }) };
        const print = async (reply) => console.log((await json(reply)).choices[0].message.content);
        const url = "https://api.openai.com/v1/chat/completions";
        https.request(url, options, print).end(JSON.stringify(request));
    """,
}
WEBSOCKET = """
import json, openai
def answer(case):
    with openai.OpenAI().responses.connect() as connection:
        connection.response.create(model="small", input="Hello")
        return json.loads(next(iter(connection)).response.output_text)
"""
DSPY = """
import dspy
lm = dspy.LM("openai/small", cache=True)
def answer(case):
    return json.loads(lm(f"{case['n']}. {prompt(case)}")[0])
"""
CASSETTE = """
import app, openai, pytest

@pytest.mark.vcr(filter_headers=["authorization"])
@pytest.mark.parametrize("n", range(3))
def test_says_yes(n):
    reply = openai.OpenAI().chat.completions.create(model="small", messages=app.messages({"n": n}))
    assert "yes" in reply.choices[0].message.content
"""
INSPECT = """
import app
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes

@task
def support():
    samples = [Sample(id=f"c{n}", input=f"{n}. {app.prompt({'n': n})}", target="yes") for n in range(3)]
    return Task(dataset=samples, scorer=includes(), model="openai/gpt-4o-mini")
"""


@pytest.fixture
def model(offline, tmp_path, monkeypatch, request):
    """Only this process finds the providers, so a client that went past the relay would fail."""
    find = socket.getaddrinfo

    def find_providers(host, *arguments, **options):
        return find("127.0.0.1" if host in PROVIDERS else host, *arguments, **options)

    model = ProtocolModel(tmp_path)
    if getattr(request, "param", None) != "a company's proxy":
        model.leave_the_proxy_out()
        monkeypatch.setattr(socket, "getaddrinfo", find_providers)
    with model:
        yield model


def set_up_for_sdks(project, model, kind="callable", node="node", **system):
    require((SDKS / "installed.json").exists(), "the SDKs")
    set_up(project, model, kind, cases=3, system={"env": NO_FETCHING, "secrets": KEYS, **system})
    project.environ |= dict.fromkeys(KEYS, KEY) | model.environ
    project.environ["PATH"] = f"{SDKS / 'bin'}:{TOOLS / node / 'bin'}:{project.environ['PATH']}"


def write_client(project, client):
    project.write("app.py", PROLOGUE + textwrap.dedent((ONE_REQUEST | TWO_REQUESTS)[client]))


def set_up_for_node(project, model, client, node):
    require((TOOLS / node).exists(), node)
    set_up_for_sdks(project, model, node=node, callable=None, command="node answer.mjs")
    project.write("answer.mjs", NODE % SDKS.resolve() + textwrap.dedent(NODE_CLIENTS[client]))


def check_an_edit_to_the_last_case(project, model, requests_a_call):
    project.commit()
    reword(project, {"2": "You help shoppers.\nBe brief."})

    result = project.compare()

    assert result.problem is None
    executions = result.evidence.measurements.executions
    assert [each.failure for each in executions] == [None] * 6
    base, head = draws(result, "base"), draws(result)
    assert head[:2] == base[:2]
    assert len({str(draw) for draw in base + head}) == 4
    requests = result.evidence.requests
    assert (requests.total.made, requests.total.replayed) == (4 * requests_a_call, 2 * requests_a_call)
    assert len(model.calls) == requests.total.made
    assert all(KEY in str(call.headers) for call in model.calls)
    assert requests.cases_that_are(Touch.UNTOUCHED) == ["c0", "c1"]
    difference = requests.cases["c2"].difference
    assert (difference.base, difference.head) == ("Be kind.", "Be brief.")
    tokens = {(each.input_tokens, each.output_tokens) for each in executions}
    assert tokens == {(100 * requests_a_call, 10 * requests_a_call)}


@pytest.mark.parametrize("client", [*ONE_REQUEST, *TWO_REQUESTS])
def test_a_python_client_pays_only_for_the_edited_case(project, model, client):
    set_up_for_sdks(project, model)
    write_client(project, client)
    check_an_edit_to_the_last_case(project, model, requests_a_call=1 if client in ONE_REQUEST else 2)


@pytest.mark.parametrize("node", ["node20", "node"])
@pytest.mark.parametrize("client", NODE_CLIENTS)
def test_a_node_client_pays_only_for_the_edited_case(project, model, client, node):
    set_up_for_node(project, model, client, node)
    check_an_edit_to_the_last_case(project, model, requests_a_call=1)


@pytest.mark.parametrize("model", ["a company's proxy"], indirect=True)
@pytest.mark.parametrize("client", ["openai, async", "boto3", "node20", "node"])
def test_behind_a_companys_proxy_and_authority(project, model, client):
    if client in ONE_REQUEST:
        set_up_for_sdks(project, model)
        write_client(project, client)
    else:
        set_up_for_node(project, model, "openai", node=client)
    check_an_edit_to_the_last_case(project, model, requests_a_call=1)
    assert model.tunnels


def test_a_websocket_passes_through(project, model):
    set_up_for_sdks(project, model)
    project.write("app.py", WEBSOCKET)
    project.commit()
    executions = project.run().evidence.measurements.executions
    assert [each.output for each in executions] == [{"label": "yes"}] * 3


def test_dspys_cache_answers_no_repeat(project, model):
    set_up_for_sdks(project, model)
    project.policy({"id": "floor", "metric": "label", "min": 0.4, "over": "suite"})
    project.write("app.py", PROLOGUE + DSPY)
    project.commit()
    reword(project, {"2": "You help shoppers.\nBe brief."})

    result = project.compare()

    base, head = draws(result, "base"), draws(result)
    repeats = len(head) // 3
    assert repeats > 1
    assert head[: 2 * repeats] == base[: 2 * repeats]
    assert len({*base, *head}) == 4 * repeats


@pytest.mark.parametrize("model", ["a company's proxy"], indirect=True)
def test_cassettes_cannot_pass_a_change_and_the_same_tests_can_without_them(project, model):
    pytest_alone = (
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest -p pytest_recording.plugin -p no:cacheprovider tool.py"
    )

    def compare(option):
        results = {"command": f"{pytest_alone} {option} --junitxml {{output}}"}
        set_up_for_sdks(project, model, "results", results=results)
        project.policy({"id": "all", "metric": "pass", "max_failures": 0})
        project.write("app.py", PROLOGUE)
        project.write("tool.py", CASSETTE)
        if not option:
            recording = f"{pytest_alone} --record-mode=once"
            run(
                "sh",
                "-c",
                recording,
                cwd=project.root,
                env=project.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
            )
        project.commit()
        model.calls.clear()
        reword(project, {"2": "You help shoppers.\nBe brief."})
        return project.compare()

    assert (rule(compare(""), "all").reason, model.calls) == ("model_not_asked", [])
    assert compare("--disable-recording").decision == "PASS"


def check_a_tools_last_case(project, model):
    result = project.compare()

    assert result.problem is None
    outputs = {(each.side, each.case_id): each.output for each in result.evidence.measurements.executions}
    assert [outputs["base", f"c{n}"] == outputs["head", f"c{n}"] for n in range(3)] == [True, True, False]
    total = result.evidence.requests.total
    assert (len(model.calls), total.made, total.replayed) == (4, 4, 2)
    return result.evidence.requests.unattributed_difference


def test_inspect_pays_only_for_the_edited_case(project, model):
    command = "inspect eval tool.py --display none --log-dir logs; mv logs/*.eval {output}"
    set_up_for_sdks(project, model, "results", results={"command": command})
    project.policy({"id": "no-regression", "metric": "pass", "margin": 0.05})
    project.write("app.py", PROLOGUE)
    project.write("tool.py", INSPECT)
    project.commit()
    reword(project, {"2": "You help shoppers.\nBe brief."})
    assert check_a_tools_last_case(project, model).head == "Be brief."


def test_promptfoo_pays_only_for_the_edited_case(project, model):
    results = {"command": f"{need('promptfoo')} eval --no-cache --no-write --output {{output}}"}
    set_up_for_sdks(project, model, "results", results=results)
    project.policy({"id": "no-regression", "metric": "pass", "margin": 0.05})
    config = {
        "prompts": ["file://prompt.txt"],
        "providers": ["openai:chat:small"],
        "defaultTest": {"assert": [{"type": "contains", "value": "yes"}]},
        "tests": [{"description": f"c{n}", "vars": {"n": n}} for n in range(3)],
    }
    project.write("promptfooconfig.json", json.dumps(config))
    project.write("prompt.txt", "Question {{n}}")
    project.commit()
    project.write("prompt.txt", "Question {{n}}{% if n == 2 %}, briefly{% endif %}")
    assert check_a_tools_last_case(project, model).head == "Question 2, briefly"
