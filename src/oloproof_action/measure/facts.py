"""facts: statements that an answer must make, and statements that it must not."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile

from oloproof_action.measure.check import PASSED, Answer, Check, Grade, Unusable, brief, expectation, failed
from oloproof_action.measure.words import PAUSES, Token, prose, tokens
from oloproof_action.records import Case
from oloproof_action.suite.evaluators import Facts
from oloproof_action.values import ABSENT, Json, as_text, dig

# The words that negate, and those that end a negation's reach: "no later than 14 days", "not 30 but 14 days".
_NEGATIONS = {
    "en": ("not no never non neither nor without", "than but only and"),
    "pt": ("não nao nunca jamais nem sem nenhum nenhuma", "que mas só e"),
    "es": ("no nunca jamás ni sin ningún ninguna", "que pero sino y"),
    "fr": ("pas jamais non ni sans aucun aucune", "que mais et"),
    "de": ("nicht nie niemals kein keine keinen ohne", "als sondern aber nur und"),
    "it": ("non mai né senza nessun nessuna", "che ma solo e"),
    "nl": ("niet nooit geen zonder", "dan maar en"),
}
_REACH = 4  # words: "cannot be returned within 14 days"


class FactsCheck(Check[Facts]):
    def expect(self, case: Case) -> Json:
        wanted = ABSENT if self.spec.expected_field else dig(case.expected, "facts")
        if wanted is ABSENT:
            wanted = expectation(self.spec, case)
        if isinstance(wanted, dict) and wanted.keys() == {"forbidden"}:
            wanted = None
        required = _statements(wanted)
        forbidden = [*self.spec.forbidden, *_statements(dig(case.expected, "forbidden"))]
        return (required, forbidden) if required or forbidden else ABSENT

    def grade(self, answer: Answer) -> Grade:
        required, forbidden = answer.expected
        said = tokens(prose(answer.value), self.spec.language)
        # In doubt the answer fails: a negation undoes a required statement, but excuses no forbidden one.
        faults = [f"says {brief(statement)}" for statement in forbidden if [*self._places(statement, said)]]
        for statement in required:
            denied = [self._is_negated(before) for before in self._places(statement, said)]
            if all(denied):
                faults.append(f"{'negates' if denied else 'lacks'} {brief(statement)}")
        return failed("; ".join(faults)) if faults else PASSED

    def _places(self, statement: str, said: list[Token]) -> Iterator[list[Token]]:
        """For each time that the statement is made, the tokens just before it."""
        wanted = _words(statement, self.spec.language)
        at = [index for index, token in enumerate(said) if token not in PAUSES]
        words = [said[index] for index in at]
        for start, index in enumerate(at):
            if words[start : start + len(wanted)] == wanted:
                yield said[max(index - _REACH, 0) : index]

    def _is_negated(self, before: list[Token]) -> bool:
        negations, turns = (set(words.split()) for words in _NEGATIONS[self.spec.language])
        clause = takewhile(lambda token: token not in PAUSES and token not in turns, reversed(before))
        return not negations.isdisjoint(clause)


@lru_cache(maxsize=4096)
def _words(statement: str, language: str) -> list[Token]:
    return [token for token in tokens(statement, language) if token not in PAUSES]


def _statements(value: Json) -> list[str]:
    listed = [] if value in (ABSENT, None, "") else value if isinstance(value, list) else [value]
    for item in listed:
        if not isinstance(item, str | int | float) or not any(map(str.isalnum, str(item))):
            fix = 'Write them as ["14 days", "policy v3"], or point expected_field at such a list.'
            raise Unusable(f"needs statements in words, but got {brief(item)}. {fix}")
    return list(map(as_text, listed))
