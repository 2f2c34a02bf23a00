"""The variables from which providers' SDKs, LangChain and LiteLLM take a key and an address."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ProviderVariables:
    name: str
    keys: tuple[str, ...]
    addresses: tuple[str, ...]  # the first is the one that the provider's own SDK reads, if it reads any
    default_address: str | None = None  # of that first variable
    is_relayed: bool = True  # by `replay: true`


PROVIDER_VARIABLES = (
    ProviderVariables(
        "OpenAI", ("OPENAI_API_KEY",), ("OPENAI_BASE_URL", "OPENAI_API_BASE"), "https://api.openai.com/v1"
    ),
    ProviderVariables(
        "Anthropic",
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE"),
        "https://api.anthropic.com",
    ),
    ProviderVariables(
        "Gemini",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_BASE"),
        "https://generativelanguage.googleapis.com/",
    ),
    ProviderVariables(
        "Azure OpenAI",
        ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN", "AZURE_API_KEY"),
        ("AZURE_OPENAI_ENDPOINT", "AZURE_API_BASE"),
    ),
    ProviderVariables(
        "Bedrock",
        ("AWS_ACCESS_KEY_ID", "AWS_BEARER_TOKEN_BEDROCK"),
        ("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "AWS_ENDPOINT_URL"),
        is_relayed=False,  # a signature covers the address
    ),
    ProviderVariables("Cohere", ("CO_API_KEY", "COHERE_API_KEY"), ("CO_API_URL", "COHERE_API_BASE")),
    ProviderVariables("DeepSeek", ("DEEPSEEK_API_KEY",), ("DEEPSEEK_API_BASE",)),
    ProviderVariables("Groq", ("GROQ_API_KEY",), ("GROQ_BASE_URL", "GROQ_API_BASE")),
    ProviderVariables("Mistral", ("MISTRAL_API_KEY",), ("MISTRAL_BASE_URL", "MISTRAL_API_BASE")),
    ProviderVariables("OpenRouter", ("OPENROUTER_API_KEY",), ("OPENROUTER_API_BASE",)),
    ProviderVariables("Together", ("TOGETHER_API_KEY",), ("TOGETHER_BASE_URL", "TOGETHER_API_BASE")),
)
