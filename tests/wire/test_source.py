import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman import InputError
from dragoman.wire import source as module
from dragoman.wire.source import Source
from dragoman.wire.zstd import packed


@given(
    st.lists(st.sampled_from([b"a", b"bcdefgh", b" ", b"\n", b"\r", "\u2028".encode()])).map(
        b"".join
    )
)
def test_lines_are_split_at_line_feeds_wherever_a_buffer_ends(data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "_BUFFER_BYTES", 4)
        found = list(Source.of(data).lines())
    expected = [(n, line) for n, line in enumerate(data.split(b"\n"), 1) if line.strip()]
    assert [(number, line.removesuffix(b"\n")) for number, _, line in found] == expected
    assert all(data.startswith(line, offset) for _, offset, line in found)


def test_a_file_that_grows_is_read_as_it_was_when_opened(tmp_path):
    path = tmp_path / "growing"
    path.write_bytes(b"1\n2")
    with Source.open(path) as source:
        path.write_bytes(b"1\n23\n4\n")
        assert [line for _, _, line in source.lines()] == [b"1\n", b"2"]


def test_a_line_past_the_limit_is_refused_by_number(monkeypatch):
    monkeypatch.setattr(module, "_BUFFER_BYTES", 4)
    monkeypatch.setattr(module, "MAX_LINE_BYTES", 8)
    with pytest.raises(InputError, match="line 2 of the input is over the limit"):
        list(Source.of(b"1\n" + b"x" * 100).lines())


def test_zstd_is_unpacked_and_a_torn_frame_is_named():
    data = b"".join(packed([b"[1]\n"]))
    assert Source.of(data).document() == [1]
    with pytest.raises(InputError, match="damaged zstd"):
        Source.of(data[:-3])


def test_other_input_is_named_for_what_it_is(tmp_path):
    with pytest.raises(InputError, match="UTF-16"):
        Source.of("{}".encode("utf-16"))
    with pytest.raises(InputError, match="No such file"):
        Source.open(tmp_path / "missing")
