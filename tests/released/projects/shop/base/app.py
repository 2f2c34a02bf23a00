import json
import pathlib

WRONG = json.loads(pathlib.Path(__file__).with_name("wrong.json").read_text())


def answer(case):
    n = case["n"]
    if n == 7:
        raise KeyError("no such order")
    if n == 8 and 0 in WRONG and pathlib.Path.home().joinpath("outage").exists():
        raise ConnectionError("the provider is down")
    quality = "bad" if n in WRONG else "good"
    return {
        "label": "no" if n in WRONG else "yes",
        "text": f"A {quality} réponse to question {n}",
        "model": "small",
        "usage": {"input_tokens": 20, "output_tokens": n},
    }
