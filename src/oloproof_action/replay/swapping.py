"""For a rehearsal: what a run's recordings cost, and a copy in which each request has another's reply."""

from collections import defaultdict

from oloproof_action.base.values import Json, dig, digest
from oloproof_action.providers.usage import Usage
from oloproof_action.replay.recordings import Recording, Recordings
from oloproof_action.replay.replay import free_history
from oloproof_action.replay.traces import request_of
from oloproof_action.store.store import Store

_CONVERSATIONS = ("messages", "input", "contents")
_INSTRUCTIONS = ("system", "instructions", "systemInstruction")


def _replies_given(store: Store, config: str, fingerprint: str) -> list[dict[str, Recording]]:
    """Return the replies that a system was given when it ran alone: for each slot, by reply key."""
    recordings = Recordings(store, config)
    slots = []
    for trace in recordings.traces(free_history(fingerprint)).values():
        replies = {key: recordings.replies(key).get(owner or "") for key, owner in trace.given.items()}
        slots.append({key: recording for key, recording in replies.items() if recording})
    return slots


def usage_of_runs(store: Store, config: str, fingerprint: str) -> list[list[Usage]]:
    """Return what each of those replies used, under the model that was asked for if it names none."""
    recordings = Recordings(store, config)
    runs = []
    for replies in _replies_given(store, config, fingerprint):
        usages = []
        for key, reply in replies.items():
            model = reply.usage.model or _body(recordings.request(request_of(key))).get("model")
            usages.append(reply.usage._replace(model=model))
        runs.append(usages)
    return runs


def swap_replies(real: Store, scratch: Store, config: str, fingerprint: str) -> None:
    """Fill the scratch store with what a system was given, the replies moved on among like requests."""
    source, copy = Recordings(real, config), Recordings(scratch, config)
    for replies in _replies_given(real, config, fingerprint):
        requests = {key: source.request(request_of(key)) for key in replies}
        for keys in _steps(requests):
            for key, other in zip(keys, [*keys[1:], keys[0]], strict=True):
                copy.keep_reply(key, replies[other])


def _steps(requests: dict[str, Json]) -> list[list[str]]:
    """Return the reply keys in groups that one step of the system sent, so that a reply keeps its form.

    A step whose instructions differ with every case is known by its settings alone.
    """
    alike: dict[str, list[str]] = defaultdict(list)
    for key in sorted(requests):
        alike[digest([_settings(requests[key]), _instructions(requests[key])])].append(key)
    steps: dict[str, list[str]] = defaultdict(list)
    for name, keys in alike.items():
        request = requests[keys[0]]
        steps[name if len(keys) > 1 else digest(_settings(request))] += keys
    return list(steps.values())


def _settings(request: Json) -> Json:
    """Return a request less its texts, of which only the number of turns is kept."""
    body = _body(request)
    texts = (*_CONVERSATIONS, *_INSTRUCTIONS, "prompt")
    return [{key: value for key, value in body.items() if key not in texts}, len(_turns(request))]


def _instructions(request: Json) -> Json:
    body = _body(request)
    return [[body.get(key) for key in _INSTRUCTIONS], _turns(request)[:-1][:1]]


def _turns(request: Json) -> list[Json]:
    conversations = [_body(request).get(key) for key in _CONVERSATIONS]
    return next((turns for turns in conversations if isinstance(turns, list)), [])


def _body(request: Json) -> dict[str, Json]:
    body = dig(request, "body")
    return body if isinstance(body, dict) else {}
