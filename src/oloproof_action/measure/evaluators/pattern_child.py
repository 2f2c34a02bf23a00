"""The program that runs a user's regular expression or JSON Schema. See patterns.py, which starts it.

Standard input has the task on its first line, then a line [seconds, value] for each value. Standard output
gets {"result": ...} for each value, and {"pattern": ...} whenever the running pattern changes.
It is run by its path, and imports nothing of ours, so that it starts quickly.
"""

import json
import re
import signal
import sys
from collections.abc import Callable
from typing import Any

_MESSAGE_CHARACTERS = 160
_MATCH_CHARACTERS = 100

Result = dict[str, Any]


def _pattern_finder(pattern: str) -> Callable[[str], Result]:
    compiled = re.compile(pattern)

    def find(text: str) -> Result:
        match = compiled.search(text)
        return {"match": match[0][:_MATCH_CHARACTERS]} if match else {}

    _say(pattern=pattern)
    return find


def _schema_validator(schema: dict[str, Any]) -> Callable[[Any], Result]:
    # Importing these takes longer than matching most suites, so a mere pattern does without.
    from jsonschema import Draft202012Validator
    from jsonschema.validators import validator_for
    from referencing import Registry

    dialect = validator_for({"$schema": str(schema.get("$schema"))}, Draft202012Validator)
    validator = dialect(schema, registry=Registry())  # an empty registry fetches no $ref

    def validate(value: Any) -> Result:
        try:
            error = next(validator.iter_errors(value), None)
        except RecursionError:
            return {"unusable": "the schema refers to itself without end"}
        except Exception as fault:  # such as a number too large to divide, or a pattern that is none
            return {"unusable": f"the schema cannot be applied to this answer ({type(fault).__name__})"}
        if error is None:
            return {}
        message = error.message  # it starts with the value, which may be long, and ends with what is wrong
        if len(message) > _MESSAGE_CHARACTERS:
            message = "…" + message[1 - _MESSAGE_CHARACTERS :]
        return {"violation": f"{error.json_path}: {message}"}

    _announce_searches()
    return validate


def _announce_searches() -> None:
    """Make `re.search`, which jsonschema calls for every pattern, say which one it is running."""
    search = re.search

    def announced(pattern: str, text: str, flags: int = 0) -> re.Match[str] | None:
        _say(pattern=pattern)
        match = search(pattern, text, flags)
        _say(pattern=None)
        return match

    re.search = announced  # type: ignore[assignment]


def _say(**message: Any) -> None:
    print(json.dumps(message), flush=True)


def main() -> None:
    task = json.loads(sys.stdin.readline())
    work = _pattern_finder(task["pattern"]) if "pattern" in task else _schema_validator(task["schema"])
    signal.signal(signal.SIGPROF, signal.SIG_DFL)  # which ends the process, whatever it is doing
    for line in sys.stdin:
        seconds, value = json.loads(line)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        result = work(value)
        signal.setitimer(signal.ITIMER_PROF, 0)
        _say(result=result)


if __name__ == "__main__":
    main()
