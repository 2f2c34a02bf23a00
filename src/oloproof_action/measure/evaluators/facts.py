"""facts: statements that an answer must make, and statements that it must not."""

import re
from difflib import get_close_matches

import regex

from oloproof_action.base.text import brief
from oloproof_action.base.values import ABSENT, Json, as_text, dig
from oloproof_action.measure.evaluator import PASSED, Answer, CannotGrade, Evaluator, Grade, failed
from oloproof_action.measure.text.markup import link_targets
from oloproof_action.measure.text.search import Text
from oloproof_action.measure.text.words import LANGUAGES, has_decimal_comma, prose
from oloproof_action.records import Case
from oloproof_action.suite.evaluators import FactsSpec

_AS_A_LIST = 'Write them as ["14 days", "policy v3"], or point expected_field at such a list.'
_SEPARATORS = (";", "|", "、", "，", "；", ", ")  # of a list that was typed as one text
_ADDRESS = re.compile(r"\S*[./][A-Za-z]{2}\S*")
# A lone Greek letter is a symbol, as in 5 μg.
_NOT_LATIN = regex.compile(r"[\p{L}--\p{Latin}--\p{Greek}--\p{Common}]|\p{Greek}{3}", regex.VERSION1)


class Facts(Evaluator[FactsSpec]):
    searches = True

    def expect(self, case: Case) -> Json:
        wanted = ABSENT if self.spec.expected_field else dig(case.expected, "facts")
        if wanted is ABSENT:
            wanted = self.expected_part(case)
        if isinstance(wanted, dict) and wanted.keys() == {"forbidden"}:
            wanted = None
        required = self._statements(wanted)
        forbidden = [*self.spec.forbidden, *self._forbidden(case)]
        return (required, forbidden) if required or forbidden else ABSENT

    def notices(self) -> list[str]:
        name, language = self.spec.criterion, self._language
        if language not in LANGUAGES:
            unread = f"the language '{language}'"
        else:
            foreign = next(filter(self._is_in_another_script, self.suite.cases), None)
            if foreign is None:
                return []
            unread = f"the script of case '{foreign.id}'"
        return [
            f"`{name}` finds words and digits in {unread}, but cannot read its number words or negations. "
            "A statement counts even where the answer denies it, so use a judge for that."
        ]

    def grade(self, answer: Answer) -> Grade:
        required, forbidden = answer.expected
        written = prose(answer.value)
        seen = Text(written, self._language)
        faults = []
        # In doubt the answer fails: a negation undoes a required statement, but excuses no forbidden one.
        for statement in forbidden:
            if seen.has(statement, inside_words=True) or self._is_linked(statement, written):
                faults.append(f"says {brief(statement)}")
        for statement in required:
            if not (seen.affirms(statement) or self._is_linked(statement, written)):
                faults.append(f"{'negates' if seen.has(statement) else 'lacks'} {brief(statement)}")
        return failed("; ".join(faults)) if faults else PASSED

    @property
    def _language(self) -> str:
        return self.spec.language[:2].lower()

    def _is_linked(self, statement: str, written: str) -> bool:
        """Return whether the statement is an address that a link leads to. Only addresses count there."""
        if not _ADDRESS.fullmatch(statement):
            return False
        return Text("\n\n".join(link_targets(written)), self._language).has(statement)

    def _is_in_another_script(self, case: Case) -> bool:
        """Return whether the case is graded here, and is asked or answered in a script other than Latin."""
        statements = self.expect(case)
        if statements is ABSENT:
            return False
        text = as_text(statements) + prose(case.input)[:500]
        return not text.isascii() and _NOT_LATIN.search(text) is not None

    def _statements(self, value: Json) -> list[str]:
        """Return the statements in a list, or the one that stands alone."""
        if value in (ABSENT, None, ""):
            return []
        if isinstance(value, str) and value.lstrip().startswith("["):
            raise _not_statements(value)
        items = value if isinstance(value, list) else [value]
        return [self._statement(item) for item in items]

    def _statement(self, item: Json) -> str:
        if not isinstance(item, str | int | float) or not any(map(str.isalnum, str(item))):
            raise _not_statements(item)
        if isinstance(item, float) and has_decimal_comma(self._language):
            return as_text(item).replace(".", ",")
        return as_text(item)

    def _forbidden(self, case: Case) -> list[str]:
        """Return the case's forbidden statements. A slip would forbid nothing, and pass every answer."""
        keys = case.expected if isinstance(case.expected, dict) else ()
        for key in keys:
            if key != "forbidden" and get_close_matches(key.lower(), ["forbidden"], cutoff=0.8):
                raise CannotGrade(f"does not know the key '{key}'. Did you mean 'forbidden'?")
        written = dig(case.expected, "forbidden")
        if isinstance(written, str) and any(separator in written for separator in _SEPARATORS):
            raise CannotGrade(f"cannot tell if {brief(written)} is one statement or several. {_AS_A_LIST}")
        return self._statements(written)


def _not_statements(value: Json) -> CannotGrade:
    return CannotGrade(f"needs statements in words, but got {brief(value)}. {_AS_A_LIST}")
