"""The examples that ship with the product."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def example(name: str) -> Path:
    """Return a path under examples/, which a wheel holds in the package and a checkout beside src/."""
    in_wheel = _PACKAGE / "examples" / name
    return in_wheel if in_wheel.exists() else _PACKAGE.parents[1] / "examples" / name
