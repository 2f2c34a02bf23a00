import pytest

KEY = ["OPENAI_API_KEY"]
EXAMPLE = """\ufeff# Copy this to .env\r
export MODEL="small-v2" # or large\r
MAX_TOKENS=200\r
LLM_URL=<your gateway>\r
SEARCH_TOKEN=abc123\r
QUEUE=amqp://bot:hunter2@localhost\r
GITHUB_TOKEN=\r
"""


@pytest.fixture
def system_for(config_for):
    def read(code, files={}, **environ):  # noqa: B006
        return config_for({"app.py": code, **files}, system="app:answer", environ=environ).system

    return read


@pytest.mark.parametrize(
    ("code", "secrets", "optional", "address"),
    [
        ("import os, openai", KEY, [], "OPENAI_BASE_URL"),
        ("from langchain_anthropic import ChatAnthropic", ["ANTHROPIC_API_KEY"], [], "ANTHROPIC_BASE_URL"),
        ("from google import genai", ["GEMINI_API_KEY"], [], "GOOGLE_GEMINI_BASE_URL"),
        ("agent = Agent('groq:llama')", ["GROQ_API_KEY"], [], "GROQ_BASE_URL"),
        ("import openai, anthropic", [], ["ANTHROPIC_API_KEY", *KEY], "ANTHROPIC_BASE_URL"),
        (
            "import openai\nopenai.OpenAI(api_key=os.environ['OPENROUTER_API_KEY'])",
            [],
            [*KEY, "OPENROUTER_API_KEY"],
            "OPENAI_BASE_URL",
        ),
    ],
)
def test_a_providers_key_travels_with_its_address(system_for, code, secrets, optional, address):
    system = system_for(code)
    assert (system.secrets, system.optional_secrets) == (secrets, optional)
    assert system.env[address] == f"${{{address}:-}}"


def test_a_gateway_that_is_set_here_must_be_set_everywhere(system_for):
    env = system_for("import openai", OPENAI_API_BASE="http://gateway").env
    assert env["OPENAI_API_BASE"] == "${OPENAI_API_BASE}"


def test_no_value_of_a_real_dotenv_is_copied(system_for):
    system = system_for("import openai", {".env": "OPENAI_BASE_URL=http://gateway\nOTHER=1"})
    assert system.env == {"OPENAI_BASE_URL": "${OPENAI_BASE_URL}"}


def test_the_example_gives_settings_their_defaults_and_secrets_only_their_names(system_for):
    system = system_for("", {".env.example": EXAMPLE})
    assert system.optional_secrets == ["QUEUE", "SEARCH_TOKEN"]
    assert system.env == {
        "LLM_URL": "${LLM_URL:-}",
        "MAX_TOKENS": "${MAX_TOKENS:-200}",
        "MODEL": "${MODEL:-small-v2}",
    }


@pytest.mark.parametrize(
    "code",
    ["os.getenv('MODEL', 'big')", "os.environ.get('MODEL') or 'big'", "class S:\n  model: str = 'big'"],
)
def test_the_examples_value_never_hides_the_codes_own_default(system_for, code):
    assert system_for(code, {".env.example": "MODEL=small"}).env == {"MODEL": "${MODEL:-}"}


def test_a_key_that_is_set_here_is_required_and_another_providers_is_optional(system_for):
    system = system_for("import anthropic", {"scripts/ingest.py": "import openai"}, ANTHROPIC_API_KEY="set")
    assert (system.secrets, system.optional_secrets) == (["ANTHROPIC_API_KEY"], KEY)


def test_a_models_own_address_is_replayed(system_for):
    assert system_for("os.environ['LLM_URL']", LLM_URL="http://gateway").replay == ["LLM_URL"]


def test_an_address_is_found_in_code_that_no_import_leads_to(system_for):
    system = system_for("", {"libs/llm.ts": "process.env.LLM_URL; process.env.THEME"})
    assert system.env == {"LLM_URL": "${LLM_URL:-}"}


def test_bedrock_takes_whichever_credentials_are_there(system_for):
    system = system_for("boto3.client('bedrock-runtime')")
    assert (system.secrets, system.optional_secrets) == ([], ["AWS_*"])


def test_an_address_that_holds_a_login_here_is_a_secret(system_for):
    system = system_for("os.environ['INDEX_URL']", INDEX_URL="https://bot:hunter2@search")
    assert (system.optional_secrets, system.env) == (["INDEX_URL"], {})
