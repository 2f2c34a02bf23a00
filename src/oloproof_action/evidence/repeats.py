"""How the store and bundles spell a repeat and its purpose: as one number."""

from oloproof_action.records import Purpose


def stored_number(purpose: Purpose, repeat: int) -> int:
    """Return the number under which a repeat is stored. Confirmations count down from −1."""
    if purpose is Purpose.CONFIRMATION:
        return -1 - repeat
    return repeat


def purpose_and_repeat(number: int) -> tuple[Purpose, int]:
    """Return what a stored number stands for."""
    if number < 0:
        return Purpose.CONFIRMATION, -1 - number
    return Purpose.LOOK, number
