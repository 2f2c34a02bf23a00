"""A bicycle shop's assistant: it finds the handbook's best pages and quotes their best sentence."""

import re
from pathlib import Path

HANDBOOK = {page.stem: page.read_text() for page in sorted(Path(__file__).parent.glob("handbook/*.md"))}
PAGES_READ = 2
COMMON = {"a", "an", "and", "are", "at", "be", "for", "in", "is", "of", "on", "the", "to", "you"}


def terms(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[a-z]+", text.lower()) if word not in COMMON}


def answer(question: str) -> dict:
    def overlap(text: str) -> int:
        return len(terms(question) & terms(text))

    ranking = sorted(HANDBOOK, key=lambda name: overlap(HANDBOOK[name]), reverse=True)
    context = [{"doc_id": name, "text": HANDBOOK[name]} for name in ranking[:PAGES_READ]]
    sentences = [(line, page["doc_id"]) for page in context for line in page["text"].splitlines()[2:]]
    sentence, source = max(sentences, key=lambda found: overlap(found[0]))
    if not overlap(sentence):
        return {
            "text": "I could not find that in the handbook.",
            "cited": [],
            "ranking": ranking,
            "context": context,
        }
    return {"text": sentence, "cited": [source], "ranking": ranking, "context": context}
