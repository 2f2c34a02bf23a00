"""Writes outcomes with the keys that each tool's importer reads. Real files are in importers/exports.

An outcome is a verdict, GRADER_FAILED, or the text of the system's error.
"""

import json
from html import escape

GRADER_FAILED = "API error: 503"


def _is_error(outcome):
    return isinstance(outcome, str)


def _is_systems_error(outcome):
    return _is_error(outcome) and outcome != GRADER_FAILED


def scores(outcomes):
    rows = ["case_id,criterion,score,error"]
    for n, outcome in enumerate(outcomes):
        rows.append(f'c{n},pass,,"{outcome}"' if _is_error(outcome) else f"c{n},pass,{int(outcome)},")
    return "\n".join(rows)


def wide_table(outcomes):
    rows = ["name,pass,error"]
    for n, outcome in enumerate(outcomes):
        rows.append(f'c{n},,"{outcome}"' if _is_error(outcome) else f"c{n},{int(outcome)},")
    return "\n".join(rows)


def _junit(outcomes, name, failure):
    cases = []
    for n, outcome in enumerate(outcomes):
        body = "" if outcome is True else failure(outcome and escape(outcome))
        cases.append(f'<testcase classname="evals" name="{name(n)}">{body}</testcase>')
    return f"<testsuites><testsuite>{''.join(cases)}</testsuite></testsuites>"


def pytest(outcomes):
    def failure(error):
        message = f"RuntimeError: {error}" if error == GRADER_FAILED else error
        return f'<failure message="{message or "assert False"}"/>'

    return _junit(outcomes, lambda n: f"test_case[{n}]", failure)


def jest(outcomes):
    def failure(error):
        return f"<failure>Error: {error or 'expect(received).toBe(expected)'}</failure>"

    return _junit(outcomes, lambda n: f"answers {n // 3}", failure)  # three tests share each name


def promptfoo(outcomes):
    results = []
    for n, outcome in enumerate(outcomes):
        result = {"testCase": {"vars": {"n": n}}, "success": outcome is True}
        if _is_systems_error(outcome):
            result |= {"error": outcome, "failureReason": 2}
        else:
            check = {"pass": outcome is True, "reason": outcome if _is_error(outcome) else ""}
            result |= {"response": {"output": "text"}, "gradingResult": {"componentResults": [check]}}
        results.append(result)
    return json.dumps(results)


def inspect(outcomes):
    samples = []
    for n, outcome in enumerate(outcomes):
        sample = {"id": f"c{n}", "epoch": 1, "input": str(n)}
        if _is_systems_error(outcome):
            sample["error"] = {"message": outcome}
        else:
            explanation = "Grade not found in model output" if _is_error(outcome) else ""
            grade = {"value": "C" if outcome is True else "I", "explanation": explanation}
            sample |= {"output": {"completion": "text"}, "scores": {"match": grade}}
        samples.append(sample)
    return json.dumps({"eval": {}, "status": "success", "samples": samples})


def deepeval(outcomes):
    tests = []
    for n, outcome in enumerate(outcomes):
        if _is_systems_error(outcome):
            continue  # such a test never reaches DeepEval
        metric = {"name": "Correct", "success": outcome is True, "threshold": 0.5}
        metric |= {"error": outcome} if _is_error(outcome) else {"score": float(outcome)}
        test = {"name": f"c{n}", "input": str(n), "actualOutput": "text", "success": outcome is True}
        tests.append(test | {"metricsData": [metric]})
    return json.dumps({"testCases": tests})


def pydantic_evals(outcomes):
    cases, failures = [], []
    for n, outcome in enumerate(outcomes):
        case = {"name": f"c{n}", "inputs": n, "output": "text", "scores": {}, "assertions": {}}
        if _is_systems_error(outcome):
            failures.append(case | {"error_message": outcome})
        elif _is_error(outcome):
            cases.append(case | {"evaluator_failures": [{"name": "Judge", "error_message": outcome}]})
        else:
            cases.append(case | {"assertions": {"Judge": {"value": outcome}}})
    return json.dumps({"cases": cases, "failures": failures})


def evalite(outcomes):
    results = []
    for n, outcome in enumerate(outcomes):
        if _is_error(outcome):
            results.append({"input": n, "status": "fail", "output": outcome})
        else:
            results.append(
                {"input": n, "status": "success", "scores": [{"name": "a", "score": int(outcome)}]}
            )
    return json.dumps({"run": {}, "evals": [{"name": "faq", "status": "success", "results": results}]})


WRITERS = {
    writer.__name__: writer
    for writer in (scores, pytest, jest, promptfoo, inspect, deepeval, pydantic_evals, evalite)
}
