"""Write the JSON Schemas of the two config files from their models: `python schemas/generate.py`."""

import json
from pathlib import Path

from oloproof_action.suite.config import Config
from oloproof_action.suite.policy import Policy


def schemas() -> dict[str, str]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        f"{name}.json": json.dumps(dialect | model.model_json_schema() | {"title": f"{name}.yaml"}, indent=2)
        + "\n"
        for name, model in (("oloproof", Config), ("release", Policy))
    }


if __name__ == "__main__":
    for name, text in schemas().items():
        Path(__file__).with_name(name).write_text(text, encoding="utf-8")
