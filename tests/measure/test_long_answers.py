"""A model that repeats itself up to the limit on an answer must not exhaust the memory."""

import pytest

from oloproof_action.base.alignment import by_word
from oloproof_action.measure.text.search import Text
from support.memory import peak_memory_under


def is_graded(answer):
    return Text(answer, "en").affirms("14 days")


def is_compared(answer):
    return by_word(answer, answer + "!")[-1].after == "!"


# What each takes for one long number or version. A diff splits the others into many short words.
ENDLESS = [(is_graded, unit) for unit in ("1-", "1,", "1.0", "v1.1")]
ENDLESS += [(is_compared, unit) for unit in ("1,", "1.0")]


@pytest.mark.parametrize(("is_read", "unit"), ENDLESS)
def test_an_endless_number_takes_memory_in_proportion(is_read, unit):
    answer = unit * 20_000 + " or 14 days"
    with peak_memory_under(40 * len(answer)):
        assert is_read(answer)
