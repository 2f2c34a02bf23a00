"""Whether the policy's rules make sense for the metrics that they name."""

from collections.abc import Sequence

from oloproof_action.base.text import nearest
from oloproof_action.records import Case, Criterion, Range, UsageMetric
from oloproof_action.suite.compat import ErrorAt
from oloproof_action.suite.config import SOURCES, Config, EveryCriterion
from oloproof_action.suite.evaluators import JsonSchemaSpec, RegexSpec
from oloproof_action.suite.formats.documents import Document
from oloproof_action.suite.policy import Policy, Rule


def check_metrics(config: Document[Config], criteria: Sequence[Criterion]) -> None:
    metrics = config.value.metrics
    names = {
        "evaluators": [criterion.name for criterion in criteria],
        "metrics": [metric.id for metric in metrics],
    }
    seen = set()
    for section in names:
        for position, name in enumerate(names[section]):
            if name in seen:
                raise config.error((section, position), f"two metrics are named '{name}'. Rename one.")
            seen.add(name)
    for position, metric in enumerate(metrics):
        if not isinstance(metric, EveryCriterion):
            continue
        for part in metric.criteria:
            if complaint := _not_pass_fail(part, criteria):
                raise config.error(("metrics", position, "criteria"), complaint)


def _not_pass_fail(name: str, criteria: Sequence[Criterion]) -> str | None:
    """Return a complaint unless `name` is that of a pass/fail criterion."""
    pass_fail = [criterion.name for criterion in criteria if criterion.pass_fail]
    if name in pass_fail:
        return None
    return f"'{name}' is not a pass/fail criterion of this suite.{nearest(name, pass_fail)}"


def unread_expectations(config: Config, cases: Sequence[Case]) -> list[str]:
    """Return a notice if cases say what is right while only the form of answers is graded."""
    form_only = all(isinstance(evaluator, RegexSpec | JsonSchemaSpec) for evaluator in config.evaluators)
    if not form_only or all(case.expected is None for case in cases):
        return []
    return [
        "No evaluator reads the cases' `expected`, so a wrong answer passes too. "
        "Add one such as exact_match or contains, and name its criterion in the policy's rules."
    ]


def check_rules(
    policy: Policy, criteria: Sequence[Criterion], usage: Sequence[UsageMetric], error: ErrorAt
) -> None:
    seen = set()
    for position, rule in enumerate(policy.rules):
        if rule.id in seen:
            raise error(("rules", position, "id"), f"two rules have the id '{rule.id}'. Rename one.")
        seen.add(rule.id)
        if complaint := misfit(rule, criteria, usage):
            raise error(("rules", position, "metric"), f"rule '{rule.id}': {complaint}")
    lacking_direction = {criterion.name for criterion in criteria if criterion.lower_is_better is not False}
    lacking_direction -= {rule.metric for rule in policy.rules}
    for position, name in enumerate(policy.critical.criteria):
        complaint = _not_pass_fail(name, criteria)
        if not complaint and name in lacking_direction:
            complaint = f"less {name} may be better. Add a rule on it that says which, with `direction`."
        if complaint:
            raise error(("critical", "criteria", position), complaint)


def check_max_repeats(policy: Policy, replicates: int, error: ErrorAt) -> None:
    if "max_repeats" in policy.model_fields_set and policy.max_repeats < replicates:
        cause = (
            f"max_repeats is {policy.max_repeats}, but the first look alone has `replicates: {replicates}`"
        )
        raise error(("max_repeats",), f"{cause}. Raise it, or leave it out.")


def find_metric(
    name: str, criteria: Sequence[Criterion], usage: Sequence[UsageMetric]
) -> Criterion | UsageMetric | None:
    """Return the metric of this name. A source such as cost_usd stands for its mean, undeclared."""
    for criterion in criteria:
        if criterion.name == name:
            return criterion
    for metric in usage:
        if metric.id == name:
            return metric
    return UsageMetric(name, name) if name in SOURCES else None


def misfit(rule: Rule, criteria: Sequence[Criterion], usage: Sequence[UsageMetric]) -> str | None:
    """Return why this rule cannot be applied to these metrics, or None if it can."""
    metric = find_metric(rule.metric, criteria, usage)
    if metric is None:
        names = [criterion.name for criterion in criteria] + [metric.id for metric in usage]
        known = ", ".join(names)
        return f"no metric is named '{rule.metric}'.{nearest(rule.metric, names)} Use one of: {known}."
    if isinstance(metric, UsageMetric):
        complaint = _misfit_for_usage(rule, metric)
    elif metric.pairwise:
        return _misfit_for_preference(rule)
    else:
        complaint = _misfit_for_criterion(rule, metric)
    if complaint or not metric.range:
        return complaint
    return _bar_off_scale(rule, metric.range)


def _misfit_for_criterion(rule: Rule, criterion: Criterion) -> str | None:
    if rule.form == "max_ratio":
        return "max_ratio is for tokens and cost. Use a margin, or a metric such as cost_usd."
    if rule.form == "observed_count" and not criterion.pass_fail:
        return f"max_failures needs a pass/fail criterion, and '{rule.metric}' is a score. Use min."
    if criterion.lower_is_better is False or not _assumes_higher_is_better(rule):
        return None
    if criterion.lower_is_better:
        return (
            f"less {rule.metric} is better. Say so with `direction: max`, "
            "or with `direction: min` that your own score is higher when better."
        )
    return (
        f"the name '{rule.metric}' suggests that less is better. In a policy's rule, "
        "say `direction: max` if so, and `direction: min` if more is better."
    )


def _misfit_for_usage(rule: Rule, metric: UsageMetric) -> str | None:
    if rule.compares and metric.source == "latency_ms":
        return "the base's latencies usually come from another day, so no rule compares them. Use max."
    if rule.counts:
        return f"'{rule.metric}' has no failures to count. Use max or max_ratio."
    if metric.quantile and rule.over == "suite":
        return f"'{rule.metric}' is a quantile, and repeats settle only a mean. Remove `over: suite`."
    if metric.quantile and rule.form not in ("interval_threshold", "max_ratio"):
        return f"'{rule.metric}' is a quantile, which takes max, min or max_ratio."
    if _assumes_higher_is_better(rule):
        return f"less {metric.source} is usually better. Say so with `direction: max`."
    return None


def _misfit_for_preference(rule: Rule) -> str | None:
    preference = f"'{rule.metric}' is a pairwise judge's preference for the head, from -1 to 1"
    if rule.form not in ("non_inferiority", "equivalence", "superiority"):
        return f"{preference}, and takes no {rule.bar_key}. Use a margin, or `kind: superiority`."
    if rule.lower_is_better:
        return f"{preference}, so more is better. Remove `direction`, and let the rubric say what is better."
    if rule.margin is not None and rule.margin >= 1:
        return f"{preference}, so a margin of {rule.margin:g} lets every case lose. Write 10% as 0.1."
    return None


def _assumes_higher_is_better(rule: Rule) -> bool:
    takes_a_side = rule.counts or rule.form in ("non_inferiority", "superiority")
    return takes_a_side and "direction" not in rule.model_fields_set


def _bar_off_scale(rule: Rule, scale: Range) -> str | None:
    """Return a complaint about a bar such as `margin: 5` for five points, which lets everything through."""
    low, high = scale
    hint = " Write a percentage as a share: 5% is 0.05." if scale == (0, 1) else ""
    ends = f"{low:g} to {high:g}"
    if rule.margin is not None and rule.margin >= high - low:
        return f"a margin of {rule.margin:g} spans the metric's whole range, {ends}.{hint}"
    for bar in (rule.min, rule.max):
        if bar is not None and not low <= bar <= high:
            return f"{bar:g} lies outside the metric's range, {ends}.{hint}"
    return None
