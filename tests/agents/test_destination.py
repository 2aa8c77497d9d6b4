import pytest

from dragoman.agents.destination import canonical_time


@pytest.mark.parametrize(
    ("time", "expected"),
    [
        ("2027-01-01T04:00:00.123Z", "2027-01-01T04:00:00.123Z"),
        ("2027-01-01T05:00:00.123456+01:00", "2027-01-01T04:00:00.123Z"),
        ("2027-01-01 04:00", "2027-01-01T04:00:00.000Z"),
        ("2027-02-31T04:00:00.000Z", "otherwise"),
        ("yesterday", "otherwise"),
        (1798776000, "otherwise"),
    ],
)
def test_a_time_is_written_as_every_tool_reads_it(time, expected):
    assert canonical_time(time, "otherwise") == expected
