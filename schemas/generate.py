"""Write the JSON Schemas of the config files and the JSON result: `python schemas/generate.py [DIR]`."""

import json
import sys
from pathlib import Path

from oloproof_action.report.json_base import JsonModel
from oloproof_action.suite.model import Section

# Pydantic parses each model's source to find these, which would slow the start of every run.
for base in (Section, JsonModel):
    base.model_config["use_attribute_docstrings"] = True


def write(folder):
    from oloproof_action.report.json_models import JsonResult
    from oloproof_action.suite.config import Config
    from oloproof_action.suite.policy import Policy

    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    for title, model in {"oloproof.yaml": Config, "release.yaml": Policy, "result.json": JsonResult}.items():
        schema = dialect | model.model_json_schema() | {"title": title}
        (folder / title).with_suffix(".json").write_text(
            json.dumps(schema, indent=2) + "\n", encoding="utf-8"
        )


if __name__ == "__main__":
    write(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
