"""The virtualenv that `setup` installs into, and the settings that keep its installers there."""

import os
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from oloproof_action.host import Host
from oloproof_action.sandbox.downloads import download_caches
from oloproof_action.sandbox.guard import write_script

_INSTALLER_PREFIXES = ("PIP_", "UV_", "NPM_CONFIG_")
_INSTALL_ELSEWHERE = (
    *("PIP_USER", "PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PIP_PYTHON"),
    *("UV_SYSTEM_PYTHON", "UV_PROJECT", "UV_WORKING_DIR"),
    *("NPM_CONFIG_PREFIX", "NPM_CONFIG_GLOBAL", "NPM_CONFIG_GLOBAL_PREFIX", "NPM_CONFIG_LOCAL_PREFIX"),
)

# uv makes the virtualenv anew, without pip, if the project pins another Python.
_PIP = """
"$VIRTUAL_ENV/bin/python" -c 'import pip' 2>/dev/null || "$VIRTUAL_ENV/bin/python" -m ensurepip >/dev/null
exec "$VIRTUAL_ENV/bin/python" -m pip "$@"
"""
# A line from a Dockerfile has `--system`, which would pass the virtualenv by.
_UV = """
if [ "$1" = pip ]; then
  for word do shift; [ "$word" = --system ] || set -- "$@" "$word"; done
fi
exec {uv} "$@"
"""


def activated(venv: Path, environ: Mapping[str, str]) -> dict[str, str]:
    """Return the environment with the virtualenv active. No pip or uv further along PATH can miss it."""
    search_path = environ.get("PATH", os.defpath)
    stand_ins = venv.with_name("installers")
    for name in ("pip", "pip3"):
        write_script(stand_ins / name, _PIP)
    if uv := shutil.which("uv", path=search_path):
        write_script(stand_ins / "uv", _UV.format(uv=shlex.quote(uv)))
    return {
        **environ,
        "VIRTUAL_ENV": str(venv),
        "UV_PROJECT_ENVIRONMENT": str(venv),
        "PATH": os.pathsep.join([str(venv / "bin"), str(stand_ins), search_path]),
    }


def users_installer_settings(host: Host) -> dict[str, str]:
    """Return the user's settings for pip, uv and npm, less those that lead where a side must not write."""
    settings = {}
    for name, value in host.environ.items():
        upper = name.upper()
        if not upper.startswith(_INSTALLER_PREFIXES) or upper in _INSTALL_ELSEWHERE:
            continue
        if upper == "UV_PYTHON" and os.sep in value:
            continue  # an environment, where "3.12" would be a version
        is_folder = upper.endswith(("_DIR", "_CACHE")) and os.sep in value
        if host.sandbox_user is not None and is_folder:
            continue  # a folder of the runner's, as setup-uv exports one
        settings[name] = value
    return settings


def installer_settings(venv: Path, host: Host) -> dict[str, str]:
    """Return the variables for `setup` and `prepare`. A "global" install goes into the virtualenv too."""
    programs = str(venv / "bin")
    own_folders = {
        "npm_config_prefix": str(venv),
        "PNPM_HOME": programs,
        "PIPX_HOME": str(venv.with_name("pipx")),
        "PIPX_BIN_DIR": programs,
        "UV_TOOL_DIR": str(venv.with_name("uv-tools")),
        "UV_TOOL_BIN_DIR": programs,
        "PIP_USER": "0",
        "OLOPROOF_USERS_PATH": host.environ.get("PATH", os.defpath),  # see boot/sitecustomize.py
    }
    return download_caches(host) | users_installer_settings(host) | own_folders
