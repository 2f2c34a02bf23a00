"""What one run may spend, and what it has spent."""

import threading
import time
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from msgspec.structs import replace

from oloproof_action.errors import Cause
from oloproof_action.providers.prices import cost_for_budget
from oloproof_action.providers.usage import Usage
from oloproof_action.records import Caveat, Problem, RunState, Spending
from oloproof_action.suite.config import BudgetSpec, Price

_NO_USAGE = "which report no usage. Have them include it, or set `budget.calls`."
_NO_PRICE = "whose model has no price. Add it under `pricing`."


class Budget:
    """Calls in flight finish, so minutes, dollars and tokens can overshoot by that much."""

    def __init__(self, limits: BudgetSpec) -> None:
        self.calls: Counter[str] = Counter()
        self.exhausted: str | None = None  # the limit that was reached, as the config writes it
        self._limits = limits.model_dump(exclude_none=True)
        self._spent = {"calls": 0.0, "usd": 0.0, "tokens": 0.0, "minutes": 0.0}
        self.notices: list[Caveat] = []
        self._started = time.monotonic()
        self._lock = threading.Lock()

    def allow(self, kind: Literal["system", "judge"], free: bool = False) -> bool:
        """Count one call, or refuse it. A `free` one is charged only if it turns out to need the model."""
        is_allowed = not (self.exhausted or self.is_out_of_time()) if free else self.charge()
        if is_allowed:
            with self._lock:
                self.calls[kind] += 1
        return is_allowed

    def charge(self) -> bool:
        """Take one call from the limits, or refuse it."""
        with self._lock:
            self._spent["minutes"] = (time.monotonic() - self._started) / 60
            for name, limit in self._limits.items():
                if self._spent[name] >= limit:
                    self.exhausted = f"{name}: {limit:g}"
                    return False
            self._spent["calls"] += 1
            return True

    def spending(self, of_judges: Spending | None = None) -> Spending:
        """Return the calls that were made so far, with the judges' fuller account if there is one."""
        return replace(
            of_judges or Spending(judge_calls=self.calls["judge"]),
            system_calls=self.calls["system"],
            model_requests=self.calls["model"],
            replayed_requests=self.calls["replayed"],
            usd=self._spent["usd"] or None,
        )

    def is_out_of_time(self) -> bool:
        """Return whether `minutes` have passed, for work that is slow without making a call."""
        limit = self._limits.get("minutes")
        if limit is None:
            return False
        seconds = time.monotonic() - self._started
        if seconds < limit * 60:
            return False
        self.exhausted = f"minutes: {limit:g}"
        return True

    def refund(self, kind: Literal["system", "judge"], calls: int) -> None:
        """Take back calls that were counted, and turned out to have reached nothing."""
        with self._lock:
            self._spent["calls"] -= calls
            self.calls[kind] -= calls

    def problem(self) -> Problem | None:
        if self.exhausted is None:
            return None
        message = f"The run reached its budget ({self.exhausted}). Raise `budget`, or go on from here."
        return Problem(RunState.PARTIAL, Cause.BUDGET, message)

    def spend_on_system(self, usage: Usage, pricing: Sequence[Price]) -> None:
        self.spend_on("some of the system's calls", usage, pricing)

    def spend_on(self, what: str, usage: Usage, pricing: Sequence[Price]) -> None:
        """Count what a reply or an answer used, and say so if it cannot be counted against a limit."""
        usd = cost_for_budget(usage, pricing) if "usd" in self._limits else None
        if usd or usage.total_tokens:
            with self._lock:
                self._spent["usd"] = round(self._spent["usd"] + (usd or 0), 12)
                self._spent["tokens"] += usage.total_tokens
        has_tokens = usage.input_tokens is not None or usage.output_tokens is not None
        if not has_tokens:
            self.note_uncounted("tokens", what, _NO_USAGE)
        if usd is None:
            self.note_uncounted("usd", what, _NO_PRICE if has_tokens else _NO_USAGE)

    def note_uncounted(self, limit: Literal["usd", "tokens"], what: str, why: str) -> None:
        if limit not in self._limits:
            return
        notice = Caveat(f"`budget.{limit}` does not count {what}, {why}")
        with self._lock:
            if notice not in self.notices:
                self.notices.append(notice)
