"""Replay under real SDKs, frameworks and tools, with no network but the loopback."""

import json
import textwrap

import pytest

from oloproof_action.records import RequestCounts, Touch
from support.protocols import ProtocolModel
from support.replaying import KEY, draws, reword, set_up
from support.tools import TOOLS, need, require

pytestmark = pytest.mark.heavy

SDKS = TOOLS / "sdks"
KEYS = ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"]
NO_FETCHING = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LANGSMITH_TRACING": "false",
    "OTEL_SDK_DISABLED": "true",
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
const fs = require("node:fs");
const OpenAI = require("openai");
const prompts = require("./prompts.json");

async function answer({ n }) {
  const request = { model: "small", messages: [{ role: "user", content: prompts[n] ?? prompts.all }] };
  const completions = new OpenAI().chat.completions;
  const reply = n === 0 ? completions.create(request) : completions.stream(request).finalChatCompletion();
  return (await reply).choices[0].message.content;
}

answer(JSON.parse(fs.readFileSync(0, "utf8"))).then(console.log);
"""


@pytest.fixture
def model(offline):
    with ProtocolModel() as model:
        yield model


def set_up_for_sdks(project, model, **system):
    require((SDKS / "installed.json").exists(), "the SDKs")
    origin = model.url.removesuffix("/v1")
    env = {"OPENAI_BASE_URL": model.url, "ANTHROPIC_BASE_URL": origin, "GOOGLE_GEMINI_BASE_URL": origin}
    env |= NO_FETCHING | {"NODE_PATH": str(SDKS / "node_modules")}
    set_up(project, model, cases=3, system={"env": env, "secrets": KEYS, **system})
    project.environ |= dict.fromkeys(KEYS, KEY)
    project.environ["PATH"] = f"{SDKS / 'bin'}:{TOOLS / 'node/bin'}:{project.environ['PATH']}"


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
    assert requests.total == RequestCounts(made=4 * requests_a_call, replayed=2 * requests_a_call)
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
    project.write("app.py", PROLOGUE + textwrap.dedent((ONE_REQUEST | TWO_REQUESTS)[client]))
    check_an_edit_to_the_last_case(project, model, requests_a_call=1 if client in ONE_REQUEST else 2)


def test_nodes_openai_package_in_a_command_pays_only_for_the_edited_case(project, model):
    set_up_for_sdks(project, model, callable=None, command="node answer.js")
    project.write("answer.js", NODE)
    check_an_edit_to_the_last_case(project, model, requests_a_call=1)


def test_promptfoo_pays_only_for_the_edited_case(project, model):
    results = {"command": f"{need('promptfoo')} eval --no-cache --no-write --output {{output}}"}
    set_up(project, model, "results", system={"results": results})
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

    result = project.compare()

    assert result.problem is None
    outputs = {(each.side, each.case_id): each.output for each in result.evidence.measurements.executions}
    assert [outputs["base", f"c{n}"] == outputs["head", f"c{n}"] for n in range(3)] == [True, True, False]
    requests = result.evidence.requests
    assert (len(model.calls), requests.total) == (4, RequestCounts(made=4, replayed=2))
    assert requests.unattributed_difference.head == "Question 2, briefly"
