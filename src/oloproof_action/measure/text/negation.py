"""Which words of a text lie under a negation, found in one pass. In doubt, a word does."""

import re
from collections.abc import Iterator, Sequence
from copy import copy
from functools import cache
from itertools import repeat
from typing import NamedTuple

from msgspec import Struct

from oloproof_action.measure.text.words import INSTEAD, PAUSES, Token


class _Grammar(NamedTuple):
    far: frozenset[str]  # negate a verb, and so their whole clause: "you cannot return it within 14 days"
    near: frozenset[str]  # negate the next few words, unless they come first: "without a fee"
    turns: frozenset[str]  # start a new clause: "no later than 14 days", "not 30 but 14 days"
    modals: frozenset[str]  # show that a verb is over: "items that were not opened can be returned"
    ors: frozenset[str]  # carry a negation over the commas of a list: "not cash, cheques or cards"
    ifs: frozenset[str]  # keep a negation to their own clause: "if it has not come, call or write"
    verbs: frozenset[str]  # show that what looks like a list is a clause: "a refund or credit is due"


_WORDS = {
    "en": "not never none nothing nobody neither nor unable | no non without"
    "| than but only and so because | can may will must | or nor | if when unless case | is are",
    "pt": "não nao nunca jamais nem nada ninguém nenhum nenhuma | sem"
    "| que mas só e pois porque então | pode podem poderá deve devem "
    "| ou nem | se caso quando | é são está estão",
    "es": "no nunca jamás ni nada nadie ningún ninguna | sin | que pero sino y porque | puede pueden debe"
    "| o ni | si cuando | es son está están",
    "fr": "pas jamais ni rien aucun aucune | non sans | que mais et car | peut peuvent pouvez doit"
    "| ou ni | si quand | est sont",
    "de": "nicht nie niemals nichts | kein keine keinen ohne | als sondern aber nur und | kann können muss"
    "| oder noch | wenn falls | ist sind",
    "it": "non mai né niente nessun nessuna | senza | che ma solo e perché | può possono deve"
    "| o né | se quando | è sono",
    "nl": "niet nooit niets | geen zonder | dan maar en want | kan kunt kunnen moet "
    "| of noch | als wanneer | is zijn",
}
# How a negated relative clause opens: "items that are not damaged". Its negation ends at the next verb.
_RELATIVE_OPENING = re.compile(
    r"\b((that|which|who) (is|are|was|were|do|does|did|has|have|had|can|will) not"
    r"|que (não|no) (é|são|es|son|está|estão|están|foi|foram)|che non (è|sono)|qui ne? \w+ pas)$"
)
_RELATIVE_PRONOUNS = frozenset(("that", "which", "who", "what", "qui"))
_FEW = 4
_NEAR_INSTEAD = 3


@cache
def _grammar(language: str) -> _Grammar:
    groups = _WORDS[language].split("|")
    word_sets = [frozenset(words.split()) for words in groups]
    return _Grammar(*word_sets)


class _Clause(Struct):
    """What the words so far in a clause do to the next one."""

    denied: bool = False  # by a far negation
    opened_negated: bool = False  # as in "no item can be returned"
    reach: int = 0  # how many more words lie under a near negation
    is_relative: bool = False  # the negation is a relative clause's, and so ends at the next verb
    previous: Token | None = None

    @property
    def negates(self) -> bool:
        return self.denied or self.opened_negated or self.reach > 0

    def read(self, word: Token, grammar: _Grammar) -> None:
        self.reach -= 1
        # A verb right after the negation is the very one that it denies, as in "não pode".
        is_verb = word in grammar.modals or word in grammar.verbs
        is_next_verb = is_verb and self.previous not in grammar.far
        if word in grammar.turns or (is_next_verb and self.is_relative):
            self.denied = self.is_relative = False
            self.opened_negated &= word not in grammar.turns
            self.reach = 0
        elif word in grammar.far or word in grammar.near:
            self.denied |= word in grammar.far
            self.opened_negated |= self.previous is None
            self.reach = _FEW
            self.is_relative = False
        elif word == INSTEAD:
            self.reach = max(self.reach, _NEAR_INSTEAD)
        elif is_next_verb and word in grammar.modals:
            self.denied = False
        elif word in _RELATIVE_PRONOUNS:
            self.is_relative = False
        self.previous = word


def negated_words(row: Sequence[Token], language: str) -> Iterator[bool]:
    """Yield, for each token that is no pause, whether it is negated."""
    grammar = _grammar(language)
    negations = grammar.far | grammar.near | {INSTEAD}
    for phrases in _sentences(row):
        if all(map(negations.isdisjoint, phrases)):
            yield from repeat(False, sum(map(len, phrases)))
        else:
            yield from _negated_in_sentence(phrases, grammar)


def _negated_in_sentence(phrases: Sequence[list[Token]], grammar: _Grammar) -> Iterator[bool]:
    """A comma ends a negation, unless it sets off an aside or the items of a list."""
    in_a_list = _are_in_a_list(phrases, grammar)
    carried: list[_Clause] = []  # what the last two phrases would pass on
    list_head = _Clause()
    for position, phrase in enumerate(phrases):
        clause = _Clause()
        if _follows_an_aside(phrases, position, grammar):
            clause = copy(carried[-2])  # "not, however, refundable"
        elif in_a_list[position]:
            clause = copy(list_head)
        yield from _read(phrase, clause, grammar)
        passed_on = _Clause() if _is_condition(phrase, grammar) else clause
        carried = [*carried[-1:], passed_on]
        if not grammar.far.isdisjoint(phrase):
            list_head = passed_on
        elif len(phrase) > _FEW:
            list_head = _Clause()


def _read(phrase: Sequence[Token], clause: _Clause, grammar: _Grammar) -> Iterator[bool]:
    """Yield whether each word is negated. Afterwards `clause` is as the phrase leaves it."""
    for position, word in enumerate(phrase):
        yield clause.negates
        was_denied = clause.denied and clause.previous not in grammar.far
        clause.read(word, grammar)
        if clause.reach >= _FEW - 1 and not was_denied:  # at a clause's first negation, or just after it
            # A pronoun that comes first is the subject, as in "that is not".
            start = max(1, position - 3)
            opening = " ".join(map(str, phrase[start : position + 1]))
            clause.is_relative |= bool(_RELATIVE_OPENING.search(opening))


def _sentences(row: Sequence[Token]) -> Iterator[list[list[Token]]]:
    """Yield the phrases between commas, for each stretch between stronger pauses."""
    phrases: list[list[Token]] = [[]]
    for token in row:
        if token not in PAUSES:
            phrases[-1].append(token)
        elif token == ",":
            phrases.append([])
        elif phrases != [[]]:
            yield phrases
            phrases = [[]]
    yield phrases


def _follows_an_aside(phrases: Sequence[list[Token]], position: int, grammar: _Grammar) -> bool:
    if position < 2 or len(phrases[position - 1]) >= _FEW:
        return False
    return not grammar.far.isdisjoint(phrases[position - 2][-1:])


def _are_in_a_list(phrases: Sequence[list[Token]], grammar: _Grammar) -> list[bool]:
    """Return, for each phrase, whether short ones lead from it to the end of a list, such as "or cards"."""
    flags = []
    leads_there = False
    for phrase in reversed(phrases):
        if not grammar.ors.isdisjoint(phrase[:_FEW]):
            leads_there = grammar.verbs.isdisjoint(phrase) and grammar.modals.isdisjoint(phrase)
        elif len(phrase) > _FEW:
            leads_there = False
        flags.append(leads_there)
    return flags[::-1]


def _is_condition(phrase: Sequence[Token], grammar: _Grammar) -> bool:
    """Return whether a phrase keeps its negation to itself, as in "if it is late, or does not fit" twice."""
    if not phrase:
        return False
    opens_with_or = phrase[0] in grammar.ors and phrase[0] not in grammar.far
    return opens_with_or or not grammar.ifs.isdisjoint(phrase)
