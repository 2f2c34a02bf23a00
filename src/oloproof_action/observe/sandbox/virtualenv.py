"""The virtualenv that `setup` installs into, and the settings that its installers get."""

import os
from collections.abc import Mapping
from pathlib import Path

_INSTALLER_PREFIXES = ("PIP_", "UV_", "NPM_CONFIG_", "npm_config_")
_INSTALL_ELSEWHERE = ("PIP_USER", "PIP_TARGET", "PIP_PREFIX", "PIP_PYTHON", "UV_SYSTEM_PYTHON")


def activated(venv: Path, environ: Mapping[str, str]) -> dict[str, str]:
    """Returns the environment with the virtualenv active, for pip and for uv."""
    search_path = environ.get("PATH", os.defpath)
    return {
        **environ,
        "VIRTUAL_ENV": str(venv),
        "UV_PROJECT_ENVIRONMENT": str(venv),
        "PATH": f"{venv / 'bin'}{os.pathsep}{search_path}",
    }


def installer_settings(outside: Mapping[str, str]) -> dict[str, str]:
    """Returns the user's settings for pip, uv and npm, less those that would install elsewhere."""
    return {
        name: value
        for name, value in outside.items()
        if name.startswith(_INSTALLER_PREFIXES) and name not in _INSTALL_ELSEWHERE
    }
