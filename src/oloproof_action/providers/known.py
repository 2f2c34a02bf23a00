"""The variables from which providers' SDKs, frameworks and eval tools take a key and an address.

A key belongs to the address that is set beside it: that of a gateway must not reach the provider itself.
"""

import fnmatch
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from oloproof_action.errors import CannotRun
from oloproof_action.suite.evaluators import USUAL_KEYS
from oloproof_action.suite.system import SystemSpec
from oloproof_action.suite.variables import expand, variables_in


class ProviderVariables(NamedTuple):
    name: str
    keys: tuple[str, ...]
    addresses: tuple[str, ...]  # the first is the one that the provider's own SDK reads, if it reads any


PROVIDER_VARIABLES = (
    ProviderVariables(
        "OpenAI",
        (USUAL_KEYS["openai"],),
        ("OPENAI_BASE_URL", "OPENAI_API_BASE", "OPENAI_API_BASE_URL"),
    ),
    ProviderVariables(
        "Anthropic",
        (USUAL_KEYS["anthropic"], "ANTHROPIC_AUTH_TOKEN"),
        ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE"),
    ),
    ProviderVariables(
        "Gemini",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"),
        (
            "GOOGLE_GEMINI_BASE_URL",
            "GEMINI_API_BASE",
            "GOOGLE_BASE_URL",
            "GOOGLE_API_BASE_URL",
            "GOOGLE_VERTEX_BASE_URL",
        ),
    ),
    ProviderVariables(
        "Azure OpenAI",
        ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN", "AZURE_API_KEY"),
        ("AZURE_OPENAI_ENDPOINT", "AZURE_API_BASE", "AZURE_OPENAI_BASE_URL", "AZURE_API_BASE_URL"),
    ),
    ProviderVariables(
        "Bedrock",
        ("AWS_ACCESS_KEY_ID", "AWS_BEARER_TOKEN_BEDROCK"),
        (
            "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
            "AWS_ENDPOINT_URL",
            *("AWS_BEDROCK_RUNTIME_ENDPOINT", "AWS_BEDROCK_BASE_URL", "ANTHROPIC_BEDROCK_BASE_URL"),
        ),
    ),
    ProviderVariables(
        "Cohere",
        ("CO_API_KEY", "COHERE_API_KEY"),
        ("CO_API_URL", "CO_BASE_URL", "COHERE_API_BASE", "COHERE_API_BASE_URL"),
    ),
    ProviderVariables("DeepSeek", ("DEEPSEEK_API_KEY",), ("DEEPSEEK_API_BASE", "DEEPSEEK_BASE_URL")),
    ProviderVariables("Groq", ("GROQ_API_KEY",), ("GROQ_BASE_URL", "GROQ_API_BASE")),
    ProviderVariables(
        "Mistral", ("MISTRAL_API_KEY",), ("MISTRAL_BASE_URL", "MISTRAL_API_BASE", "MISTRAL_API_BASE_URL")
    ),
    ProviderVariables("OpenRouter", ("OPENROUTER_API_KEY",), ("OPENROUTER_API_BASE", "OPENROUTER_BASE_URL")),
    ProviderVariables(
        "Together",
        ("TOGETHER_API_KEY", "TOGETHER_AI_API_KEY", "TOGETHERAI_API_KEY"),
        ("TOGETHER_BASE_URL", "TOGETHER_API_BASE", "TOGETHER_AI_API_BASE"),
    ),
    ProviderVariables(
        "xAI",
        ("XAI_API_KEY",),
        ("XAI_API_BASE", "XAI_BASE_URL", "XAI_API_BASE_URL"),
    ),
)


def provider_of_key(variable: str) -> ProviderVariables | None:
    """Return the provider whose key is usually kept in this variable."""
    for provider in PROVIDER_VARIABLES:
        if variable in provider.keys:
            return provider
    return None


def addresses_of_keys(system: SystemSpec, outside: Mapping[str, str]) -> set[str]:
    """Return the address variables that are set outside, and go to the system along with their keys.

    An address stays behind if the config itself gives the system an address for that provider.
    """
    names = set()
    for provider in PROVIDER_VARIABLES:
        if not is_given(system, provider.keys) or addresses_in_env(system, provider, outside):
            continue
        set_outside = [name for name in provider.addresses if outside.get(name)]
        if not is_given(system, set_outside):
            names.update(set_outside)
    return names


def is_given(system: SystemSpec, variables: Sequence[str]) -> bool:
    """Return whether the system gets the value of one of these outside variables, under whatever name."""
    in_env = variables_in("\n".join(system.env.values()))
    patterns = [*system.secrets, *system.optional_secrets, *in_env]
    return any(fnmatch.filter(variables, pattern) for pattern in patterns)


def gets_a_key(system: SystemSpec, outside: Mapping[str, str]) -> bool:
    """Return whether the system is given some provider's key."""
    set_outside = [name for name in outside if provider_of_key(name) and outside[name]]
    named = [*system.required_secrets, *system.env]
    return is_given(system, set_outside) or any(map(provider_of_key, named))


def addresses_in_env(
    system: SystemSpec, provider: ProviderVariables, outside: Mapping[str, str]
) -> dict[str, str]:
    """Return the addresses that `system.env` gives for this provider, by variable."""
    addresses = {}
    for name in provider.addresses:
        with suppress(CannotRun):  # the run will say what is not set
            if address := expand(system.env.get(name, ""), outside):
                addresses[name] = address
    return addresses
