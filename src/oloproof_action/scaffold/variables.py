"""The variables that a system needs: those that its CI job, .env.example, its code and its providers name."""

import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from dotenv import dotenv_values

from oloproof_action.base.credentials import may_hold_credential
from oloproof_action.host import is_runner_credential
from oloproof_action.providers.known import PROVIDER_VARIABLES, ProviderVariables
from oloproof_action.scaffold.ci_jobs import EXPRESSION
from oloproof_action.scaffold.project import File, Project, upwards, words

_EXAMPLES = (".env.example", ".env.sample", ".env.template", ".env.dist")
_READ = re.compile(
    r"""\b(?:(?:environ|getenv|env|Envar:)(?:\.get)?[(\[ ]\s*["']?|env\.)([A-Z][A-Z0-9_]*)\b"""
)
_FOR_A_MODEL = {"llm", "model", "gateway"}
_FOR_A_SERVICE = ("_API_KEY", "_BASE_URL", "_API_URL", "_API_BASE", "_ENDPOINT")
_THE_MACHINES = ("PATH", "HOME", "USER", "PWD", "LANG", "TMPDIR", "CI", "NODE_ENV", "SHELL", "TERM")
_THE_RUNNERS = ("GITHUB_", "RUNNER_", "PYTEST", "VITEST", "PYTHON")
_PLACEHOLDERS = ("<", "{", "$", "\n", "your", "changeme", "xxx", "...")
_ADDRESSES = {address for provider in PROVIDER_VARIABLES for address in provider.addresses}
# How code and settings spell a provider whose name alone is an everyday word, or is not the one they use.
_SPELLINGS = {
    "Gemini": ("gemini", "genai", "generativeai", "google:"),
    "Azure OpenAI": ("azureopenai", "azurechatopenai", "azure_openai", "azure:", "azure/gpt"),
    "Cohere": ("import cohere", "cohere:", "cohere/", "_cohere"),
    "Together": ("import together", "from together", "together_a", "togetherai", "together:"),
    "xAI": ("xai_", "xai:", "xai/"),
}


@dataclass(frozen=True)
class Variables:
    secrets: list[str] = field(default_factory=list)
    optional_secrets: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    model_addresses: list[str] = field(default_factory=list)  # the team's own, which replay must be told of


def find_variables(project: Project, home: File, of_evals: str, of_job: Mapping[str, str]) -> Variables:
    """Return the variables of the project in `home`. `of_evals` is the text of the files that surely run."""
    example = _read_dotenv(project, [folder / name for folder in upwards(home) for name in _EXAMPLES])
    # No value of a real .env is written anywhere.
    local = _read_dotenv(project, [folder / ".env" for folder in upwards(home)]) | dict(project.environ)
    set_here = {name for name, value in local.items() if value}
    code = project.texts(file for file in project.within(home) if file.parts[0] != ".github") + of_evals
    names = {*example, *of_job, *_READ.findall(of_evals)}
    for name in _READ.findall(code):
        if name in set_here or name.endswith(_FOR_A_SERVICE) or _is_for_a_model(name):
            names.add(name)
    providers = providers_in(code)
    names |= _of_providers(providers, names, set_here)

    # A key that is here now was part of what `init` saw, and a script may fall back to a stand-in without it.
    required = {name for name in names & set_here if name.endswith("_API_KEY")}
    required |= {name for name, value in of_job.items() if "secrets." in value}
    if not required and len(providers) == 1 and "api_key=" not in code and "apiKey" not in code:
        required.add(providers[0].keys[0])
    # The others become the repository's variables, which GitHub shows in every log.
    confidential = {name for name in names & set_here if may_hold_credential(name, local[name])}
    required |= confidential & _ADDRESSES

    variables = Variables()
    for name in sorted(filter(_may_be_passed_on, names - of_job.keys())) + _passable(of_job):
        if name in required:
            variables.secrets.append(name)
        elif name in of_job:
            variables.env[name] = _from_job(name, of_job[name])
        elif name.endswith("*") or name in confidential or may_hold_credential(name, example.get(name, "")):
            variables.optional_secrets.append(name)
        else:
            variables.env[name] = _expansion(name, example.get(name, ""), name in set_here, code)
        if name in variables.env and _is_for_a_model(name) and local.get(name, "").startswith("http"):
            variables.model_addresses.append(name)
    return variables


def providers_in(text: str) -> list[ProviderVariables]:
    """Return the model providers whose names occur in a text."""
    lower = text.lower()
    named = []
    for provider in PROVIDER_VARIABLES:
        if any(spelling in lower for spelling in _SPELLINGS.get(provider.name, [provider.name.lower()])):
            named.append(provider)
    return named


def _of_providers(providers: Sequence[ProviderVariables], names: set[str], set_here: set[str]) -> set[str]:
    """Return these providers' keys, and the address of every key, since no key may travel without it."""
    found = set()
    for provider in providers:
        if provider.name == "Bedrock":  # whose variables differ between OIDC, a profile and a key
            found.add("AWS_*")
        else:
            found |= (names | set_here).intersection(provider.keys) or {provider.keys[0]}
    for provider in PROVIDER_VARIABLES:
        if (names | found).intersection(provider.keys):
            found |= {provider.addresses[0], *set_here.intersection(provider.addresses)}
    return found


def _is_for_a_model(name: str) -> bool:
    return not _FOR_A_MODEL.isdisjoint(words(name))


def _may_be_passed_on(name: str) -> bool:
    return not (is_runner_credential(name) or name in _THE_MACHINES or name.startswith(_THE_RUNNERS))


def _passable(of_job: Mapping[str, str]) -> list[str]:
    """Return the job's variables, less those that speak for the runner."""
    names = []
    for name, value in of_job.items():
        is_the_runners = "github.token" in value or "secrets.GITHUB_TOKEN" in value
        if name.isidentifier() and not is_the_runners and not is_runner_credential(name):
            names.append(name)
    return names


def _from_job(name: str, written: str) -> str:
    """Return a job's value as `env` takes it. An expression becomes the variable, with the same default."""
    written = written.replace("${{ github.workspace }}", ".")
    expression = EXPRESSION.search(written)
    if expression is None:
        return written.replace("$", "$$")  # GitHub expands nothing else
    return f"${{{name}:-{expression['default'] or ''}}}"


def _expansion(name: str, example: str, is_set_here: bool, code: str) -> str:
    """Return how `env` takes a variable from outside."""
    is_usable = example and not any(mark in example.lower() for mark in _PLACEHOLDERS)
    if name in _ADDRESSES and (is_set_here or example) and not is_usable:
        return f"${{{name}}}"  # without it, a gateway's key would go to the provider
    if is_usable and not _has_a_default(name, code):
        return f"${{{name}:-{example}}}"
    return f"${{{name}:-}}"


def _has_a_default(name: str, code: str) -> bool:
    """Return whether the code has its own default. Ours would hide a change to it."""
    fallback = rf"""\b{name}["']?\s*(?:,|[)\]]?\s*(?:or\b|\?\?|\|\|))"""
    settings_field = rf"^ +{name.lower()} *:[^=\n]+="
    return re.search(f"{fallback}|{settings_field}", code, re.MULTILINE) is not None


def _read_dotenv(project: Project, files: Sequence[File]) -> dict[str, str]:
    """Return the variables of these files. The first file to name one wins."""
    variables: dict[str, str] = {}
    for file in files:
        for name, value in dotenv_values(stream=io.StringIO(project.text(file)), interpolate=False).items():
            if name.isidentifier():
                variables.setdefault(name, value or "")
    return variables
