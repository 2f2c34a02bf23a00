"""Notices about a replay that did not do what its user will assume."""

from collections.abc import Iterator

from oloproof_action.records import Evidence


def replay_notices(evidence: Evidence) -> Iterator[str]:
    requests = evidence.requests
    if requests is None:
        return
    if not requests.any_seen:
        yield (
            "Replay saw no request, so every call was paid for as usual. If the model's address is in the "
            "code, read it from a variable, set that under `system.env`, and name it in `system.replay`."
        )
    elif requests.nothing_matches:
        yield (
            "No request of the head matches one of the base, as is usual after an edit to a shared prompt "
            "or the model. If you made none, look for a timestamp or a random id where they first differ."
        )
