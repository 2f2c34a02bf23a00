"""Which model providers a file calls, going by the SDKs that it imports and the models that it names."""

import re

from oloproof_action.providers.known import PROVIDER_VARIABLES, ProviderVariables
from oloproof_action.scaffold.project import File, Project
from oloproof_action.scaffold.references import imported_names

# How SDKs' modules and the prefixes of models' names spell each provider.
_SPELLINGS = {
    "OpenAI": "openai",
    "Anthropic": "anthropic",
    "Gemini": "google[._/-]gen(?:ai|erative-?ai)|gemini|google-gla",
    "Azure OpenAI": "azure(?:-?openai)?|openai.(?:Async)?AzureOpenAI|langchain_openai.AzureChatOpenAI",
    "Bedrock": "bedrock|langchain_aws|amazon-bedrock|aws-sdk/client-bedrock",
    "Cohere": "cohere",
    "DeepSeek": "deepseek",
    "Groq": "groq",
    "Mistral": "mistral(?:ai)?",
    "OpenRouter": "openrouter",
    "Together": "together(?:_?ai)?",
}
_FRAMEWORK = r"(?:langchain_|@langchain/|@ai-sdk/|llama_index\.llms\.|pydantic_ai\.models\.|@)?"
_MODEL_PREFIX = re.compile(r"""[\s"'\[]([a-z_-]+)[:/][a-z]""")  # openai:gpt-5, anthropic/claude


def providers_in(project: Project, file: File) -> list[ProviderVariables]:
    text = project.text(file)
    modules = [name for name in imported_names(project, file) if not name.startswith("azure.")]
    prefixes = set(_MODEL_PREFIX.findall(text))
    if "bedrock-runtime" in text:  # the name of boto3's client
        prefixes.add("bedrock")
    if file.suffix != ".py" and "google" in prefixes:  # promptfoo's name for it
        prefixes.add("gemini")

    providers = []
    for provider in PROVIDER_VARIABLES:
        spelling = _SPELLINGS.get(provider.name, provider.name.lower())
        is_imported = any(re.match(rf"{_FRAMEWORK}(?:{spelling})\b", module) for module in modules)
        if is_imported or any(re.fullmatch(spelling, prefix) for prefix in prefixes):
            providers.append(provider)
    return providers
