"""Is this a credential? The one answer, for variables, headers, addresses and commands alike.

Both errors do harm. A key that is missed is published. A setting that is taken for a key drops out of the
fingerprint, and is blanked in what a judge reads. So a value that could be either is `doubtful`: it is
hidden wherever people read, and treated as a setting wherever it could move a grade.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

SHORTEST_SECRET = 4  # a shorter value is no secret, and blanking it everywhere would garble answers
_SHORTEST_KEY = 8
_LONGEST_SETTING = 15

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Whatever stands under such a name is a credential. PGPASSWORD and apikey are written as one word.
_SURE_NAME = re.compile(
    r"(password|passwd|passphrase|secret|credentials?|authorization|cookie|webhook"
    r"|(api|access|account|private|subscription) ?(keys?|token)|(auth|bearer|session) ?token)\b"
)
# These name settings as well, as in SORT_KEY and EOS_TOKEN, so the value decides.
_LIKELY_NAME = re.compile(r"\b(keys?|auth|authentication|pass|pwd|pat|jwt|sig|signature)\b|token\b")
# A name that ends so says something about a credential, as TOKEN_LIMIT and API_KEY_HEADER do.
_ABOUT_A_CREDENTIAL = {
    *("url", "uri", "endpoint", "host", "domain", "path", "file", "dir", "sock", "name", "header", "env"),
    *("type", "mode", "method", "provider", "scope", "prefix", "version", "field", "policy", "prompt"),
    *("limit", "budget", "length", "size", "count", "ttl", "timeout", "enabled", "required", "user"),
}
# The address of a database or of an error tracker usually holds a login.
_ADDRESS_WITH_LOGIN = re.compile(r"\b(dsn|connection)\b|\b(database|db|postgres|mongo(db)?|redis) ur[li]$")

# Words, small numbers and versions, with any marks between them: support_v2, <|endoftext|>, 2026-01-15.
_READS_AS_WORDS = re.compile(r"(?:[\W_]|(?:[A-Z]?[a-z]+|[A-Z]+)++\d{0,3}(?![^\W_])|\d{1,4}(?![^\W_]))*+")
_SWITCHES = {"true", "false", "none", "null"}
_SCHEMES = {"bearer", "basic", "token"}

# Forms in which issuers write their keys, so that scanners can find them.
_ISSUED = re.compile(
    r"""(?<![\w-])(?:
        (?:sk|xai|pplx|xox[a-z]|glpat)-(?=[\w-]*\d)[\w-]{16,}
      | (?:sk_live|sk_test|gh[pousr]|github_pat|hf|gsk|r8|npm|lsv2)_\w{20,}
      | (?:AKIA|ASIA)[A-Z0-9]{16} | AIza[\w-]{35}
      | eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}
      | -----BEGIN[A-Z\ ]*PRIVATE\ KEY-----[^-]+-----END[A-Z\ ]*-----
    )""",
    re.VERBOSE,
)
_LOGIN = re.compile(r"://(?P<login>(?P<user>[^\s/:@]*)(?::(?P<password>[^\s/]*))?)@")
# In a query, a connection string, JSON or a command: key=..., "key": "...", --key ... and Bearer ...
_NAMED_PART = re.compile(
    r"""(?<![\w-])(?=(?P<part>
        (?: (?P<name>[\w-]+) ["']? \ ?[=:]\ ? | (?P<option>--[\w-]+)\ + | (?P<scheme>Bearer)\ + )
        ["']? (?P<value>[^\s"'&;,]+)
    ))""",
    re.VERBOSE,
)


class Credential(NamedTuple):
    value: str
    doubtful: bool = False  # it may as well be an ordinary value, such as the password `postgres`


def is_credential_name(name: str) -> bool:
    """Return whether the name of a variable, a header or a query's field says that it holds a credential."""
    words = _words(name)
    if _is_sure_name(words):
        return True
    return bool(_LIKELY_NAME.search(words)) and not _is_about_a_credential(words)


def may_hold_credential(name: str, example: str) -> bool:
    """Return whether a variable should be kept as a secret, where only an example of its value is known."""
    if is_credential_name(name) or _ADDRESS_WITH_LOGIN.search(_words(name)):
        return True
    return bool(_LOGIN.search(example) or credentials_in(name, example))


def credentials_in(name: str, value: str) -> list[Credential]:
    """Return the credentials in a named value: all of it by its name, and parts of it by their form."""
    found = [*_by_name(name, value.strip()), *_by_form(value)]
    return [credential for credential in dict.fromkeys(found) if len(credential.value) >= SHORTEST_SECRET]


def _words(name: str) -> str:
    return " ".join(_WORD.findall(name)).lower()


def _is_about_a_credential(words: str) -> bool:
    return words.rpartition(" ")[2] in _ABOUT_A_CREDENTIAL


def _is_sure_name(words: str) -> bool:
    if words.endswith("webhook url"):  # whoever knows it can post
        return True
    return bool(_SURE_NAME.search(words)) and not _is_about_a_credential(words)


def _by_name(name: str, value: str) -> Iterator[Credential]:
    if not is_credential_name(name):
        return
    scheme, _, rest = value.partition(" ")
    if scheme.lower() in _SCHEMES:
        value = rest.strip()
    if value.lower() in _SWITCHES:
        return
    if _is_sure_name(_words(name)):
        is_one_word = value.isalnum() and bool(_READS_AS_WORDS.fullmatch(value))
        yield Credential(value, doubtful=is_one_word and len(value) <= _LONGEST_SETTING)
    elif _is_opaque(value):
        yield Credential(value)
    elif len(value) > _LONGEST_SETTING and not _is_path(value):
        yield Credential(value, doubtful=True)


def _by_form(text: str) -> Iterator[Credential]:
    for issued in _ISSUED.finditer(text):
        yield Credential(issued[0])
    for login in _LOGIN.finditer(text):
        secret = login["password"] or login["user"]
        if _is_opaque(secret):
            yield Credential(secret)
            yield Credential(unquote(secret))
        elif login["password"]:
            yield Credential(login["login"])  # with its user, so that the word alone is left in answers
    for part in _NAMED_PART.finditer(text):
        name = part["name"] or part["option"] or "authorization"
        for credential in _by_name(name, part["value"]):
            if not credential.doubtful:
                yield credential
                yield Credential(unquote(credential.value))
            else:
                yield Credential(part["part"], doubtful=True)


def _is_opaque(value: str) -> bool:
    """Return whether a value looks made by a machine, so that no answer would hold it by chance."""
    if len(value) < _SHORTEST_KEY or _is_path(value) or " " in value:
        return False
    return not _READS_AS_WORDS.fullmatch(value)


def _is_path(value: str) -> bool:
    # One key in 64 that is written in base64 begins with a slash. It has no dot or dash, and mixes cases.
    if value.startswith("/"):
        return "." in value or "-" in value or value.islower()
    return value.startswith(("./", "../", "~/"))
