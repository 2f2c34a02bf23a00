import pytest

from support.grading import Grader
from support.provider import Provider


@pytest.fixture
def grader(tmp_path):
    return Grader(tmp_path)


@pytest.fixture
def provider():
    with Provider() as server:
        yield server


@pytest.fixture
def judge(provider):
    return {
        "type": "rubric_judge",
        "provider": "openai_compatible",
        "base_url": provider.url,
        "model": "small",
        "rubric_text": "The answer is good.",
    }
