"""facts: statements that an answer must make, and statements that it must not."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache

from oloproof_action.measure.evaluator import Answer, CannotGrade, Evaluator, expectation
from oloproof_action.measure.evaluators.negation import is_negated
from oloproof_action.measure.evaluators.words import PAUSES, Token, prose, tokens
from oloproof_action.measure.grades import PASSED, Grade, failed
from oloproof_action.records import Case
from oloproof_action.suite.evaluators import FactsSpec
from oloproof_action.values import ABSENT, Json, as_text, dig
from oloproof_action.wording import brief

_AS_A_LIST = 'Write them as ["14 days", "policy v3"], or point expected_field at such a list.'
# What a list looks like when it was typed as one text.
_BRACKETED, _SEPARATED = re.compile(r"\s*\["), re.compile(r"[;|]|, ")


class Facts(Evaluator[FactsSpec]):
    def expect(self, case: Case) -> Json:
        wanted = ABSENT if self.spec.expected_field else dig(case.expected, "facts")
        if wanted is ABSENT:
            wanted = expectation(self.spec, case)
        if isinstance(wanted, dict) and wanted.keys() == {"forbidden"}:
            wanted = None
        required = self._statements(wanted)
        forbidden = [*self.spec.forbidden, *self._forbidden(case)]
        return (required, forbidden) if required or forbidden else ABSENT

    def grade(self, answer: Answer) -> Grade:
        required, forbidden = answer.expected
        said = tokens(prose(answer.value), self.spec.language)
        # In doubt the answer fails: a negation undoes a required statement, but excuses no forbidden one.
        faults = [f"says {brief(statement)}" for statement in forbidden if [*self._places(statement, said)]]
        for statement in required:
            denied = [is_negated(said, at, self.spec.language) for at in self._places(statement, said)]
            if all(denied):
                faults.append(f"{'negates' if denied else 'lacks'} {brief(statement)}")
        return failed("; ".join(faults)) if faults else PASSED

    def _places(self, statement: str, said: list[Token]) -> Iterator[int]:
        """Where the statement is made."""
        wanted = _words(statement, self.spec.language)
        at = [index for index, token in enumerate(said) if token not in PAUSES]
        words = [said[index] for index in at]
        return (index for start, index in enumerate(at) if words[start : start + len(wanted)] == wanted)

    def _statements(self, value: Json) -> list[str]:
        listed = [] if value in (ABSENT, None, "") else value if isinstance(value, list) else [value]
        for item in listed:
            worded = isinstance(item, str | int | float) and any(map(str.isalnum, str(item)))
            if not worded or (isinstance(value, str) and _BRACKETED.match(value)):
                raise CannotGrade(f"needs statements in words, but got {brief(item)}. {_AS_A_LIST}")
        point = "." if self.spec.language == "en" else ","
        return [
            as_text(item).replace(".", point) if isinstance(item, float) else as_text(item) for item in listed
        ]

    def _forbidden(self, case: Case) -> list[str]:
        """A slip here would forbid nothing, and so pass every answer."""
        written = dig(case.expected, "forbidden")
        keys = [key for key in case.expected if key != "forbidden"] if isinstance(case.expected, dict) else []
        if slips := [key for key in keys if get_close_matches(key.lower(), ["forbidden"], cutoff=0.8)]:
            raise CannotGrade(f"does not know the key '{slips[0]}'. Did you mean 'forbidden'?")
        if isinstance(written, str) and _SEPARATED.search(written):
            raise CannotGrade(f"cannot tell if {brief(written)} is one statement or several. {_AS_A_LIST}")
        return self._statements(written)


@lru_cache(maxsize=4096)
def _words(statement: str, language: str) -> list[Token]:
    return [token for token in tokens(statement, language) if token not in PAUSES]
