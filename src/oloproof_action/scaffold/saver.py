"""The text of the script through which pydantic-evals' reports are saved."""

SAVER_TEXT = '''\
"""Runs a pydantic-evals script or test, and saves its report for oloproof-action.

    python save_eval_report.py FOLDER SCRIPT
    python save_eval_report.py FOLDER -m pytest TEST
"""

import runpy
import sys
import uuid
from pathlib import Path

from pydantic_evals import Dataset
from pydantic_evals.reporting import EvaluationReportAdapter

folder = Path(sys.argv[1])
evaluate = Dataset.evaluate


async def evaluate_and_save(*args, **kwargs):
    report = await evaluate(*args, **kwargs)
    folder.mkdir(exist_ok=True)
    (folder / f"{uuid.uuid4()}.json").write_bytes(EvaluationReportAdapter.dump_json(report, fallback=str))
    return report


Dataset.evaluate = evaluate_and_save
if sys.argv[2] == "-m":
    sys.argv = sys.argv[3:]
    runpy.run_module(sys.argv[0], run_name="__main__")
else:
    sys.argv = sys.argv[2:]
    runpy.run_path(sys.argv[0], run_name="__main__")
'''
