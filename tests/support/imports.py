"""Other tools' files, read in memory."""

import json
from collections import defaultdict
from pathlib import Path

from oloproof_action.importers.formats import read

EXPORTS = Path(__file__).parents[1] / "importers" / "exports"


def load(tool, side="base"):
    return json.loads((EXPORTS / f"{tool}.{side}.json").read_bytes())


def imported(value, side="head", **options):
    text = value if isinstance(value, str) else json.dumps(value)
    return read(text.encode(), side, side, **options)


def verdicts(measurements, side="head", criterion="pass"):
    """Each case's repeats: a score, a failure's kind, or None where the criterion does not apply."""
    found = defaultdict(list)
    for each in sorted(measurements.judgments, key=lambda each: each.repeat):
        if (each.side, each.criterion) == (side, criterion):
            found[each.case_id].append(each.failure.kind if each.failure else each.score)
    return found
