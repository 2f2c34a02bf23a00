"""Opens the source that suits a config's kind of system."""

from oloproof_action.gather.answer_source import AnswerSource
from oloproof_action.gather.preparation import Prepared
from oloproof_action.gather.sources import CallingSource
from oloproof_action.gather.tool_source import ToolSource
from oloproof_action.resources import Resources


def open_source(prepared: Prepared, resources: Resources) -> CallingSource:
    if prepared.suite.config.system.results:
        return ToolSource(prepared, resources)
    return AnswerSource(prepared, resources)
