"""The variables from which providers' SDKs, frameworks and eval tools take a key and an address."""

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
        "OpenAI",
        ("OPENAI_API_KEY",),
        ("OPENAI_BASE_URL", "OPENAI_API_BASE", "OPENAI_API_BASE_URL"),
        "https://api.openai.com/v1",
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
        ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_BASE", "GOOGLE_BASE_URL", "GOOGLE_API_BASE_URL"),
        "https://generativelanguage.googleapis.com/",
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
        is_relayed=False,  # a signature covers the address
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
        is_relayed=False,  # its own SDK speaks gRPC
    ),
)
