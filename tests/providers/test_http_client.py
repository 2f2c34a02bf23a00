"""Retries, deadlines and rate limits, which systems and judges share."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest

from oloproof_action.providers.errors import asked_wait
from oloproof_action.providers.http import HttpClient, JsonRequest
from oloproof_action.providers.rate_limits import RateLimit, RateLimits
from support.provider import Provider, Reply

GEMINI = {"error": {"details": [{"@type": "QuotaFailure"}, {"@type": "RetryInfo", "retryDelay": "37.5s"}]}}


@pytest.mark.parametrize(
    ("headers", "body", "seconds"),
    [
        ({"retry-after": "60"}, {}, 60),
        ({"retry-after": "60", "retry-after-ms": "1500"}, {}, 1.5),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, {}, 0),
        ({}, GEMINI, 37.5),
        ({}, [GEMINI], 37.5),
        ({"retry-after": "soon"}, {}, None),
        ({}, {"error": "slow down"}, None),
    ],
)
def test_the_wait_that_a_server_asks_for(headers, body, seconds):
    assert asked_wait(httpx.Response(429, headers=headers, json=body)) == seconds


def refusals_until(opens_at, asked_s):
    """When one caller is let in, or gives up, and how often it was refused."""
    limit, refusals, now = RateLimit(), 0, 0
    while True:
        now += 0.05
        if not limit.take_turn(now):
            continue
        if now >= opens_at or not limit.note_refused(now, now, asked_s):
            return now, refusals
        refusals += 1


@pytest.mark.parametrize("asked_s", [60, 120])
def test_a_pause_lasts_as_long_as_asked(asked_s):
    assert refusals_until(asked_s, asked_s) == (pytest.approx(asked_s, abs=0.2), 1)


@pytest.mark.parametrize("opens_at", [10, 30, 60, 110])
def test_without_a_hint_the_wait_grows_and_overshoots_little(opens_at):
    let_in_at, refusals = refusals_until(opens_at, None)
    assert opens_at <= let_in_at < opens_at * 1.17 and refusals < 35


@pytest.mark.parametrize(("asked_s", "given_up_by"), [(None, 145), (60, 121), (0.1, 10), (121, 1)])
def test_an_endpoint_that_never_opens_is_given_up(asked_s, given_up_by):
    assert refusals_until(10_000, asked_s)[0] < given_up_by


def test_without_a_hint_one_call_finds_out_for_all():
    limit = RateLimit()
    assert limit.note_refused(1, 2, None) and limit.note_refused(1, 2.1, None)
    assert [limit.take_turn(now) for now in (2.4, 2.5, 2.6)] == [False, True, False]
    limit.note_accepted(2.5)
    assert limit.take_turn(2.7) and limit.take_turn(2.7)


def send(provider, timeout_s=30, rate_limits=None, may_retry=lambda: True):
    with closing(HttpClient(timeout_s, threading.Event(), rate_limits or RateLimits(), False)) as client:
        return client.send(JsonRequest(provider.url, {}), may_retry)


def test_a_rate_limit_pauses_every_client_of_its_endpoint_and_is_no_timeout():
    arrivals, refused, limits = [], threading.Event(), RateLimits()

    def answer(call):
        arrivals.append(time.monotonic())
        return Reply({}, 429, {"retry-after": "1.2"}) if len(arrivals) == 1 else Reply({})

    def may_retry():
        refused.set()
        return True

    with Provider(answer) as provider, ThreadPoolExecutor() as threads:
        first = threads.submit(send, provider, 1, limits, may_retry)
        refused.wait()
        second = send(provider, 1, limits)
        assert [(done.received.status_code, done.retries) for done in (first.result(), second)] == [
            (200, 1),
            (200, 0),
        ]
    assert min(arrivals[1:]) - arrivals[0] >= 1.2 > first.result().trying_s + first.result().waiting_s


def test_the_budget_can_refuse_a_retry():
    allowed = iter([True, False])
    with Provider(lambda call: Reply({}, 503, {"retry-after": "0"})) as provider:
        exchange = send(provider, may_retry=lambda: next(allowed))
    assert (exchange.received.status_code, exchange.retries, len(provider.calls)) == (503, 1, 2)
