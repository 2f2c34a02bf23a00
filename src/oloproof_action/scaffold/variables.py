"""The variables that a system needs: those that .env.example, its code and its providers' SDKs name."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from dotenv import dotenv_values

from oloproof_action.base.credentials import may_hold_credential
from oloproof_action.host import is_runner_credential
from oloproof_action.providers.known import PROVIDER_VARIABLES, ProviderVariables
from oloproof_action.scaffold.project import File, Project, upwards
from oloproof_action.scaffold.providers import providers_in

_EXAMPLES = (".env.example", ".env.sample", ".env.template", ".env.dist")
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_READ = re.compile(r"""\b(?:(?:environ|getenv|env)(?:\.get)?[(\[]\s*["']|env\.)([A-Z][A-Z0-9_]*)\b""")
_FOR_A_SERVICE = re.compile(r"_(API_KEY|BASE_URL|API_URL|API_BASE|ENDPOINT)$|LLM|MODEL|GATEWAY")
_THE_MACHINES = re.compile(
    r"PATH|HOME|USER|PWD|LANG|TMPDIR|CI|NODE_ENV|(GITHUB|RUNNER|PYTEST|VITEST|PYTHON)\w*"
)
_PLACEHOLDER = re.compile(r"[<>{}$\n]|your|changeme|xxx|\.\.\.", re.IGNORECASE)
_PASSES_ITS_OWN_KEY = re.compile(r"\bapi_?key\s*[=:]", re.IGNORECASE)
_ADDRESSES = {address for provider in PROVIDER_VARIABLES for address in provider.addresses}


@dataclass(frozen=True)
class Variables:
    secrets: list[str] = field(default_factory=list)
    optional_secrets: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    read_from: list[File] = field(default_factory=list)  # the example files
    left_out: list[str] = field(default_factory=list)  # what the example names and no system is given


def find_variables(project: Project, home: File, used: Sequence[File], other: Sequence[File]) -> Variables:
    """`used` is the code that the suite surely runs. What only `other` code needs is optional."""
    examples = [file for folder in upwards(home) for name in _EXAMPLES if project.has(file := folder / name)]
    example = _read_dotenv(project, examples)
    # Of a real .env only the names are used.
    set_here = {*project.environ, *_read_dotenv(project, [folder / ".env" for folder in upwards(home)])}
    code = "\n".join(map(project.text, used))
    read = _READ.findall(code)
    read_elsewhere = _READ.findall("\n".join(map(project.text, other)))
    names = [*example, *read, *filter(_FOR_A_SERVICE.search, read_elsewhere)]
    required = [name for name in read if name.endswith("_API_KEY")]

    surely_called = _providers(project, used)
    for provider in _providers(project, [*used, *other]):
        if provider.name == "Bedrock":  # whose variables differ between OIDC, a profile and a key
            names.append("AWS_*")
            continue
        keys = [key for key in provider.keys if key in names or key in set_here] or [provider.keys[0]]
        names += keys
        if surely_called == [provider] and not _PASSES_ITS_OWN_KEY.search(code):
            required.append(keys[0])
    for provider in PROVIDER_VARIABLES:
        if any(key in names for key in provider.keys):  # a key never travels without its address
            names += [provider.addresses[0], *(name for name in provider.addresses if name in set_here)]

    variables = Variables(read_from=examples)
    for name in sorted(set(names)):
        value = example.get(name, "")
        if is_runner_credential(name) or _THE_MACHINES.fullmatch(name):
            if name in example:
                variables.left_out.append(name)
        elif name in required:
            variables.secrets.append(name)
        elif name.endswith("*") or may_hold_credential(name, value):
            variables.optional_secrets.append(name)
        else:
            variables.env[name] = _expansion(name, value, name in set_here, code)
    return variables


def _expansion(name: str, example: str, is_set_here: bool, code: str) -> str:
    """How `env` takes a variable from outside."""
    is_usable = example and not _PLACEHOLDER.search(example)
    if name in _ADDRESSES and (is_set_here or example) and not is_usable:
        return f"${{{name}}}"  # without it, a gateway's key would go to the provider
    if is_usable and not _has_a_default(name, code):
        return f"${{{name}:-{example}}}"
    return f"${{{name}:-}}"


def _has_a_default(name: str, code: str) -> bool:
    """Whether the code has its own default. Ours would hide a change to it."""
    fallback = rf"""\b{name}["']?\s*(?:,|[)\]]?\s*(?:or\b|\?\?|\|\|))"""
    settings_field = rf"^ +{name.lower()} *:[^=\n]+="
    return re.search(f"{fallback}|{settings_field}", code, re.MULTILINE) is not None


def _providers(project: Project, files: Sequence[File]) -> list[ProviderVariables]:
    return list(dict.fromkeys(provider for file in files for provider in providers_in(project, file)))


def _read_dotenv(project: Project, files: Sequence[File]) -> dict[str, str]:
    """The variables of these files. The first file to name one wins."""
    variables: dict[str, str] = {}
    for file in files:
        for name, value in dotenv_values(stream=io.StringIO(project.text(file)), interpolate=False).items():
            if _NAME.fullmatch(name):
                variables.setdefault(name, value or "")
    return variables
