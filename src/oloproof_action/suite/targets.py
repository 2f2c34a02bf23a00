"""A user's Python function, named as module:function."""

import re
from typing import Annotated

from pydantic import AfterValidator

HOW = "as module:function, such as app:answer for `answer` in app.py"


def is_target(text: str) -> bool:
    return re.fullmatch(r"[\w.-]+:[\w.]+", text) is not None and ".py:" not in text


def module_files(module: str) -> list[str]:
    """Where a module may be, from the config's folder."""
    stem = module.replace(".", "/")
    return [f"{root}{stem}{end}" for root in ("", "src/") for end in (".py", "/__init__.py")]


def _checked(text: str) -> str:
    if not is_target(text):
        raise ValueError(f"write it {HOW}")
    return text


Target = Annotated[str, AfterValidator(_checked)]
