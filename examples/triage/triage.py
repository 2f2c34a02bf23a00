"""Sorts a support ticket with one request to a model, through the openai protocol."""

import json
import os
from pathlib import Path
from urllib.request import Request, urlopen

PROMPT = Path(__file__).with_name("prompt.txt").read_text(encoding="utf-8")


def sort_ticket(ticket):
    messages = [{"role": "system", "content": PROMPT}, {"role": "user", "content": ticket}]
    body = json.dumps({"model": "stand-in", "messages": messages}).encode()
    address = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    with urlopen(Request(address, body, {"Content-Type": "application/json"})) as response:
        reply = json.load(response)
    return reply["choices"][0]["message"]["content"].strip()
