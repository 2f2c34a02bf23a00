import json
import os
import pathlib
import urllib.request

RUSHED = json.loads(pathlib.Path(__file__).with_name("rushed.json").read_text())


def answer(case):
    prompt = f"{'Hurry' if case['n'] in RUSHED else 'Think'}: question {case['n']}"
    body = {"model": "small", "messages": [{"role": "user", "content": prompt}]}
    request = urllib.request.Request(
        os.environ.get("OPENAI_BASE_URL", "https://api.openai.com/v1") + "/chat/completions",
        json.dumps(body).encode(),
        {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}", "Content-Type": "application/json"},
    )
    with urllib.request.urlopen(request) as reply:
        return json.loads(json.load(reply)["choices"][0]["message"]["content"])
