import base64
import json
import traceback

import pytest

from oloproof_action.providers.redaction import redactor, restorer

KEY = "sk/very+secret&0123456789"
PEM = "-----BEGIN KEY-----\nMIIEvQIBADANBgkq\nhkiG9w0BAQEFAASC\n-----END KEY-----\n"


@pytest.mark.parametrize("credentials", ["me:{}", "you:{}", "user:{}", "{}:", "{}:x", "a:{}:b"])
def test_a_secret_in_basic_auth_is_redacted(credentials):
    header = "Basic " + base64.b64encode(credentials.format(KEY).encode()).decode()
    before, after = redactor({"KEY": KEY})(header).split("[redacted:KEY]")
    assert len(before + after) <= len("Basic ") + 8


@pytest.mark.parametrize("escapes", [("/", r"\/"), ("&", r"\u0026")])
def test_a_secret_in_another_languages_json_is_redacted(escapes):
    assert redactor({"KEY": KEY})(json.dumps([KEY]).replace(*escapes)) == '["[redacted:KEY]"]'


def test_a_secret_of_several_lines_is_redacted_inside_an_exception_group():
    group = ExceptionGroup("outer", [ExceptionGroup("inner", [ValueError(f"bad key {PEM}")])])
    redacted = redactor({"PEM": PEM})("".join(traceback.format_exception(group)))
    assert "bad key [redacted:PEM]" in redacted and "MIIE" not in redacted and "hkiG" not in redacted


def test_a_secret_that_is_a_number_comes_back_as_what_it_was():
    secrets = {"PIN": "48213", "RATE": "3.1415", "FLAG": "True"}
    answer = {"number": 48213, "text": "48213", "rate": [3.1415], "other": 7, "flag": True}
    redacted = redactor(secrets)(answer)
    assert "48213" not in json.dumps(redacted) and "3.1415" not in json.dumps(redacted)
    assert json.dumps(restorer(secrets)(redacted)) == json.dumps(answer)


def test_redacting_twice_changes_nothing():
    redact = redactor({"WORD": "redacted", "PIN": "48213", "OTHER": "number"})
    once = redact(["redacted", 48213])
    assert redact(once) == once
