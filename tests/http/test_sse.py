from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman import InputError
from dragoman.http.sse import EventReader, encode_event

STREAM = (
    "\ufeff: hi\n\nid: 1\nretry: 250\ndata: \n\nevent: endpoint\ndata:/x\n\n"
    "id: 2\ndata: é\ndata:  b\n\nid: 3\ndata: torn"
)


@given(st.sampled_from(["\n", "\r", "\r\n"]), st.lists(st.integers(1, 120)))
def test_events_are_the_same_however_the_bytes_are_cut(ending, cuts):
    data, reader = STREAM.replace("\n", ending).encode(), EventReader()
    edges = sorted({0, len(data), *(cut for cut in cuts if cut < len(data))})
    events = [each for at, to in pairwise(edges) for each in reader.feed(data[at:to])]
    assert events == [(b"endpoint", b"/x"), (b"message", "é\n b".encode())]
    assert (reader.last_id, reader.retry_seconds) == ("2", 0.25)
    assert reader.close() == [(b"message", b"torn")]
    assert not reader.has_foreign_lines


@given(st.binary().filter(lambda data: data.strip() and len((data + b".").splitlines()) == 1))
def test_what_is_written_is_read(data):
    assert EventReader().feed(encode_event(data, b"name", b"7")) == [(b"name", data)]


def test_a_page_is_no_stream():
    reader = EventReader()
    assert reader.feed(b"<html>\n\n") == []
    assert reader.has_foreign_lines


@pytest.mark.parametrize(
    "piece", [b"x" * (1 << 19), b"data: " + b"x" * (1 << 19) + b"\n"], ids=["line", "lines"]
)
def test_an_event_without_end_is_refused(piece):
    reader = EventReader(1 << 20)
    with pytest.raises(InputError, match="1 MiB"):
        for _ in range(3):
            reader.feed(piece)
