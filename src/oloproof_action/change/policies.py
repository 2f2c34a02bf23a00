"""Two policies in a pull request: the base's decides, with whatever the head adds or tightens."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from oloproof_action.base.values import Json, as_text
from oloproof_action.records import Criterion, Side
from oloproof_action.suite.policy import Approvals, Critical, Policy, Rule

# Keys of a rule that are stricter when lower (absent: no limit), and when higher (absent: none).
_CEILINGS = ("max", "margin", "max_failures", "max_regressions", "max_ratio", "max_missing_fraction")
_FLOORS = ("min", "min_support", "requires_manual_review")
_IDENTITY = ("metric", "form", "direction", "slice", "per")

# Settings that are stricter when higher, and when lower.
_HIGHER = (
    "confidence_level",
    "require_validated_evaluators",
    "minimum_evaluator_agreement",
    "minimum_failures_caught",
)
_LOWER = ("maximum_evaluator_bias",)
_ON_BREAKS = ("show", "review", "fail")  # from the mildest


class Policies(Struct, frozen=True, dict=True):
    head: Policy
    base: Policy | None = None

    @classmethod
    def from_json(cls, stored: dict[Side, Json]) -> "Policies":
        by_side = {side: Policy.model_validate(policy) for side, policy in stored.items()}
        return cls(**by_side)

    def as_json(self) -> dict[Side, Json]:
        written: dict[Side, Json] = {}
        if self.base:
            written["base"] = self.base.model_dump(mode="json", exclude_unset=True)
        written["head"] = self.head.model_dump(mode="json", exclude_unset=True)
        return written

    def directed(self, criteria: Sequence[Criterion]) -> "Policies":
        """Return the policies with the directions that only a tool's results show."""
        if not any(criterion.lower_is_better for criterion in criteria):
            return self
        head = self.head.directed(criteria)
        base = self.base.directed(criteria) if self.base else None
        return Policies(head, base)

    @property
    def are_written_alike(self) -> bool:
        """Whether both sides have one policy. A default that is written out may overrule what is implied."""
        written = self.as_json()
        return bool(written.get("base") == written["head"])

    @cached_property
    def relaxed(self) -> list[Rule]:
        """The base's rules that no rule of the head is as strict as."""
        relaxed = []
        for old in self.base.rules if self.base else ():
            if not any(_as_strict(new, old) for new in self.head.rules):
                relaxed.append(old)
        return relaxed

    @cached_property
    def deciding(self) -> Policy:
        base, head = self.base, self.head
        if base is None:
            return head
        block_on = list(dict.fromkeys(base.block_on + head.block_on))
        warn_on = dict.fromkeys(base.warn_on + head.warn_on)
        confirms_more = base if _may_confirm_less(base, head) else head
        stricter = {
            "rules": self.relaxed + self._head_rules(),
            "block_on": block_on,
            "warn_on": [decision for decision in warn_on if decision not in block_on],
            "critical": _either(base, head),
            "confirm_calls": confirms_more.confirm_calls,
            "confirmed_breaks": max(base.on_breaks, head.on_breaks, key=_ON_BREAKS.index),
            "max_repeats": base.max_repeats if base.has_rule_over("suite") else head.max_repeats,
        }
        for key in _HIGHER:
            stricter[key] = max(getattr(base, key), getattr(head, key))
        for key in _LOWER:
            stricter[key] = min(getattr(base, key), getattr(head, key))
        return base.model_copy(update=stricter)

    def _head_rules(self) -> list[Rule]:
        """Return the head's rules, less those that only relax a rule of the base."""
        relaxed = {rule.id: rule for rule in self.relaxed}
        rules = []
        for rule in self.head.rules:
            if rule.id not in relaxed:
                rules.append(rule)
            elif not _as_strict(relaxed[rule.id], rule):  # it is stricter in some other way
                rules.append(rule.model_copy(update={"id": f"{rule.id} (head)"}))
        return rules

    def weakenings(self) -> Iterator[str]:
        if self.base is None:
            return
        by_id = {rule.id: rule for rule in self.head.rules}
        for old in self.relaxed:
            if old.id in by_id:
                edits = ", ".join(_loosened(old, by_id[old.id]))
                yield f"rule {old.id}: {edits}"
            else:
                yield f"rule {old.id} removed"
        yield from _loosened_settings(self.base, self.head)
        yield from _sidestepped(self.base, self.deciding)


def _as_strict(new: Rule, old: Rule) -> bool:
    return not any(_loosened(old, new))


def _loosened(old: Rule, new: Rule) -> Iterator[str]:
    if (old.over, new.over) == ("traffic", "suite"):
        yield _arrow("over", old.over, new.over)
    for key in (*_IDENTITY, *_CEILINGS, *_FLOORS):
        before, after = getattr(old, key), getattr(new, key)
        if not _is_looser(key, before, after):
            continue
        if key == "slice":
            yield _arrow("scope", old.scope, new.scope)
        else:
            yield _arrow("kind" if key == "form" else key, before, after)


def _is_looser(key: str, before: Json, after: Json) -> bool:
    """Return whether a rule lets more through, or something else, once this key has its new value."""
    if key in _IDENTITY:
        return bool(before != after)
    if before is None or after is None:
        return before is not None
    return bool(after > before if key in _CEILINGS else after < before)


def _dropped(setting: str, before: Sequence[str], after: Sequence[str]) -> Iterator[str]:
    for entry in before:
        if entry not in after:
            yield f"{setting} no longer has {entry}"


def _loosened_settings(old: Policy, new: Policy) -> Iterator[str]:
    for key in (*_HIGHER, *_LOWER):
        before, after = getattr(old, key), getattr(new, key)
        is_looser = after < before if key in _HIGHER else after > before
        if is_looser:
            yield _arrow(key, before, after)
    yield from _dropped("block_on", old.block_on, new.block_on)
    yield from _dropped("warn_on", old.warn_on, new.warn_on + new.block_on)
    if (old.critical.when, new.critical.when) == ("failing", "regressed"):
        yield _arrow("critical.when", "failing", "regressed")
    yield from _dropped("critical.ids", old.critical.ids, new.critical.ids)
    for key, value in old.critical.values:
        if (key, value) not in new.critical.values:
            yield f"critical.metadata no longer has {key}={value}"
    if old.critical.criteria or new.critical.criteria:
        yield from _dropped("critical.criteria", sorted(old.critical_names), sorted(new.critical_names))
    if old.has_rule_over("suite") and new.max_repeats != old.max_repeats:
        yield _arrow("max_repeats", old.max_repeats, new.max_repeats)
    if _may_confirm_less(old, new):
        yield _arrow("confirm_calls", old.confirm_calls, new.confirm_calls)
    if _ON_BREAKS.index(new.on_breaks) < _ON_BREAKS.index(old.on_breaks):
        yield _arrow("confirmed_breaks", old.on_breaks, new.on_breaks)
    if new.reruns.error_budget > old.reruns.error_budget:
        yield _arrow("reruns.error_budget", old.reruns.error_budget, new.reruns.error_budget)
    for decision in new.approvals.lift:
        if decision not in old.approvals.lift:
            yield f"approvals.lift gains {decision}"
    if _openness(new.approvals) > _openness(old.approvals):
        yield _arrow("approvals.allow_author", old.approvals.allow_author, new.approvals.allow_author)


def _may_confirm_less(old: Policy, new: Policy) -> bool:
    """Return whether `confirm_calls` may have fallen. Its default depends on the suite."""
    if old.confirm_calls is None or new.confirm_calls is None:
        return old.confirm_calls != new.confirm_calls
    return new.confirm_calls < old.confirm_calls


def _sidestepped(old: Policy, new: Policy) -> Iterator[str]:
    """Yield the edits that look stricter, and can still let through what the base would block."""
    for metric in dict.fromkeys(rule.metric for rule in old.rules):
        if old.lower_is_better(metric) != new.lower_is_better(metric):
            yield f"an added rule changes which way is better for {metric}"
    leads_to = {}
    for key in (*_HIGHER, *_LOWER):
        before, after = getattr(old, key), getattr(new, key)
        if before != after:
            decision = "INSUFFICIENT_EVIDENCE" if key == "confidence_level" else "MANUAL_REVIEW"
            leads_to[_arrow(key, before, after)] = decision
    for rule in old.rules:
        kept = [each for each in new.rules if _as_strict(each, rule)]
        if not rule.requires_manual_review and all(each.requires_manual_review for each in kept):
            leads_to[f"rule {rule.id}: requires_manual_review"] = "MANUAL_REVIEW"
        if rule.over == "suite" and all(each.over == "traffic" for each in kept):
            leads_to[f"rule {rule.id}: over suite → traffic"] = "INSUFFICIENT_EVIDENCE"
    for change, decision in leads_to.items():
        if new.block_on and decision not in new.block_on:
            yield f"{change} can turn a block into {decision}, which block_on allows"


def _openness(approvals: Approvals) -> int:
    return [False, "admin", True].index(approvals.allow_author)


def _either(of_base: Policy, of_head: Policy) -> Critical:
    base, head = of_base.critical, of_head.critical
    criteria = []
    if base.criteria or head.criteria:
        criteria = sorted(of_base.critical_names | of_head.critical_names)
    metadata: dict[str, list[str]] = {}
    for key, value in base.values + head.values:
        metadata.setdefault(key, []).append(value)
    when = "failing" if "failing" in (base.when, head.when) else "regressed"
    return Critical(when=when, ids=base.ids + head.ids, metadata=metadata, criteria=criteria)


def _arrow(key: str, before: Json, after: Json) -> str:
    def shown(value: Json) -> str:
        if isinstance(value, float) and value == round(value, 2):
            return f"{value:.2f}"
        return "none" if value is None else as_text(value)

    return f"{key} {shown(before)} → {shown(after)}"
