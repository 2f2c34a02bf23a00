"""What all rules together make of a prompt edit, which touches every case, and what that costs."""

import csv
import os
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from simulation import Suite, coin_flips, margin_policy
from tables import share, table

from oloproof_action.records import Criterion, Decision, Move
from oloproof_action.suite.policy import Policy

RUNS = int(os.environ.get("RUNS", 1000))
CRITICAL = 8  # of every 50 cases
MARGIN = 0.05

# Each case's chance of passing. The first eight are critical.
MILD = np.array([1] * 6 + [0.92] * 2 + [0.3, 0.5, 0.7, 0.85, 0.15, 0.6] + [0] * 7 + [1] * 29, dtype=float)


class Setting(NamedTuple):
    """A suite and its policy. `chances(rng)` returns each case's true chance, and a grader then errs."""

    chances: object
    policy: Policy = margin_policy()
    critical: int = CRITICAL
    misgraded: float = 0.0


SUITES = {"Mild": Setting(lambda rng: MILD), "Judged": Setting(lambda rng: MILD, misgraded=0.03)}


# Edits. Each is given the base's true chances, and returns the head's.


def harmless(base, setting):
    return base


def last_case_falls_to(chance):
    return lambda base, setting: np.append(base[:-1], chance)


def critical_case_falls_to(chance):
    return lambda base, setting: np.append(chance, base[1:])


def all_lose(points):
    """The measured pass rate drops by exactly so much, and every case loses in proportion to its chance."""
    return lambda base, setting: base * (1 - points / (1 - 2 * setting.misgraded) / base.mean())


def on_the_margin(base, setting):
    return all_lose(setting.policy.rules[0].margin)(base, setting)


class Outcome(NamedTuple):
    runs: int
    decisions: Counter
    calls: float  # on average, for both sides and with nothing stored
    false_breaks: int  # runs in which a case whose chance did not change was called broken

    def count(self, what):
        if what == "blocked":
            return self.runs - self.decisions[Decision.PASS]
        return self.false_breaks if what == "called broken" else self.decisions[what]


def play(setting, edit, runs):
    rng = np.random.default_rng(1)
    criteria = [Criterion(name) for name in dict.fromkeys(rule.metric for rule in setting.policy.rules)]
    decisions, calls, false_breaks = Counter(), 0, 0
    for _ in range(runs):
        base = setting.chances(rng)
        head = edit(base, setting)
        as_graded = (setting.misgraded + (1 - 2 * setting.misgraded) * side for side in (base, head))
        scores = coin_flips(rng, *as_graded)
        suite = Suite(len(base), scores, lambda n: {"critical": n < setting.critical}, criteria, True)
        run = suite.run(setting.policy)
        decisions[run.decision] += 1
        calls += run.calls
        broken = [int(test.case.id) for test in run.findings.tests if test.move is Move.BROKE]
        false_breaks += bool((base[broken] == head[broken]).any())
    return Outcome(runs, decisions, calls / runs, false_breaks)


class Row(NamedTuple):
    """An edit and what is counted of it. A target has a value for each of `SUITES`."""

    edit: object
    counted: str
    at_least: tuple = (0, 0)
    at_most: tuple = (1, 1)
    most_calls: tuple = (np.inf, np.inf)


ROWS = {
    "Harmless": Row(harmless, "blocked", at_most=(0.02, 0.06), most_calls=(750, 1100)),
    "One case dies": Row(last_case_falls_to(0), "blocked", at_least=(0.97, 0.97), most_calls=(450, 550)),
    "One case falls to 20%": Row(last_case_falls_to(0.2), "blocked", at_least=(0.97, 0.97)),
    "A critical case dies": Row(critical_case_falls_to(0), "FAIL", at_least=(0.97, 0.97)),
    "A critical case falls to 50%": Row(critical_case_falls_to(0.5), "FAIL", at_least=(0.97, 0.97)),
    "A critical case falls to 75%": Row(critical_case_falls_to(0.75), "blocked", at_least=(0.85, 0.7)),
    "A critical case falls to 90%": Row(critical_case_falls_to(0.9), "blocked"),
    "The true drop is on the margin": Row(on_the_margin, "PASS", at_most=(0.025, 0.025)),
    "All lose 15 points": Row(all_lose(0.15), "FAIL"),
}
TARGETED = [name for name, row in ROWS.items() if row != Row(row.edit, row.counted)]
MOST_FALSE_BREAKS = 0.025


def meets(row, column, outcome):
    rate = outcome.count(row.counted) / outcome.runs
    is_within = (
        row.at_least[column] <= rate <= row.at_most[column] and outcome.calls <= row.most_calls[column]
    )
    return is_within and outcome.false_breaks <= MOST_FALSE_BREAKS * outcome.runs


def measure(settings, runs):
    """Print a table of every row in every setting, and return the outcomes by row."""
    outcomes = {
        name: [play(each, row.edit, runs) for each in settings.values()] for name, row in ROWS.items()
    }
    lines = []
    for name, row in ROWS.items():
        line = [f"{name}: {row.counted}"]
        for outcome in outcomes[name]:
            line += [share(outcome.count(row.counted), runs), f"{outcome.calls:,.0f}"]
        lines.append(line)
    line = ["An unchanged case is called broken, in the worst row"]
    for column in zip(*outcomes.values(), strict=True):
        line += [share(max(outcome.false_breaks for outcome in column), runs), ""]
    table(["The edit", *(title for name in settings for title in (name, "Calls"))], [*lines, line])
    return outcomes


def gate():
    outcomes = measure(SUITES, RUNS)
    return all(meets(ROWS[name], *cell) for name, cells in outcomes.items() for cell in enumerate(cells))


# Other suites, without targets


def drawn_from(name):
    """Return the chances of 50 cases of a public pair, in which one system was run several times.

    A case's chance is its pass rate there. The critical cases, and the last, are among those that pass most.
    """
    scores = defaultdict(list)
    for side in ("base", "head"):
        with Path(os.environ["PAIRS"], f"{name}.{side}.csv").open() as file:
            for row in csv.DictReader(file):
                scores[row["case_id"]].append(float(row["score"]))
    rates = np.array([np.mean(of_case) for of_case in scores.values()])
    return lambda rng: np.concatenate(
        [[1], rng.choice(rates[rates >= 0.9], CRITICAL - 1), rng.choice(rates, 49 - CRITICAL), [1]]
    )


def others():
    three_rules = [{"id": name, "metric": name, "margin": MARGIN, "over": "suite"} for name in "abc"]
    twenty = MILD[[0, 1, 7, 8, 10, 13, *range(14, 17), *range(39, 50)]]
    settings = {
        "20 cases": Setting(lambda rng: twenty, critical=3),
        "Three rules": Setting(lambda rng: MILD, Policy(rules=three_rules)),
    }
    if "PAIRS" in os.environ:
        settings["CRUXEval"] = Setting(drawn_from("cruxeval_same_system_5_repeats"))
        settings["τ-bench"] = Setting(drawn_from("tau_airline_same_system"))
    measure(settings, RUNS // 10)
    as_init_writes = margin_policy(confirmed_breaks="show")
    large = np.concatenate([MILD[:CRITICAL], np.repeat(MILD[CRITICAL:], 12)[-492:]])
    measure({"500 cases": Setting(lambda rng: large, as_init_writes)}, RUNS // 25)

    wider = [play(each._replace(policy=margin_policy(0.1)), harmless, RUNS // 5) for each in SUITES.values()]
    cells = [
        cell for each in wider for cell in (share(each.count("blocked"), each.runs), f"{each.calls:,.0f}")
    ]
    table(["At 10 points", "Mild", "Calls", "Judged", "Calls"], [["Harmless: blocked", *cells]])
    return True
