import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

ROOT = Path(__file__).parents[2]


def test_the_schemas_are_current(tmp_path):
    subprocess.run([sys.executable, ROOT / "schemas/generate.py", tmp_path], check=True)
    for name in ("oloproof.json", "release.json", "result.json"):
        stored, current = (json.loads((folder / name).read_text()) for folder in (ROOT / "schemas", tmp_path))
        assert stored == current, "run `python schemas/generate.py`"


@pytest.mark.parametrize("name", ["oloproof", "release"])
def test_an_editor_accepts_the_example_and_flags_a_typo(name):
    validator = Draft202012Validator(json.loads((ROOT / f"schemas/{name}.json").read_text()))
    example = yaml.safe_load((ROOT / f"examples/shop/{name}.yaml").read_text())
    validator.validate(example)
    assert not validator.is_valid(example | {"verison": 1})
