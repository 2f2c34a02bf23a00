"""Link 4: what the cases that broke, fail or went missing have in common. Pure."""

from oloproof_action.diagnose.factors import diagnose

__all__ = ["diagnose"]
