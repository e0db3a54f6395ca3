"""Tells from an error's wording and HTTP status why an agent could not work."""

import re
from datetime import timedelta

from loops.agents.protocol import Fault, FaultKind
from loops.agents.resets import reset_time
from projects import clock
from projects.text import one_line

_MAX_MESSAGE = 500
_STATUS = r"(?:status(?: code)?|HTTP|API Error|error code):? \(?"

# The first match wins. Each is a phrase of complaint: a topic, such as "rate limit", is too little.
_WORDING = {
    FaultKind.TOO_LONG: (
        r"prompt is too long|context.length.exceeded|maximum context length"
        r"|(?:exceeds|out of room in) the (?:model.s )?context window"
        r"|exceeds the maximum number of tokens"
    ),
    FaultKind.CREDIT: (
        r"credit balance is too low|hit your [\w ]{0,20}spend limit|insufficient.(?:quota|credit)"
        rf"|check your plan and billing|{_STATUS}402\b"
    ),
    FaultKind.USAGE_LIMIT: (
        r"(?:hit|reached) your (?!rate)[\w -]{0,30}limit|out of (?:extra usage|usage credits)"
        r"|(?:usage|session|weekly|\d-hour) limit (?:has been )?(?:reached|exceeded)"
        r"|exhausted your (?:daily quota|capacity)"
    ),
    FaultKind.LOGIN: (
        r"not logged in|please run /login|(?:invalid|incorrect) (?:x-)?api.key|api key not valid"
        r"|api key is missing|failed to authenticate|authentication (?:failed|required)"
        r"|no authentication information|invalid authentication|(?:log|sign) ?in again"
        rf"|missing environment variable: `\w*(?:key|token)|401 unauthorized|{_STATUS}401\b"
    ),
    FaultKind.MODEL: (
        r"issue with the selected model|model.?not.?found|unknown model"
        r"|\bmodels?\b.{0,80}(?:does not exist|is not (?:available|supported|found))"
    ),
    FaultKind.OUTAGE: (
        r"rate.limit(?:ed\b|.exceeded|.reached|_error)|too many requests|overloaded_error"
        r"|(?:is|are|529) overloaded|experiencing high demand|service unavailable|bad gateway"
        r"|connection (?:refused|failed|error)|(?:unable to|cannot) connect|fetch failed"
        r"|stream disconnected|request timed out|waiting for network"
        rf"|\bE(?:CONNREFUSED|CONNRESET|NOTFOUND|TIMEDOUT|AI_AGAIN)\b|{_STATUS}(?:429|5\d\d)\b"
    ),
}
_BY_STATUS = {
    401: FaultKind.LOGIN,
    402: FaultKind.CREDIT,
    403: FaultKind.LOGIN,
    404: FaultKind.MODEL,
    408: FaultKind.OUTAGE,
    413: FaultKind.TOO_LONG,
    429: FaultKind.OUTAGE,
    **dict.fromkeys(range(500, 600), FaultKind.OUTAGE),
}
# How the CLIs' own banners begin and go on, which an agent's prose does not.
_BANNER = (
    r"(?:error: )?(?:you.ve hit your [\w -]{0,30}limit|you.re out of (?:extra usage|usage credits)"
    r"|(?:claude (?:ai )?usage|\d-hour|weekly|session) limit reached"
    r"|not logged in|invalid api key|credit balance is too low)"
    r"(?: [·∙•] |\|\d|\. .*(?:reset at|try again)|\.?$)"
)


def fault(kind: FaultKind, message: str) -> Fault:
    message = one_line(message[: 10 * _MAX_MESSAGE], _MAX_MESSAGE)
    if kind is not FaultKind.USAGE_LIMIT:
        return Fault(kind, message)
    now = clock.now()
    resets_at = reset_time(message, now)
    distant = resets_at is not None and resets_at - now > timedelta(days=1)
    return Fault(kind, message, resets_at, "7d" if distant or "weekly" in message.lower() else "5h")


def classify(error: str, status: int | None = None) -> Fault | None:
    """`error` must come from the CLI's own error channel, never from a tool or the model."""
    text = one_line(error[: 10 * _MAX_MESSAGE], 2 * _MAX_MESSAGE)
    worded = (kind for kind, wording in _WORDING.items() if re.search(wording, text, re.I))
    kind = next(worded, _BY_STATUS.get(status or 0))
    return fault(kind, text) if kind else None


def is_banner(line: str) -> bool:
    return re.match(_BANNER, line, re.I) is not None


def last_lines(text: str, count: int) -> list[str]:
    """The last lines that say something, newest first."""
    lines = (one_line(line, 2 * _MAX_MESSAGE) for line in reversed(text[-8000:].splitlines()))
    return [line for line in lines if line][:count]


def failed_by_itself(exit_code: int) -> bool:
    """Whether the agent gave up, as opposed to succeeding or being ended by a signal."""
    return exit_code > 0 and exit_code not in (129, 130, 137, 143)
