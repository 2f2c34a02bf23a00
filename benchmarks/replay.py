"""Counts the requests that a pull request pays for under `system.replay`, after a push to main.

Run it as `python benchmarks/replay.py [EDITS]`. It exits 1 if it misses a target.
"""

import random
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.project import NO_REGRESSION, Project
from support.provider import chat
from support.replaying import APP, Model, add_comment, reword, set_up

# The chance that each case passes. The first eight are critical.
MILD = [*[1] * 6, 0.92, 0.92, 0.3, 0.5, 0.7, 0.85, 0.15, 0.6, *[0] * 7, *[1] * 29]
CRITICAL = 8
DATE = r"(?<=Today is )\d+-\d+-\d+"


def stored_main(folder, model, cases, app=APP, **system):
    """Return a project under the policy that `init` writes, whose main has been pushed."""
    project = Project(tempfile.mkdtemp(dir=folder))
    set_up(project, model, cases=cases, system=system)
    project.write("app.py", app)
    project.cases(cases, lambda n: {"critical": n < CRITICAL})
    project.policy(NO_REGRESSION | {"over": "suite"})
    project.commit()
    project.run(warm=True)
    model.count()
    return project


def report(is_met, text):
    print(f"{text}{'' if is_met else ' MISSED'}", flush=True)
    return is_met


def refactored(project, model):
    """Return the requests that a comment costs, and how many answers then differ between the sides."""
    add_comment(project)
    result = project.compare()
    assert result.decision == "PASS", result.decision
    outputs = {"base": {}, "head": {}}
    for each in result.evidence.measurements.executions:
        outputs[each.side][each.case_id, each.repeat] = each.output
    flips = sum(outputs["head"][slot] != output for slot, output in outputs["base"].items())
    return model.count(), flips


def refactor(folder, model):
    requests, flips = refactored(stored_main(folder, model, 100), model)
    return report(requests <= 5 and not flips, f"A refactor of 100 cases: {requests} requests, {flips} flips")


def next_day(folder, model, ignored):
    today = Path(folder, "today")
    today.write_text("2027-01-31")
    app = APP.replace('"content": prompt', f'"content": prompt + " Today is " + open({str(today)!r}).read()')
    project = stored_main(folder, model, 100, app, replay_ignore=[DATE] if ignored else None)
    today.write_text("2027-02-01")
    requests, flips = refactored(project, model)
    setting = "with" if ignored else "without"
    text = f"The same on the next day, {setting} replay_ignore: {requests} requests, {flips} flips"
    return report(not flips and (requests <= 5 or not ignored), text)


def harmless_edits(folder, model, edits, rng):
    paid, blocked = [], 0
    for _ in range(edits):
        project = stored_main(folder, model, len(MILD))
        touched = rng.sample(range(len(MILD)), len(MILD) // 10)
        reword(project, {str(n): "Be brief." for n in touched})
        blocked += project.compare().exit_code != 0
        paid.append(model.count())
    mean = statistics.mean(paid)
    text = f"A harmless edit to a tenth of 50 cases: {mean:.0f} requests on average, of {sorted(paid)}"
    return report(mean < len(MILD), f"{text}; {blocked} of {edits} blocked")


def main():
    edits = int(sys.argv[1]) if sys.argv[1:] else 100
    rng = random.Random(22)

    def mildly_noisy(call):
        case = int(call.body["messages"][1]["content"].split()[-1])
        return chat({"label": "yes" if rng.random() < MILD[case % len(MILD)] else "no"})

    with Model() as model, tempfile.TemporaryDirectory() as folder:
        model.answer = mildly_noisy
        met = [
            refactor(folder, model),
            next_day(folder, model, ignored=False),
            next_day(folder, model, ignored=True),
            harmless_edits(folder, model, edits, random.Random(22)),
        ]
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
