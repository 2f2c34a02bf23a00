"""The manual's recipe for Dependabot, with and without its own copy of the key."""

import pytest
import yaml

from support.pull_requests import CONFIG, SUITE, Scene
from support.recipes import Recipe

BREAKS_WITH_THE_UPGRADE = (
    "def answer(n):\n    return 'yes' if '==1' in open('requirements.txt').read() else 'no'\n"
)


@pytest.fixture
def upgrade(tmp_path, hub):
    files = {
        "oloproof.yaml": yaml.dump(yaml.safe_load(CONFIG) | Recipe("Dependabot").config),
        "app.py": BREAKS_WITH_THE_UPGRADE,
        "requirements.txt": "sdk==1\n",
    }
    return Scene(tmp_path, hub, SUITE | files).open(
        {"requirements.txt": "sdk==2\n"}, author="dependabot[bot]"
    )


def test_with_the_key_an_upgrade_that_breaks_the_system_fails(upgrade):
    job = upgrade.gate(variables={"OPENAI_API_KEY": "dependabots-key"})
    assert (job.code, upgrade.shown()) == (1, ("failure", "FAIL"))


def test_without_the_key_the_report_says_where_it_goes_and_an_approval_says_not_evaluated(upgrade, hub):
    job = upgrade.gate(variables={"OPENAI_API_KEY": ""})  # as GitHub passes a secret that it withholds
    assert job.code == 5 and "Dependabot gets only those under Settings" in job.summary
    upgrade.say("/oloproof approve read it by eye")
    assert upgrade.shown() == ("success", "RUN_ERROR")
    assert upgrade.gate().code == 0 and "not evaluated" in hub.status(upgrade.head)["description"]
