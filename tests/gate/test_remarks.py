"""An edit to a case's `source` or `rationale` needs no review, unless the policy reads them."""

import pytest
from msgspec.structs import replace

from oloproof_action import Decision
from oloproof_action.change.weakenings import changed_cases
from oloproof_action.records import Case
from oloproof_action.suite.policy import Policy
from support.project import NO_REGRESSION

CASE = Case("a", "Hello", source="ticket", rationale="As the policy says.")


@pytest.mark.parametrize(
    ("rule", "critical", "edit", "reviewed"),
    [
        ({}, {}, {"source": "chat", "rationale": None}, []),
        ({"per": "metadata.category"}, {}, {"source": "chat"}, []),
        ({"per": "source"}, {}, {"rationale": "Why not."}, []),
        ({"per": "source"}, {}, {"source": "chat"}, ["case a edited (source)"]),
        ({"scope": "slice/source=ticket"}, {}, {"source": None}, ["case a edited (source)"]),
        ({}, {"metadata": {"source": "ticket"}}, {"source": "chat"}, ["case a edited (source)"]),
        ({}, {}, {"source": "chat", "policy_version": "2"}, ["case a edited (policy_version)"]),
    ],
)
def test_a_remark_is_reviewed_only_where_the_policy_chooses_cases_by_it(rule, critical, edit, reviewed):
    policy = Policy(rules=[NO_REGRESSION | rule], critical=critical)
    assert list(changed_cases([CASE], [replace(CASE, **edit)], policy.slice_keys)) == reviewed


def test_a_case_cannot_leave_a_rules_scope_unseen(project):
    project.cases(2, lambda n: {"source": "ticket"})
    project.policy({"id": "tickets", "metric": "label", "max_failures": 0, "scope": "slice/source=ticket"})
    project.commit()
    project.cases(2, lambda n: {"source": "ticket", "rationale": "Agreed with support."})
    assert project.compare().decision is Decision.PASS
    project.cases(2, lambda n: {"source": ["ticket", "chat"][n]})
    assert project.compare().decision is Decision.MANUAL_REVIEW
