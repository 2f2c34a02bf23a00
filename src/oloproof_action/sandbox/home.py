"""A side's own home and temporary folders, so that nothing which one side caches can answer for the other."""

import os
import shutil
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from oloproof_action.host import Host, is_runner_credential

# What a side shares of the user's home. None of it is made from a side's code, or else it is keyed on that.
_CREDENTIALS = (
    *(".aws", ".azure", ".config/gcloud", ".oci", ".kube", ".docker", ".databrickscfg", ".modal.toml"),
    *(".netrc", ".ssh", ".gitconfig", ".git-credentials", ".config/git", ".config/gh"),
    *(".pgpass", ".pg_service.conf", ".postgresql", ".my.cnf", "Library/Keychains"),
)
_MODELS = (
    *(".cache/whisper", ".cache/clip", ".cache/chroma/onnx_models", ".cache/docling", ".cache/gpt4all"),
    *(".cache/llama.cpp", ".ollama", ".keras", ".EasyOCR", "nltk_data", "stanza_resources"),
    *(".cache/ms-playwright", "Library/Caches/ms-playwright", ".cache/puppeteer"),
)
_INSTALLERS = (
    *(".pip", ".config/pip", ".config/uv", ".local/share/uv", ".config/pypoetry", ".cache/pypoetry"),
    *(".npmrc", ".yarnrc", ".yarnrc.yml", ".yarn", ".cache/yarn", ".cache/node", ".cache/node-gyp"),
    *(".config/pnpm", ".local/share/pnpm", ".cache/pnpm", ".bun", ".deno", ".cache/deno"),
    *("go", ".config/go", ".cache/go-build", ".cargo", ".rustup", ".m2", ".gradle", ".gem", ".nuget"),
    *("Library/Caches/pip", "Library/Caches/pypoetry", "Library/Caches/Yarn", "Library/Caches/go-build"),
    *("Library/Application Support/pip", "Library/Application Support/pypoetry", "Library/pnpm"),
)
_TOOLCHAINS = (
    *(".local/bin", ".local/lib", "Library/Python", ".pyenv", ".conda", ".condarc", ".nvm", ".volta"),
    *(".asdf", ".tool-versions", ".config/mise", ".local/share/mise", ".local/state/mise", ".rbenv"),
)
# These are made if the user has none yet, or each run would download the same again.
_DOWNLOADS = (".cache/pip", ".cache/uv", ".npm", ".cache/huggingface", ".cache/torch")
_SHARED = (*_CREDENTIALS, *_MODELS, *_INSTALLERS, *_TOOLCHAINS, *_DOWNLOADS)
_MODELS_IN_TEMPORARY_FOLDER = ("data-gym-cache", "fastembed_cache")  # tiktoken's and FastEmbed's
_CACHE_FOLDERS = ("tmp", "home", "home/.cache", "home/.local/share", "home/Library/Caches")
# What a command downloads or compiles before it starts. No answer is kept there, and making it anew is slow.
_BUILDS = {"__pycache__", "node_modules", ".venv", "target", ".gradle"}

_LARGEST_CREDENTIALS_BYTES = 1_000_000


def make_own_folders(sandbox: Path, host: Host) -> dict[str, str]:
    """Make a home and a temporary folder in the sandbox, and return the variables that lead there."""
    home, temporary = sandbox / "home", sandbox / "tmp"
    home.mkdir()
    temporary.mkdir()
    variables = {"HOME": str(home), "TMPDIR": str(temporary)}
    if host.sandbox_user is not None:
        return variables | {"USER": "sandbox"}  # who could read nothing of ours
    if users_home := host.environ.get("HOME"):
        for name in _DOWNLOADS:
            with suppress(OSError):  # it only saves time
                Path(users_home, name).mkdir(parents=True, exist_ok=True)
        _link(Path(users_home), home, _SHARED)
    _link(Path(host.environ.get("TMPDIR", "/tmp")), temporary, _MODELS_IN_TEMPORARY_FOLDER)
    return variables


class Caches:
    """What calls leave in a sandbox, where it would answer their repeats. Make this before `setup` runs.

    The folders that `setup` and `prepare` build are not looked into: an index may need its newer files.
    """

    def __init__(self, sandbox: Path) -> None:
        self._folders = [str(sandbox / name) for name in _CACHE_FOLDERS]
        self._folders += [folder for folder, _, _ in os.walk(sandbox / "checkout")]
        downloads = [f"home/{name}" for name in _SHARED]
        downloads += [f"tmp/{name}" for name in _MODELS_IN_TEMPORARY_FOLDER]
        self._always_kept = set(self._folders)
        for path in downloads:
            while path:
                self._always_kept.add(f"{sandbox}/{path}")
                path = path.rpartition("/")[0]
        self._prepared: set[str] | None = None

    def keep_what_is_there(self) -> None:
        self._prepared = self._listed()

    def clear(self) -> None:
        if self._prepared is None:
            return
        for path in map(Path, self._listed() - self._prepared):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink(missing_ok=True)

    def _listed(self) -> set[str]:
        paths: set[str] = set()
        for folder in self._folders:
            is_link = os.path.realpath(folder) != folder  # which could lead anywhere
            if os.access(folder, os.R_OK) and not is_link:
                paths.update(entry.path for entry in os.scandir(folder) if entry.name not in _BUILDS)
        return paths - self._always_kept


def built_files(sandbox: Path) -> dict[str, int]:
    """Return when each file of the checkout, the virtualenv and the home was last written."""
    times: dict[str, int] = {}
    for top in ("checkout", "venv", "home"):
        for folder, _, names in os.walk(sandbox / top):
            if folder.endswith("__pycache__"):
                continue
            for name in names:
                path = f"{folder}/{name}"
                times[path] = os.lstat(path).st_mtime_ns
    return times


def copy_private_files(sandbox: Path, given: Mapping[str, str], host: Host) -> dict[str, str]:
    """Copy each file that a variable names and the sandbox's user cannot read. Return the new values.

    We are root, and a pull request writes the config. So the path must be one that the workflow set.
    """
    from_workflow = {value for name, value in host.environ.items() if not is_runner_credential(name)}
    copies = {}
    for name, value in given.items():
        if value in from_workflow and _is_private_file(value):
            copy = sandbox / "credentials" / name / Path(value).name
            copy.parent.mkdir(parents=True)
            shutil.copyfile(value, copy)
            copies[name] = str(copy)
    return copies


def _link(users_folder: Path, own_folder: Path, names: tuple[str, ...]) -> None:
    for name in names:
        if os.access(users_folder / name, os.F_OK):
            link = own_folder / name
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(users_folder.absolute() / name)


def _is_private_file(path: str) -> bool:
    file = Path(path)
    # A link, which a pull request may have committed, could lead to any file of root's.
    if not os.access(path, os.R_OK) or file.resolve() != file or not file.is_file():
        return False
    status = file.stat()
    is_reachable = all(folder.stat().st_mode & stat.S_IXOTH for folder in file.parents)
    is_public = is_reachable and status.st_mode & stat.S_IROTH
    return not is_public and 0 < status.st_size <= _LARGEST_CREDENTIALS_BYTES
