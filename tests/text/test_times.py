from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_memory.errors import InvalidInput
from agent_memory.text import durations, times
from agent_memory.text.times import zone_of

DENVER = ZoneInfo("America/Denver")
WEDNESDAY = datetime(2026, 3, 11, 10, 30, tzinfo=DENVER)  # the clocks went forward on the 8th

MEANINGS = {
    "2026-03-06T00:00-07:00": ["friday", "Fri", "last friday", "since Friday.", "Fri 6 Mar", "2026-03-06", "2026/3/6"],
    "2026-03-09T00:00-06:00": ["last monday", "this week", "this monday", "march 9th", "the 9th of March", "9mar"],
    "2026-03-04T00:00-07:00": ["wednesday", "last wed"],
    "2026-03-11T00:00-06:00": ["today", "this morning", "midnight", "this wednesday", "mar 11"],
    "2026-03-11T10:30-06:00": ["now", "just now"],
    "2026-03-10T00:00-06:00": ["yesterday", "tues"],
    "2026-03-10T14:00-06:00": ["yesterday 2pm", "yesterday at 14:00", "2 PM", "14:00"],
    "2026-03-10T18:00-06:00": ["last night", "yesterday evening"],
    "2026-03-11T09:00-06:00": ["9am", "90m", "1.5 hours ago", "1h30m", "an hour and 30 minutes ago"],
    "2026-03-08T10:30-06:00": ["3 days ago", "3d", "three days", "the last 3 days", "-3d", "a few days ago"],
    "2026-03-04T10:30-07:00": ["1w", "a week ago", "past week", "in the past 7 days"],
    "2026-03-04T09:30-07:00": ["168h"],
    "2026-02-25T10:30-07:00": ["2w", "2 weeks", "a fortnight ago"],
    "2026-03-02T00:00-07:00": ["last week"],
    "2026-03-07T00:00-07:00": ["the weekend", "last weekend"],
    "2026-02-01T00:00-07:00": ["last month", "february", "2026-02", "feb 2026"],
    "2026-02-11T10:30-07:00": ["1mo", "a month ago"],
    "2026-01-01T00:00-07:00": ["this year", "this quarter", "2026"],
    "2025-10-01T00:00-06:00": ["last quarter"],
    "2025-12-03T00:00-07:00": ["dec 3", "3 December", "Dec. 3, 2025"],
    "2025-12-03T00:15-07:00": ["dec 3 at 12:15am", "2025-12-03 00:15", "2025-12-03t07:15z", "2025-12-03T16:15+09:00"],
    "2024-02-29T00:00-07:00": ["feb 29"],
    "2026-03-08T03:30-06:00": ["sunday 2:30"],
}


def test_times_as_people_type_them():
    read = {
        text: times.read(text, WEDNESDAY).isoformat(timespec="minutes") for texts in MEANINGS.values() for text in texts
    }
    assert read == {text: meaning for meaning, texts in MEANINGS.items() for text in texts}


def test_a_month_before_the_31st_is_the_end_of_a_shorter_month():
    assert times.read("1 month ago", WEDNESDAY.replace(day=31)).date().isoformat() == "2026-02-28"


@pytest.mark.parametrize(
    "text",
    ["", "soonish", "tomorrow", "next friday", "in 3 days", "12/3", "3", "feb 30", "13pm", "25:00", "999999y", "this"],
)
def test_nonsense_is_refused_with_examples(text):
    with pytest.raises(InvalidInput, match="Write it like friday"):
        times.read(text, WEDNESDAY)


@given(st.lists(st.sampled_from(" ".join(t for ts in MEANINGS.values() for t in ts).split()) | st.text(max_size=3)))
def test_any_words_give_a_time_or_a_refusal(words):
    try:
        assert times.read(" ".join(words), WEDNESDAY).tzinfo is DENVER
    except InvalidInput as error:
        assert "Cannot read" in str(error)  # noqa: PT017


@pytest.mark.parametrize("variable", ["America/Denver", ":America/Denver", "MST7MDT,M3.2.0,M11.1.0"])
def test_a_zone_is_a_name_or_a_rule(variable):
    now = WEDNESDAY.astimezone(zone_of(variable))
    assert times.read("friday", now).isoformat() == "2026-03-06T00:00:00-07:00"


def test_an_unknown_zone_is_named():
    with pytest.raises(InvalidInput, match="Mars/Olympus"):
        zone_of("Mars/Olympus")


@pytest.mark.parametrize(
    ("meaning", "meant", "texts"),
    [
        ("end", "2026-03-06T23:59", ["friday", "2026-03-06", "Mar 6", "until Friday", "friday night", "2026-W10-5"]),
        ("end", "2026-03-11T23:59", ["today", "wednesday"]),
        ("end", "2026-03-08T23:59", ["last week", "the weekend"]),
        ("end", "2026-02-28T23:59", ["february", "last month", "2026-02"]),
        ("end", "2026-03-10T14:00", ["yesterday 2pm", "2 p.m. yesterday", "a day ago at 14"]),
        ("end", "2026-03-11T08:30", ["2h", "2 hours ago"]),
        (
            "future",
            "2026-03-12T09:00",
            ["tomorrow 9am", "9am", "Tomorrow at 9", "9:00 on Thursday", "tomorrow morning"],
        ),
        ("future", "2026-03-11T12:30", ["in 2h", "2h", "+2h", "two hours from now", "18:30 UTC", "wed 12:30"]),
        ("future", "2026-03-13T00:00", ["friday", "next friday", "this friday", "day after tomorrow", "13/03/2026"]),
        ("future", "2026-03-18T00:00", ["wednesday", "next wed"]),
        ("future", "2026-03-16T00:00", ["next week"]),
        ("future", "2026-03-11T18:00", ["tonight", "this evening"]),
        ("future", "2026-03-11T10:30", ["now"]),
        ("future", "2027-01-05T00:00", ["jan 5"]),
        ("future", "2026-11-11T10:30", ["in 8 months"]),
    ],
)
def test_words_point_the_way_that_the_argument_does(meaning, meant, texts):
    read = {text: f"{times.read(text, WEDNESDAY, meaning):%Y-%m-%dT%H:%M}" for text in texts}
    assert read == dict.fromkeys(texts, meant)


def test_dates_as_people_write_them_in_files():
    days = [
        *("2026/03/05", "2026-3-5", "2026.03.05", "20260305", "2026年3月5日", "05.03.2026", "5-Mar-2026", "2026 Mar 5"),
        *("March 5, 2026", "5 March 2026", "Thursday, March 5th 2026", "Mar. 5, 2026", "5. March 2026"),
        *(
            "[[2026-03-05]]",
            "[[daily/2026-03-05|that day]]",
            "[[March 5th, 2026]]",
            "[[2026/03/05]]",
            "<2026-03-05 Thu>",
        ),
    ]
    assert {day: times.written(day) for day in days} == dict.fromkeys(days, datetime(2026, 3, 5).timestamp())
    local = ["2026-3-5 14:30", "2026/03/05 2:30 PM", "March 5, 2026 at 2:30pm", "202603051430", "2026-3-5T14:30"]
    assert {each: times.written(each) for each in local} == dict.fromkeys(
        local, datetime(2026, 3, 5, 14, 30).timestamp()
    )
    zoned = [
        *("2026-03-05 15:30:00 +0100", "Thu, 05 Mar 2026 14:30:00 GMT", "Thu Mar 5 09:30:00 2026 -0500"),
        *("Thu Mar 05 2026 15:30:00 GMT+0100 (Central European Time)", "1772721000", "1772721000000"),
    ]
    assert {each: times.written(each) for each in zoned} == dict.fromkeys(zoned, 1772721000)


@pytest.mark.parametrize("text", ["05/03/2026", "5/3/26", "March 5", "yesterday", "2026-02-30", "{{date}}", "0000", ""])
def test_a_date_in_a_file_is_never_guessed(text):
    with pytest.raises(ValueError):  # noqa: PT011
        times.written(text)


def test_durations():
    hours = [3600, "3600", "1h", "60m", "1 Hour", "an hour", "hourly", "0.5h 30min", "PT1H", timedelta(hours=1)]
    assert {durations.seconds(each) for each in hours} == {3600}
    assert [durations.seconds(each) for each in ("500ms", "1d12h", "P1M", "1y")] == [
        0.5,
        129_600,
        2_592_000,
        31_536_000,
    ]
    assert {durations.seconds(each) for each in ("", "soon", "1:30", "1h30", "nan", "h", "P", "0 9 * * *")} == {None}


@pytest.mark.parametrize("day", ["2026-03-05", "20260305", "2026-W10-4", "2026W104", "2026-W10"])
def test_every_form_of_iso_8601_is_read_as_python_reads_it(day):
    for clock in ("", "T14", "T1430", " 14:30:15,25", "_14:30", "T143015Z", "T14:30:15.123456-03:30", "T14+01"):
        meant = datetime.fromisoformat(day + clock)
        assert times.written(day + clock) == meant.timestamp()
        assert times.read(day + clock, WEDNESDAY) == meant.replace(tzinfo=meant.tzinfo or DENVER)
