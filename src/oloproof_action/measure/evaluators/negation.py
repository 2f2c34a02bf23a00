"""Whether a place in a text lies under a negation. In doubt, it does."""

from collections.abc import Sequence
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from oloproof_action.measure.evaluators.words import INSTEAD, PAUSES, Token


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
_FEW = 4


@cache
def _grammar(language: str) -> _Grammar:
    return _Grammar(*(frozenset(words.split()) for words in _WORDS[language].split("|")))


def is_negated(said: Sequence[Token], place: int, language: str) -> bool:
    grammar = _grammar(language)
    before = _clause_before(said, place, grammar)
    clause = [*takewhile(lambda word: word not in grammar.turns, before)]
    opening = before[-1:] if clause == before else []
    if INSTEAD in clause[:3] or not (grammar.far | grammar.near).isdisjoint(clause[:_FEW] + opening):
        return True
    # A modal right after the negation is the very verb that it denies, as in "não pode".
    return any(
        word in grammar.far and grammar.modals.isdisjoint(clause[: at - 1]) for at, word in enumerate(clause)
    )


def _clause_before(said: Sequence[Token], place: int, grammar: _Grammar) -> list[Token]:
    """The words since the last pause, nearest first. The commas of an aside or a list are no pause."""
    own = _until_pause(said[:place][::-1])
    start = place - len(own)
    earlier = _phrases(said[: start - 1][::-1]) if start and said[start - 1] == "," else []
    if earlier[1:] and len(earlier[0]) < _FEW and grammar.far.intersection(earlier[1][:1]):
        return own + _carried(earlier[1], grammar)  # "not, however, refundable"
    if earlier and _ends_a_list(_phrases(said[start:]), grammar):
        for phrase in earlier:
            if not grammar.far.isdisjoint(phrase):
                return own + _carried(phrase, grammar)
            if len(phrase) > _FEW:
                break
    return own


def _ends_a_list(phrases: list[list[Token]], grammar: _Grammar) -> bool:
    for phrase in phrases:
        if not grammar.ors.isdisjoint(phrase[:_FEW]):
            return (grammar.verbs | grammar.modals).isdisjoint(phrase)
        if len(phrase) > _FEW:
            break
    return False


def _carried(phrase: list[Token], grammar: _Grammar) -> list[Token]:
    """A negated phrase, nearest word first, unless it is a condition: "if it is late, or does not fit"."""
    is_condition = not grammar.ifs.isdisjoint(phrase) or phrase[-1] in grammar.ors - grammar.far
    return [] if is_condition else phrase


def _until_pause(words: Sequence[Token]) -> list[Token]:
    return [*takewhile(lambda word: word not in PAUSES, words)]


def _phrases(words: Sequence[Token]) -> list[list[Token]]:
    """What stands between commas, up to the first stronger pause."""
    found: list[list[Token]] = [[]]
    for word in takewhile(lambda word: word == "," or word not in PAUSES, words):
        if word == ",":
            found.append([])
        else:
            found[-1].append(word)
    return found
