"""Notices when both sides seem to keep their state in one place, where one would overwrite the other's."""

import re
from collections.abc import Iterator, Mapping

from oloproof_action.host import Host
from oloproof_action.records import Side
from oloproof_action.sandbox.processes import shown
from oloproof_action.suite.paths import named_in
from oloproof_action.suite.system import SIDE
from oloproof_action.systems.systems import System

_STORES = (
    "postgres|mysql|mariadb|mongo|redis|valkey|qdrant|weaviate|milvus|pinecone|elasticsearch|opensearch"
    "|neo4j|clickhouse|supabase|meilisearch|typesense"
)
_DATABASE = re.compile(
    rf"(?i:{_STORES})|\b(psql|psycopg2?|asyncpg|pg_restore)\b|\bPG(HOST|DATABASE|VECTOR)"
    r"|(DATABASE|DB|CHROMA)_(URL|URI|HOST|NAME|DSN)\b|sqlite\w*:////"
)
_PARTS_OF_A_STORE = {
    "COLLECTION",
    "INDEX",
    "SCHEMA",
    "NAMESPACE",
    "PREFIX",
    "TABLE",
    "DATABASE",
    "DB",
    "CACHE",
}
_DATABASE_IN_CHECKOUT = re.compile(r"(sqlite[\w+]*:///|file:)(?!/)")
_OUTSIDE_FOLDER = re.compile(
    r"""(?<![\w./})])(~/|\$\{?(HOME|TMPDIR)\b|/(tmp|var|opt|srv|mnt|data|home|Users|dev/shm)/)[^\s"';)]*"""
    r"|\b(expanduser|Path\.home|homedir|gettempdir|user_cache_dir)\("
)
# A step that only fetches packages or compiles them. `pip install redis` loads nothing into Redis.
_INSTALLS = re.compile(
    r"[(\s]*(cd |(\S*python\S* -m |uv |npx (--yes )?|uv tool run )?"
    r"(pip\d?|uv|poetry|pipenv|pdm|npm|p?npm\S*|yarn|bun) (install|sync|ci|i|add|rebuild|run build)\b|$)"
)
_STEP_END = re.compile(r"&&|\|\||[;\n]")
_IN_BACKGROUND = re.compile(r"(?<![&>|])&(?![&>])")
_LOADS = re.compile(r"(?i)\b(seed|ingest|migrate|load_data|alembic|psql|insert into|upsert)")
_FIXED_PORT = re.compile(
    r"(?i:\b\w*[-_]?(?<![a-z])port|-p|--bind)[ =](\S*:)?\d{2,5}\b"
    r"|(Server|bind|listen|serve)\(.{0,30}\b\d{4,5}\b"
)
_CLIENTS_PORT = re.compile(rf"(?i:{_STORES}|db|database|smtp|mail|proxy|ollama)\w*_port\S*", re.IGNORECASE)
_LARGEST_SCRIPT = 100_000


def shared_state_warnings(systems: Mapping[Side, System], host: Host) -> Iterator[str]:
    """Yield at most one warning. It reads the config and the scripts that it names, so it can miss some."""
    if any(system.spec.exclusive for system in systems.values()):
        return
    for system in systems.values():
        sharing = _what_is_shared(system, host)
        if sharing:
            yield (
                f"Both sides seem to {sharing}, so each may be measured with the other's, and a broken "
                "change can pass. Put {side} in its name, or load it in system.prepare and set "
                "`system.exclusive: true`."
            )
            return


def _what_is_shared(system: System, host: Host) -> str | None:
    spec = system.spec
    start = shown(spec.http.start or "") if spec.http else ""
    commands = [shown(spec.setup or ""), shown(spec.prepare or "")]
    variables = _variables(system, host)
    steps = [step for step in _STEP_END.split("\n".join(commands)) if not _INSTALLS.match(step)]
    loading = _with_scripts("\n".join(steps), system)
    serving = _with_scripts(start, system)
    if _LOADS.search(serving):
        loading += f"\n{serving}"
    if SIDE.search("\n".join([*commands, start])) or _side_names_state(f"{loading}\n{serving}", system):
        return None

    if loading and _DATABASE.search(f"{loading}\n{variables}"):
        return "load their data into one database"
    if start and (_IN_BACKGROUND.search(start) or _has_fixed_port(f"{serving}\n{variables}")):
        return "start a program on one fixed port"
    # In the container, each side has a home folder of its own.
    for folder in _OUTSIDE_FOLDER.finditer(f"{loading}\n{_variables_read_by(loading, system)}"):
        if host.sandbox_user is None or folder[0].startswith("/"):
            return "build in one folder outside their checkouts"
    return None


def _side_names_state(scripts: str, system: System) -> bool:
    """Whether {side} is in a variable that these scripts read, or that seems to say where state is kept."""
    for name, value in system.spec.env.items():
        words = set(name.upper().split("_"))
        if not SIDE.search(value) or "LOG" in words:
            continue
        if words & _PARTS_OF_A_STORE or _DATABASE.search(f"{name}={value}"):
            return True
        if re.search(rf"\b{name}\b", scripts):
            return True
    return False


def _variables(system: System, host: Host) -> str:
    """Return the system's variables as lines of NAME=value, less databases that are files of its own."""
    spec = system.spec
    secrets = [*spec.secret_names, *spec.optional_secrets_in(host.environ)]
    values = {name: host.environ.get(name, "") for name in secrets} | spec.env
    return "\n".join(
        f"{name}={value}" for name, value in values.items() if not _DATABASE_IN_CHECKOUT.match(value)
    )


def _variables_read_by(text: str, system: System) -> str:
    return "\n".join(value for name, value in system.spec.env.items() if name in text)


def _has_fixed_port(text: str) -> bool:
    return bool(_FIXED_PORT.search(_CLIENTS_PORT.sub("", text)))


def _with_scripts(command: str, system: System) -> str:
    """Return a command, followed by the text of the system's files that it names."""
    named = {path: system.files[path] for path in named_in(command, system.files, system.folder)}
    scripts = [content for content in system.tree.read_all(named).values() if len(content) < _LARGEST_SCRIPT]
    return "\n".join([command, *(script.decode(errors="replace") for script in scripts)]).strip()
