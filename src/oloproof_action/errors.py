"""The two ways in which a run ends early. Each message states the cause and the fix."""

from enum import StrEnum, auto


class Cause(StrEnum):
    """Why a run, or its base side, has no result. Each value is its name in lower case."""

    BAD_CONFIG = auto()
    CANNOT_RUN = auto()
    MISSING_SECRETS = auto()  # the one that an approval can let through
    NO_BASELINE = auto()
    BASE_NOT_RUN = auto()  # only a tool's tests changed, and the base would have run the head's
    NOTHING_OBSERVED = auto()
    NOTHING_JUDGED = auto()
    BUDGET = auto()
    UNATTEMPTED = auto()
    ABSENT_SHARD = auto()
    INCOMPLETE_BUNDLE = auto()
    NO_BUNDLE = auto()
    CANCELLED = auto()
    RETARGETED = auto()
    CRASH = auto()  # of our own


class ConfigError(Exception):
    """Something that the user wrote or passed cannot be used."""

    def __init__(self, message: str, file: str | None = None, line: int | None = None) -> None:
        place = f"{file}:{line}" if file and line else file
        super().__init__(f"{place}: {message}" if place else message)
        self.file = file
        self.line = line


class CannotRun(Exception):
    """A system or a judge cannot be run at all, so there is nothing to measure."""

    def __init__(self, message: str, detail: str = "", reason: Cause = Cause.CANNOT_RUN) -> None:
        super().__init__(message)
        self.detail = detail  # a traceback or a command's last output, already redacted
        self.reason = reason
