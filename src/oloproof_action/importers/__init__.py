"""Other tools' result files as judgments: `read` takes one side's file, and `pair` joins the two."""

from oloproof_action.importers.formats import FORMATS, read
from oloproof_action.importers.pairing import Paired, pair
from oloproof_action.importers.rows import Imported

__all__ = ["FORMATS", "Imported", "Paired", "pair", "read"]
