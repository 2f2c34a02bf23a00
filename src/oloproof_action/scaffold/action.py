"""Which copy of the action the workflow uses."""

import json
import re
from importlib import metadata

from oloproof_action.errors import ConfigError

_NAME = re.compile(r"(?P<repository>[A-Za-z0-9][\w-]*/[\w.-]+)(?P<ref>@\w[\w./-]*)?", re.ASCII)
_GIT_URL = re.compile(r"(?:https?|ssh|git)://[^/]+/(?P<repository>[\w-]+/[\w.-]+?)(?:\.git)?/?", re.ASCII)


def find_action(given: str | None) -> str | None:
    """The action as OWNER/REPO@REF: the one given, or the repository that we were installed from."""
    if given is None:
        return installed_from(metadata.distribution("oloproof-action").read_text("direct_url.json"))
    name = _NAME.fullmatch(given)
    if name is None or name["repository"].endswith(".git"):
        raise ConfigError("write --action as OWNER/REPO, such as acme/oloproof-action, or OWNER/REPO@REF.")
    return name["repository"] + (name["ref"] or "@v1")


def installed_from(direct_url: str | None) -> str | None:
    """Reads the record that installers leave of a package that came from a URL (PEP 610)."""
    origin = json.loads(direct_url or "{}")
    if origin.get("vcs_info", {}).get("vcs") != "git":
        return None
    url = _GIT_URL.fullmatch(origin["url"])
    return f"{url['repository']}@v1" if url else None
