"""facts: statements that an answer must make, and statements that it must not."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile

from oloproof_action.measure.check import PASSED, Answer, Check, Grade, Unusable, brief, expectation, failed
from oloproof_action.measure.words import PAUSES, Token, prose, tokens
from oloproof_action.records import Case
from oloproof_action.suite.evaluators import Facts
from oloproof_action.values import ABSENT, Json, as_text, dig

# For each language, with | between them:
# - words that negate a verb, and so their whole clause: "you cannot return the item within 14 days";
# - words that negate only the next few, unless they come first: "non-refundable", "without a fee";
# - words that start a new clause: "no later than 14 days", "not 30 but 14 days";
# - modals, which show that a verb is over: "items that were not opened can be returned within 14 days".
_GRAMMAR = {
    "en": "not never none nothing nobody neither nor unable | no non without"
    "| than but only and so because | can may will must",
    "pt": "não nao nunca jamais nem nada ninguém nenhum nenhuma | sem"
    "| que mas só e pois porque então | pode podem poderá deve devem",
    "es": "no nunca jamás ni nada nadie ningún ninguna | sin | que pero sino y porque | puede pueden debe",
    "fr": "pas jamais ni rien aucun aucune | non sans | que mais et car | peut peuvent pouvez doit",
    "de": "nicht nie niemals nichts | kein keine keinen ohne | als sondern aber nur und | kann können muss",
    "it": "non mai né niente nessun nessuna | senza | che ma solo e perché | può possono deve",
    "nl": "niet nooit niets | geen zonder | dan maar en want | kan kunt kunnen moet",
}
_FEW = 4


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
        """For each time that the statement is made, the words since the last pause, nearest first."""
        wanted = _words(statement, self.spec.language)
        at = [index for index, token in enumerate(said) if token not in PAUSES]
        words = [said[index] for index in at]
        for start, index in enumerate(at):
            if words[start : start + len(wanted)] == wanted:
                yield [*takewhile(lambda token: token not in PAUSES, reversed(said[:index]))]

    def _is_negated(self, before: list[Token]) -> bool:
        far, near, turns, modals = (set(words.split()) for words in _GRAMMAR[self.spec.language].split("|"))
        clause = [*takewhile(lambda word: word not in turns, before)]
        if not (far | near).isdisjoint(clause[:_FEW] + (before[-1:] if clause == before else [])):
            return True
        # A modal right after the negation is the very verb that it denies, as in "não pode".
        return any(word in far and modals.isdisjoint(clause[: at - 1]) for at, word in enumerate(clause))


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
