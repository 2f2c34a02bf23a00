"""Is this a thought? A model's reasoning is no part of its answer, whether it comes in tags or in a block.

No list can name every tag that a prompt might ask for, and <sql>…</sql> followed by remarks has the very
shape of a thought. So a block is dropped only if its name says that it is a thought. Any other block of that
shape stays in the answer as a *possible* thought, in which a search may find a fault but earns no pass.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from oloproof_action.base.values import Json

_TAG = re.compile(
    r"""(?P<channel> (?:<\|start\|>assistant)? <\|channel\|?> (?:analysis|commentary|thought) )
      | (?P<channel_end> <\|channel\|>final<\|message\|> | <channel\|> | assistantfinal )  # Harmony, Gemma
      | (?:<\|?|\[|◁) (?P<slash>/)? (?P<name>[^\W\d][\w:-]{0,40}+) (?:\ [^<>\[\]]{0,200}+)? (?:\|?>|\]|▷)""",
    re.VERBOSE,
)
_FENCED_BLOCK = re.compile(
    r"[\s\ufeff]*+(?P<ticks>`{3,}+) ?(?P<name>\w++).*?(?:\n(?P=ticks)(?!\S)|\Z)", re.DOTALL
)
_WORDS_OF_AN_EDGE = ("begin", "start", "end", "of")  # as in <|end_of_thought|>

# Parts of a block's name. The second kind also names parts of real documents, so it counts only at the start.
_THOUGHT = ("think", "thought", "reasoning", "scratch", "monolog")
_LEADING_THOUGHT = (*_THOUGHT, "analysis", "reflect", "deliberat", "rationale")
_ANSWER = ("answer", "final", "response", "reply", "output", "result", "solution", "verdict", "conclusion")
_HTML = """a abbr address article aside audio b blockquote body br button canvas caption cite code dd del
    details dialog div dl dt em fieldset figure font footer form h1 h2 h3 h4 h5 h6 head header hr html i
    iframe img input ins kbd label li link main mark math meta nav ol option p picture pre q s samp script
    section select small span strong style sub summary sup svg table tbody td template textarea th thead time
    title tr u ul var video"""
_HTML_ELEMENTS = frozenset(_HTML.split())
_MOST_WORDS_IN_A_VALUE = 3

# How providers and frameworks set a thought apart: as a part of its own kind, or under a key of the message.
_THOUGHT_KINDS = ("thinking", "redacted_thinking", "thought", "reasoning")
_PROVIDERS_KEYS = ("reasoning_content", "reasoning_details", "reasoningContent", "reasoningText")
_MESSAGES_KEYS = (*_PROVIDERS_KEYS, "reasoning", "thinking")


class Tag(NamedTuple):
    name: str  # alike for both ends of a block
    closes: bool
    start: int
    end: int


class _Block(NamedTuple):
    name: str
    inside: str
    end: int
    is_whole: bool  # it has both its tags


def without_thought(text: str) -> str:
    """Return the text without the thoughts that it begins with. An endless thought leaves no answer."""
    fenced = _FENCED_BLOCK.match(text)
    if fenced and _is_named(fenced["name"].lower(), _LEADING_THOUGHT):
        text = text[fenced.end() :].lstrip()
    if not _may_have_a_tag(text):
        return text
    end = 0
    for block in _leading_blocks(text):
        is_document = block.is_whole and block.inside.lstrip().startswith("<") and _ends(text, block)
        if not _is_named(block.name, _THOUGHT if is_document else _LEADING_THOUGHT):
            break
        end = block.end
    return text[end:].lstrip() if end else text


def without_thought_blocks(value: Json) -> Json:
    """Return a provider's response, or any part of one, without the thoughts that it sets apart."""
    if isinstance(value, list):
        return [without_thought_blocks(part) for part in value if not _is_thought_block(part)]
    if not isinstance(value, dict):
        return value
    is_message = "role" in value or "done" in value  # the second is Ollama's
    dropped = _MESSAGES_KEYS if is_message else _PROVIDERS_KEYS
    return {key: without_thought_blocks(part) for key, part in value.items() if key not in dropped}


def without_possible_thoughts(value: Json, sought: str) -> Json:
    """Return the value without all that may be a thought. A block that `sought` names stays."""
    if isinstance(value, str) and _may_have_a_tag(value):
        return _without_inner_thoughts(_after_possible_thoughts(value, sought), sought)
    if isinstance(value, list):
        return [without_possible_thoughts(part, sought) for part in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for key, part in value.items():
        if key in sought or not _is_named(key.lower(), _THOUGHT):
            kept[key] = without_possible_thoughts(part, sought)
    return kept


def thought_tags(text: str) -> list[Tag]:
    """Return the tags that open or close a thought, wherever they are."""
    return [tag for tag in _tags(text) if _is_named(tag.name, _LEADING_THOUGHT)]


def spoken(content: Json) -> str:
    """Return the text of a message's content, a string or a list of blocks, less the blocks of thought."""
    if isinstance(content, str):
        return content
    if isinstance(content, list):
        return "".join(map(spoken, content))
    if not isinstance(content, dict) or content.get("thought"):
        return ""
    is_text = content.get("type", "text") in ("text", "input_text", "output_text")
    return spoken(content.get("text")) if is_text else ""


def _is_thought_block(part: Json) -> bool:
    if not isinstance(part, dict):
        return False
    kind = part.get("part_kind", part.get("type"))
    return part.get("thought") is True or kind in _THOUGHT_KINDS


def _after_possible_thoughts(text: str, sought: str) -> str:
    """Return what follows the leading blocks, unless their names or shape show them to be the answer."""
    start = 0  # of the answer
    for block in _leading_blocks(text):
        if _is_named(block.name, _ANSWER):
            break
        is_document = block.is_whole and _ends(text, block)  # it has nothing but elements
        if is_document or block.name in _HTML_ELEMENTS or block.name in sought:
            return text
        is_short = len(block.inside.split()) <= _MOST_WORDS_IN_A_VALUE
        is_value = is_short and "?" not in block.inside
        if not (block.is_whole and is_value):
            start = block.end
    return text[start:]


def _without_inner_thoughts(text: str, sought: str) -> str:
    """Return the text without the thoughts that come after a greeting, or inside a wrapper."""
    kept = []
    start: int | None = 0  # None inside a thought
    for tag in _tags(text):
        if tag.name in sought or not _is_named(tag.name, _THOUGHT):
            continue
        if tag.closes and start is None:
            start = tag.end
        elif not tag.closes and start is not None:
            kept.append(text[start : tag.start])
            start = None
    if start is not None:
        kept.append(text[start:])
    return "".join(kept)


def _leading_blocks(text: str) -> Iterator[_Block]:
    """Yield the blocks that the text begins with, up to the first words that are outside any."""
    tags = list(_tags(text))
    opening = None
    end = 0
    if unopened := _unopened(text, tags):
        end = unopened.end
        yield _Block(unopened.name, text[: unopened.start], end, is_whole=False)
    for tag in tags:
        if tag.start < end:
            continue
        if opening is None:
            if tag.closes or text[end : tag.start].removeprefix("\ufeff").strip():
                return
            opening = tag
        elif tag.closes and tag.name == opening.name:
            inside = text[opening.end : tag.start]
            yield _Block(tag.name, inside, tag.end, is_whole=True)
            opening = None
            end = tag.end
    if opening:
        yield _Block(opening.name, text[opening.end :], len(text), is_whole=False)


def _unopened(text: str, tags: list[Tag]) -> Tag | None:
    """Return a closing tag whose opening one was in the prompt, as some chat templates have it."""
    opened = set(_HTML_ELEMENTS)
    thoughts = [tag for tag in tags if _is_named(tag.name, _LEADING_THOUGHT)]
    for tag in thoughts[:1] or tags:  # a thought may mention any other tag
        if not tag.closes:
            opened.add(tag.name)
        elif tag.name not in opened:
            before = text[: tag.start].lstrip()
            is_quoted = before.startswith(("{", "```")) or before.endswith("`")
            return None if is_quoted else tag
    return None


def _tags(text: str) -> Iterator[Tag]:
    """Yield the text's tags. [Words] in square brackets are seldom tags, unless some such tag closes."""
    has_square_tags = "[/" in text
    for match in _TAG.finditer(text):
        words = (match["name"] or "think").lower().replace("-", "_").split("_")
        name = "_".join(word for word in words if word not in _WORDS_OF_AN_EDGE)
        is_end_token = "end" in words and "|" in match[0]
        closes = bool(match["slash"] or match["channel_end"] or is_end_token)
        if has_square_tags or name == "think" or not match[0].startswith("["):
            yield Tag(name, closes, *match.span())


def _may_have_a_tag(text: str) -> bool:
    """Return whether the text has anything that `_TAG` could match. Most answers are spared the search."""
    return "<" in text or "[" in text or "◁" in text or "assistantfinal" in text


def _ends(text: str, block: _Block) -> bool:
    """Return whether only white space follows the block."""
    return all(text[position].isspace() for position in range(block.end, len(text)))


def _is_named(name: str, parts: tuple[str, ...]) -> bool:
    return any(part in name for part in parts)
