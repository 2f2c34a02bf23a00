"""A key that a later release adds must cost nothing to those who do not use it."""

import pytest
from pydantic import Field, create_model

from oloproof_action.suite.system import SystemSpec


@pytest.mark.parametrize(
    ("kind", "default", "other"),
    [(bool, False, True), (str | None, None, "x"), (list[str], Field(default_factory=list), ["x"])],
)
def test_a_new_key_enters_a_sections_identity_only_away_from_its_default(kind, default, other):
    later = create_model("Later", __base__=SystemSpec, added=(kind, default))
    released = SystemSpec(callable="app:answer").identity()
    assert later(callable="app:answer").identity() == released
    assert later(callable="app:answer", added=later(callable="app:answer").added).identity() == released
    assert later(callable="app:answer", added=other).identity() != released
