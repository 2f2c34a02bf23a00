"""Fits a case's input to a function's parameters. Standard library only, for Python 3.9+."""

from __future__ import annotations

import inspect
from collections.abc import Callable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def input_taker(function: Callable[..., Any]) -> Callable[[Any], Any]:
    """Return a way to call the function with a case's input: whole, or an object's keys as arguments."""
    try:
        declared = inspect.signature(function)
        outermost = inspect.signature(function, follow_wrapped=False)  # a decorator may supply arguments
    except (TypeError, ValueError):  # one that is written in C may have none
        return function
    names = list(declared.parameters)
    takes_whole = fits(outermost, (None,), {})
    if takes_whole and len(names) < 2:
        return function

    def call(value: Any) -> Any:
        if not isinstance(value, dict):
            return function(value)
        if not takes_whole:
            return function(**value)
        first = names[0]
        if wants_an_object(declared) and not isinstance(value.get(first), dict):
            return function(value)
        if first in value and fits(declared, (), value):
            return function(**value)
        return function(value)

    return call


def wants_an_object(signature: inspect.Signature) -> bool:
    """Return whether the first parameter is declared as a dict."""
    annotation = next(iter(signature.parameters.values())).annotation
    written = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    first_type = written.partition("[")[0].partition("|")[0].strip()
    return first_type.rpartition(".")[2] in ("dict", "Dict", "Mapping")


def fits(signature: inspect.Signature, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> bool:
    try:
        signature.bind(*arguments, **keywords)
    except TypeError:
        return False
    return True
