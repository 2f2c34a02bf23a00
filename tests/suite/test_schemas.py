import json
import runpy
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

ROOT = Path(__file__).parents[2]


def test_the_schemas_are_current():
    for name, text in runpy.run_path(str(ROOT / "schemas/generate.py"))["schemas"]().items():
        stored = json.loads((ROOT / "schemas" / name).read_text())
        assert stored == json.loads(text), "run `python schemas/generate.py`"


@pytest.mark.parametrize("name", ["oloproof", "release"])
def test_an_editor_accepts_the_example_and_flags_a_typo(name):
    validator = Draft202012Validator(json.loads((ROOT / f"schemas/{name}.json").read_text()))
    example = yaml.safe_load((ROOT / f"examples/shop/{name}.yaml").read_text())
    validator.validate(example)
    assert not validator.is_valid(example | {"verison": 1})
