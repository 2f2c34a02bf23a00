"""How the store and bundles spell a repeat and its purpose: as one number.

Looks count up from 0, and confirmations down from −1. Re-checks count down from a multiple of −1,000.
"""

from oloproof_action.records import Purpose

_SERIES = 1000


def stored_number(purpose: Purpose, repeat: int, pair: str = "") -> int:
    """Return the number under which a repeat is stored.

    Each `pair` of fingerprints has a series of re-checks of its own, so no other change reuses them.
    """
    if purpose is Purpose.LOOK:
        return repeat
    if purpose is Purpose.CONFIRMATION:
        return -1 - repeat
    series = 1 + int(pair[:10] or "0", 16)
    return -series * _SERIES - repeat


def purpose_and_repeat(number: int) -> tuple[Purpose, int]:
    """Return what a stored number stands for."""
    if number >= 0:
        return Purpose.LOOK, number
    if number > -_SERIES:
        return Purpose.CONFIRMATION, -1 - number
    return Purpose.RECHECK, -number % _SERIES
