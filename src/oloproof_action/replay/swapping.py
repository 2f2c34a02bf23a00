"""For a rehearsal: what a run's recordings cost, and a copy in which each request has another's reply."""

from collections import defaultdict
from collections.abc import Iterator

from oloproof_action.base.values import Json, dig, digest
from oloproof_action.providers.usage import Usage
from oloproof_action.replay.recordings import Recording, Recordings
from oloproof_action.replay.replay import free_history
from oloproof_action.replay.traces import request_of
from oloproof_action.store.store import Store

_CONVERSATIONS = ("messages", "input", "contents")
_INSTRUCTIONS = ("system", "instructions", "systemInstruction")


def _replies_given(recordings: Recordings, fingerprint: str) -> Iterator[dict[str, Recording]]:
    """Yield for each slot the replies that a system was given when it ran alone, by reply key."""
    for trace in recordings.traces(free_history(fingerprint)).values():
        replies = {}
        for key, owner in trace.given.items():
            recording = recordings.replies(key).get(owner or "")
            if recording:
                replies[key] = recording
        yield replies


def usage_of_runs(store: Store, config: str, fingerprint: str) -> list[list[Usage]]:
    """Return what each reply of each run used. A reply that names no model has its request's."""
    recordings = Recordings(store, config)
    runs = []
    for replies in _replies_given(recordings, fingerprint):
        usages = []
        for key, reply in replies.items():
            model = reply.usage.model or _body(recordings.request(request_of(key))).get("model")
            usages.append(reply.usage._replace(model=model))
        runs.append(usages)
    return runs


def swap_replies(real: Store, scratch: Store, config: str, fingerprint: str) -> None:
    """Fill the scratch store with what a system was given, the replies moved on among like requests."""
    source = Recordings(real, config)
    copy = Recordings(scratch, config)
    for replies in _replies_given(source, fingerprint):
        requests = {key: source.request(request_of(key)) for key in replies}
        for keys in _steps(requests):
            moved_on = [*keys[1:], keys[0]]
            for key, other in zip(keys, moved_on, strict=True):
                copy.keep_reply(key, replies[other])


def _steps(requests: dict[str, Json]) -> list[list[str]]:
    """Return the reply keys in groups that one step of the system sent, so that a reply keeps its form.

    A step whose instructions differ with every case is known by its settings alone.
    """
    alike = defaultdict(list)
    for key in sorted(requests):
        alike[_step_of(_body(requests[key]))].append(key)
    steps: dict[tuple[str, str], list[str]] = defaultdict(list)
    for (settings, instructions), keys in alike.items():
        steps[settings, instructions if len(keys) > 1 else ""] += keys
    return list(steps.values())


def _step_of(body: dict[str, Json]) -> tuple[str, str]:
    """Return the digests of a request's settings, with its number of turns, and of its instructions."""
    conversations = [body[key] for key in _CONVERSATIONS if isinstance(body.get(key), list)]
    turns = conversations[0] if conversations else []
    texts = (*_CONVERSATIONS, *_INSTRUCTIONS, "prompt")
    settings = {key: value for key, value in body.items() if key not in texts}
    instructions = [*map(body.get, _INSTRUCTIONS), turns[:-1][:1]]
    return digest([settings, len(turns)]), digest(instructions)


def _body(request: Json) -> dict[str, Json]:
    body = dig(request, "body")
    return body if isinstance(body, dict) else {}
