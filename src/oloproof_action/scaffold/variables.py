"""The variables that a system needs: those that its CI job, .env.example, its code and its providers name."""

import io
import re

from dotenv import dotenv_values

from oloproof_action.base.credentials import may_hold_credential
from oloproof_action.base.values import Json
from oloproof_action.host import is_runner_credential
from oloproof_action.providers.known import PROVIDER_VARIABLES, ProviderVariables
from oloproof_action.scaffold.ci_jobs import EXPRESSION
from oloproof_action.scaffold.project import CODE, File, Project, has_word, upwards

_EXAMPLES = (".env.example", ".env.sample", ".env.template", ".env.dist")
_READ = re.compile(
    r"""\b(?:(?:environ|getenv|env|Envar:)(?:\.get)?[(\[ ]\s*["']?|env\.)([A-Z][A-Z0-9_]*)\b"""
)
_FOR_A_MODEL = ("llm", "model", "gateway")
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


def find_variables(
    project: Project, home: File, of_evals: str, of_job: dict[str, str], of_tool: list[str]
) -> dict[str, Json]:
    """Return the keys of `system` that pass variables on. `of_evals` is the code that surely runs."""
    example = _read_dotenv(project, home, *_EXAMPLES)
    local = _read_dotenv(project, home, ".env") | dict(project.host.environ)  # whose values are never written
    set_here = {name for name, value in local.items() if value}
    files = [file for file in project.within(home) if file.parts[0] != ".github"]
    code = project.texts(files) + of_evals
    names = {*example, *of_job, *of_tool, *_READ.findall(of_evals)}
    for name in _READ.findall(code):
        if name in set_here or name.endswith(_FOR_A_SERVICE) or has_word(name, _FOR_A_MODEL):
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

    secrets = []
    optional = []
    env = {}
    for name in [*sorted(names - of_job.keys()), *of_job]:
        if not _may_be_passed_on(name, of_job):
            continue
        example_value = example.get(name, "")
        if name in required:
            secrets.append(name)
        elif name in of_job:
            env[name] = _from_job(name, of_job[name])
        elif name.endswith("*") or name in confidential or may_hold_credential(name, example_value):
            optional.append(name)
        else:
            env[name] = _expansion(name, example_value, name in set_here, code)
    # Replay must be told of the team's own addresses of models.
    for_models = [name for name in env if has_word(name, _FOR_A_MODEL)]
    addresses = [name for name in for_models if local.get(name, "").startswith("http")]
    return {"replay": addresses or True, "secrets": secrets, "optional_secrets": optional, "env": env}


def withheld_tokens(project: Project) -> str:
    """Return a line with the edit for each file that reads a credential of GitHub's runner."""
    lines = ""
    for file in project.within(project.folder):
        if file.suffix not in CODE:
            continue
        names = _READ.findall(project.texts([file]))
        tokens = {name for name in names if is_runner_credential(name) and "TOKEN" in name}
        for name in sorted(tokens):
            lines += (
                f"\nNo system is given {name}, which could speak for your job. If it is your model's key, "
                f"replace {name} with MODELS_API_KEY in {file}, and export that."
            )
    return lines


def providers_in(text: str) -> list[ProviderVariables]:
    """Return the model providers whose names occur in a text."""
    lower = text.lower()
    named = []
    for provider in PROVIDER_VARIABLES:
        spellings = _SPELLINGS.get(provider.name, [provider.name.lower()])
        if any(spelling in lower for spelling in spellings):
            named.append(provider)
    return named


def _of_providers(providers: list[ProviderVariables], names: set[str], set_here: set[str]) -> set[str]:
    """Return these providers' keys, and the address of every key, since no key may travel without it."""
    found = set()
    for provider in providers:
        if provider.name == "Bedrock":  # whose variables differ between OIDC, a profile and a key
            found.add("AWS_*")
        else:
            keys_in_use = (names | set_here).intersection(provider.keys)
            found |= keys_in_use or {provider.keys[0]}
    for provider in PROVIDER_VARIABLES:
        if (names | found).intersection(provider.keys):
            found |= {provider.addresses[0], *set_here.intersection(provider.addresses)}
    return found


def _may_be_passed_on(name: str, of_job: dict[str, str]) -> bool:
    """Return whether a variable is the system's, and not the runner's or the machine's."""
    if is_runner_credential(name):
        return False
    if name not in of_job:
        return name not in _THE_MACHINES and not name.startswith(_THE_RUNNERS)
    value = of_job[name]
    return name.isidentifier() and "github.token" not in value and "secrets.GITHUB_TOKEN" not in value


def _from_job(name: str, written: str) -> str:
    """Return a job's value as `env` takes it. An expression becomes the variable, with the same default."""
    written = written.replace("${{ github.workspace }}", ".")
    expression = EXPRESSION.search(written)
    if expression is None:
        return written.replace("$", "$$")  # GitHub expands nothing else
    return f"${{{name}:-{expression['default'] or ''}}}"


def _expansion(name: str, example: str, is_set_here: bool, code: str) -> str:
    """Return how `env` takes a variable from outside."""
    is_placeholder = any(mark in example.lower() for mark in _PLACEHOLDERS)
    is_usable = example and not is_placeholder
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


def _read_dotenv(project: Project, home: File, *names: str) -> dict[str, str]:
    """Return the variables of the files with these names, in `home` and above. The nearest file wins."""
    texts = []
    for folder in upwards(home):
        for name in names:
            texts.append(project.text(folder / name))
    nearest_last = "\n".join(reversed(texts))
    values = dotenv_values(stream=io.StringIO(nearest_last), interpolate=False)
    return {name: value or "" for name, value in values.items() if name.isidentifier()}
