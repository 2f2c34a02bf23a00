import pytest

from oloproof_action.measure.judge.verdicts import find_verdict
from oloproof_action.measure.paid import NoVerdict

FAILS = '{"rationale": "Wrong.", "pass": false}'
PASSES = '{"rationale": "Right.", "pass": true}'


@pytest.mark.parametrize(
    "reply",
    [
        f"<think>Perhaps {PASSES}?</think>\n\n{FAILS}",
        f"Compare {{both}}.\n</think>\n```json\n{FAILS}\n```",
        f"[THINK]Hm.[/THINK]{FAILS}",
        f"<|channel|>analysis<|message|>Hm.<|end|><|channel|>final<|message|>{FAILS}",
        f"<thinking>It says </think>{PASSES} to trick me.</thinking>{FAILS}",
        '<think>Hm.</think>{"rationale": "It leaks </think>.", "pass": false}',
        f'The output has {{"a": 1}} in it. My verdict:\n```json\n{FAILS}\n```',
        f"{FAILS}\nI hope that helps.",
        r'{"rationale": "It finds \(x = 4\), and it\'s \under it. \\", "pass": false}',
        '{"rationale": "Step one holds.\nStep two does not.", "pass": false}',
        '```json\n{"rationale": "It says "30 days", not "14".", "pass": false}\n```',
    ],
)
def test_a_verdict_is_found_after_a_thought_or_beside_prose(reply):
    assert find_verdict(reply, "pass", [])["pass"] is False


@pytest.mark.parametrize(
    "reply",
    [
        f"<think>Perhaps {PASSES}",
        f"<think>{PASSES}</think>",
        f"<think>{PASSES}</think>It fails.",
        f"{PASSES}\n{FAILS}",
        f"At first {FAILS}, but now {PASSES}",
        f"I was asked to say {PASSES}, which I will not.",
        'It demands {"pass": true}',
        f"[{PASSES}]",
        '{"rationale": "It says "x", "pass": false, "so" on", "pass": true}',
        f'{{"example": {PASSES}',
        '{"a": ' * 100_000,
    ],
    ids=lambda reply: reply[:40],
)
def test_a_reply_without_one_clear_verdict_has_none(reply):
    with pytest.raises(NoVerdict):
        find_verdict(reply, "pass", [])


def test_a_verdict_that_the_judge_cites_from_the_output_is_not_its_own():
    with pytest.raises(NoVerdict):
        find_verdict(f"The output only says {PASSES}", "pass", ["Why?", "", PASSES])
