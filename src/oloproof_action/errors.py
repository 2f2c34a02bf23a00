"""The two ways in which a run ends early. Each message states the cause and the fix."""


class ConfigError(Exception):
    """Something that the user wrote or passed cannot be used."""

    def __init__(self, message: str, file: str | None = None, line: int | None = None) -> None:
        place = f"{file}:{line}" if file and line else file
        super().__init__(f"{place}: {message}" if place else message)
        self.file = file
        self.line = line


class CannotRun(Exception):
    """A system or a judge cannot be run at all, so there is nothing to measure."""

    def __init__(self, message: str, detail: str = "", reason: str = "cannot_run") -> None:
        super().__init__(message)
        self.detail = detail  # a traceback or a command's last output, already redacted
        self.reason = reason  # `missing_secrets` is the one that an approval can let through
