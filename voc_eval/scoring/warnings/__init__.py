"""What a reader must know about a result. Statistics word these, and never change the result."""

from ...findings import InputError, Notice
from ..result import Result
from .causes import likely_causes
from .coverage import coverage_warnings
from .protocol import protocol_warnings


def warnings_about(result: Result) -> list[Notice | InputError]:
    notices = list(protocol_warnings(result))
    if len(result.detections) and len(result.truth):
        notices += filter(None, (*likely_causes(result), *coverage_warnings(result)))
    return notices
