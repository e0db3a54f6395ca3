"""How limits and other faults are told in the output of a plain-text agent."""

import pytest

from projects import clock
from tests.agents.sessions import replay

LIMIT = "You've hit your limit · resets 4pm (UTC)"


@pytest.fixture(autouse=True)
def morning(monkeypatch):
    monkeypatch.setattr(clock, "now", lambda: clock.parse("2027-01-02T09:30Z"))


@pytest.mark.parametrize(
    ("banner", "resets_at", "window"),
    [
        ("Claude AI usage limit reached|1798887600", "01-02T11:00", "5h"),
        (
            "Claude usage limit reached. Your limit will reset at 1pm (Etc/GMT+5)",
            "01-02T18:00",
            "5h",
        ),
        ("You've hit your session limit · resets 5:05pm (Asia/Kolkata)", "01-02T11:35", "5h"),
        ("You've hit your limit · resets 12am (UTC)", "01-03T00:00", "5h"),
        ("You've hit your limit · resets 12pm (UTC)", "01-02T12:00", "5h"),
        ("You've hit your limit · resets 9am (UTC)", "01-02T09:00", "5h"),
        ("5-hour limit reached ∙ resets 6am (UTC)", "01-02T06:00", "5h"),
        ("Weekly limit reached · resets 10am (Asia/Seoul) · /upgrade", "01-03T01:00", "7d"),
        ("You've hit your Opus limit · resets Jan 6, 9am (UTC)", "01-06T09:00", "7d"),
        ("You're out of extra usage · resets May 2, 2pm (Asia/Jerusalem)", "05-02T11:00", "7d"),
        ("You've hit your usage limit. Or try again in 2 hours 5 minutes.", "01-02T11:35", "5h"),
        ("You've hit your limit · resets 4pm (Nowhere/Land)", None, "5h"),
        ("You've hit your limit · resets 4pm UTC+8", None, "5h"),
        ("You've hit your limit · resets Feb 30, 4pm (UTC)", None, "5h"),
    ],
)
def test_reset_times(banner, resets_at, window):
    fault = replay("generic-cli", f"Working.\n{banner}\n").reply.fault
    expected = resets_at and clock.parse(f"2027-{resets_at}Z")
    assert (fault.kind, fault.resets_at, fault.window) == ("usage_limit", expected, window)


@pytest.mark.parametrize(
    ("now", "when", "expected"),
    [
        ("2026-12-30T10:00Z", "Jan 2, 9am (UTC)", "2027-01-02T09:00Z"),
        ("2027-01-01T00:10Z", "Dec 31, 11:50pm (UTC)", "2026-12-31T23:50Z"),
        ("2027-01-01T00:10Z", "11:50pm (UTC)", "2026-12-31T23:50Z"),
        ("2027-01-02T09:00Z", "Jan 7, 2028, 9:10am (UTC)", "2028-01-07T09:10Z"),
        ("2027-03-14T04:00Z", "4am (America/New_York)", "2027-03-14T08:00Z"),
    ],
)
def test_reset_times_across_midnight_new_year_and_summer_time(now, when, expected, monkeypatch):
    monkeypatch.setattr(clock, "now", lambda: clock.parse(now))
    fault = replay("generic-cli", f"You've hit your limit · resets {when}").reply.fault
    assert fault.resets_at == clock.parse(expected)


@pytest.mark.parametrize(
    ("output", "errors", "code", "fault"),
    [
        ("", LIMIT, 1, "usage_limit"),
        (LIMIT, "429 Too Many Requests", 1, "usage_limit"),
        ("You've hit your monthly spend limit · raise it", "", 1, "credit"),
        ("Not logged in · Please run /login", "", 0, "login"),
        ("", "Error: Rate limit exceeded", 1, "outage"),
        ("", "API Error: 503", 1, "outage"),
        ("", "Segmentation fault", 139, None),
        (f"RAUF_DONE\n{LIMIT}", "", 1, None),
        ("I could not finish the rate limit middleware.", "", 1, None),
        ("FAILED test_usage_limit.py::test_429", "", 1, None),
        ("The page now says: usage limit reached", "", 0, None),
        ("The page now says: usage limit reached", "", -15, None),
        (LIMIT + "\nand more" * 9, "", 1, None),
    ],
)
def test_only_a_complaint_is_a_fault(output, errors, code, fault):
    assert replay("generic-cli", output, code, errors).fault == fault
