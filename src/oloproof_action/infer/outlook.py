"""Whether more repeats would probably settle a rule over the suite. An outlook never passes or fails one."""

import math
from statistics import NormalDist

import numpy as np
from msgspec.structs import replace

from oloproof_action.infer.samples import Sample
from oloproof_action.records import Bar, Interval, Look

_PLAUSIBLE = 2  # standard errors from the estimate


def chance_of_settling(sample: Sample, bar: Bar, last: Look, compares: bool) -> float:
    """Return the chance that the interval at the last look lies on one side of the bar.

    The interval is the one that the repeats so far would give if they recurred, and noise then shifts it.
    Most changes are harmless, so a comparison gets the benefit of the doubt that this one is too.
    """
    by_group = np.arange(sample.units).reshape(sample.groups, sample.repeats)
    repeats_in_turn = np.arange(last.repeats) % sample.repeats
    units = by_group[:, repeats_in_turn].ravel()
    recurring = replace(sample, low=sample.low[units], high=sample.high[units])
    interval = recurring.interval(last.alpha, last.alpha)

    if sample.repeats > 1:
        variance = sample.low[by_group].var(axis=1, ddof=1).mean()
    else:  # one repeat cannot tell noise from differences between cases, so all of it may be noise
        variance = sample.low.var()
    to_come = 1 - sample.repeats / last.repeats
    noise = math.sqrt(variance * to_come / len(units)) + 1e-12
    doubt = to_come * math.sqrt(variance / sample.units)  # about the estimate, as far as it moves the last
    shifts = [NormalDist(0, math.hypot(noise, doubt))]
    if compares:
        furthest = _PLAUSIBLE * doubt
        toward_no_change = np.clip(-to_come * (sample.mean or 0), -furthest, furthest)
        shifts.append(NormalDist(toward_no_change, noise))
    return max(_chance_of_one_side(interval, bar, shift) for shift in shifts)


def _chance_of_one_side(interval: Interval, bar: Bar, shift: NormalDist) -> float:
    if interval.lower is None or interval.upper is None:
        return 0.0
    minimum = -math.inf if bar.minimum is None else bar.minimum
    maximum = math.inf if bar.maximum is None else bar.maximum
    passes = max(shift.cdf(maximum - interval.upper) - shift.cdf(minimum - interval.lower), 0)
    fails = shift.cdf(minimum - interval.upper) + 1 - shift.cdf(maximum - interval.lower)
    return passes + fails
