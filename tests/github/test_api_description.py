"""Every request that the other tests make, held against GitHub's own description of its API."""

import json
import os
import sys
from pathlib import Path

import pytest

from support.fake_github import ROUTES
from support.tools import TOOLS, require, run


@pytest.mark.heavy
def test_every_request_is_one_that_github_documents(tmp_path):
    require((TOOLS / "api.github.com.json").exists(), "GitHub's OpenAPI description")
    from openapi_schema_validator import OAS30Validator

    spec, log = json.loads((TOOLS / "api.github.com.json").read_bytes()), tmp_path / "calls.jsonl"
    environ = os.environ | {"FAKE_GITHUB_CALLS": str(log)}
    all_others = "-m", "", "--ignore", __file__, Path(__file__).parent
    run(sys.executable, "-m", "pytest", "-q", *all_others, env=environ)
    calls = [json.loads(line) for line in set(log.read_text().splitlines())]
    assert {(call["method"], call["template"]) for call in calls} == {route[:2] for route in ROUTES}

    def resolved(item):
        _, _, section, name = item.get("$ref", "///").split("/")
        return spec["components"][section][name] if name else item

    def validate(schema, value):
        OAS30Validator({**schema, "components": spec["components"]}).validate(value)

    for call in calls:
        operation = spec["paths"][call["template"]][call["method"].lower()]
        parameters = {each["name"]: each["schema"] for each in map(resolved, operation.get("parameters", []))}
        for name, value in call["query"].items():
            validate(parameters[name], int(value) if parameters[name].get("type") == "integer" else value)
        body = operation.get("requestBody", {})
        if call["body"] is not None or body.get("required"):
            schema = body["content"]["application/json"]["schema"]
            validate(schema, call["body"])
            assert call["body"].keys() <= schema["properties"].keys()
