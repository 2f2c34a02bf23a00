"""What every part of one job shares."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from oloproof_action.github.cancellation import Cancellation
from oloproof_action.github.client import Client
from oloproof_action.github.output import JobOutput
from oloproof_action.github.retries import ApiError
from oloproof_action.github.settings import Settings


@dataclass(frozen=True)
class Job:
    settings: Settings
    output: JobOutput
    client: Client
    cancellation: Cancellation

    @contextmanager
    def best_effort(self) -> Iterator[None]:
        """For API calls that the job can do without: a refusal is a warning, and changes no decision."""
        try:
            yield
        except ApiError as error:
            self.output.annotate("warning", str(error))
