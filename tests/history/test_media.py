"""Images are measured from their headers, and shrunk or replaced where a target needs that."""

from base64 import b64decode, b64encode, encodebytes

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import dragoman
from dragoman import ImageContent, TextContent, UserMessage
from dragoman.history.images import shrunk, size_of
from tests.support.images import encoded, noisy_png, opened, png

ENCODINGS = [
    ("RGB", "PNG", {}),
    ("P", "GIF", {}),
    ("RGB", "JPEG", {}),
    ("RGB", "JPEG", {"progressive": True, "icc_profile": bytes(70_001)}),
    ("CMYK", "JPEG", {}),
    ("RGB", "WEBP", {}),
    ("RGB", "WEBP", {"lossless": True}),
    ("RGBA", "WEBP", {}),
]


@pytest.mark.parametrize(("mode", "encoding", "options"), ENCODINGS)
def test_each_encoding_is_measured_and_shrunk(mode, encoding, options):
    image = ImageContent(encoded(Image.new(mode, (301, 42)), encoding, **options))
    assert size_of(image) == (301, 42)
    assert size_of(ImageContent(encodebytes(b64decode(image.data)).decode())) == (301, 42)
    smaller = shrunk(image, 100, 1 << 20)
    picture = opened(smaller.data)
    assert (picture.size, picture.get_format_mimetype()) == ((100, 14), smaller.mime_type)


@settings(max_examples=60)
@given(st.sampled_from(ENCODINGS), st.integers(0, 200), st.binary(max_size=8))
def test_a_damaged_image_is_measured_and_shrunk_without_an_error(encoding, at, damage):
    data = b64decode(encoded(Image.new(encoding[0], (40, 40)), encoding[1]))
    image = ImageContent(b64encode(data[:at] + damage + data[at + 8 :]).decode())
    smaller = shrunk(image, 10, 1 << 20)
    assert smaller is None or max(opened(smaller.data).size) <= 10


def test_shrinking_keeps_what_the_picture_shows():
    rotated = Image.Exif()
    rotated[0x0112] = 6
    photo = encoded(Image.new("RGB", (200, 100)), "JPEG", exif=rotated)
    assert opened(shrunk(ImageContent(photo), 100, 1 << 20).data).size == (50, 100)
    deep = encoded(Image.new("I;16", (200, 100), 0x8000), "PNG")
    assert opened(shrunk(ImageContent(deep), 100, 1 << 20).data).getpixel((0, 0)) == (128,) * 3
    assert len(shrunk(ImageContent(noisy_png(200)), 200, 4000).data) <= 4000


def sent(api, *images):
    out = dragoman.lower(api, [UserMessage((TextContent("See."), *images))])
    assert dragoman.check(api, out.wire) == []
    (message,) = dragoman.lift(api, out.wire).messages
    return message.content[1:], out.report.counts()


@pytest.mark.parametrize(
    ("side", "count", "is_shrunk"),
    [(8000, 20, False), (8001, 1, True), (2000, 21, False), (2001, 21, True)],
)
def test_anthropic_limits_a_side_by_the_number_of_images(side, count, is_shrunk):
    large, small = ImageContent(png(side, 8), "image/png"), ImageContent(png(8, 8), "image/png")
    (first, *others), counts = sent("anthropic", large, *[small] * (count - 1))
    assert opened(first.data).width == (2000 if is_shrunk else side)
    assert [each.data for each in others] == [small.data] * (count - 1)
    assert counts.get("shrink-image", 0) == is_shrunk


def with_size(data, side):
    file = b64decode(data)
    return b64encode(file[:16] + side.to_bytes(4) * 2 + file[24:]).decode()


@pytest.mark.parametrize(
    "image",
    [
        ImageContent(png(64, 64)[:60], "image/png"),
        ImageContent(b64encode(b"<html>404 Not Found</html>").decode(), "image/jpeg"),
        ImageContent(f"{noisy_png(20)[:400]}[cut]{noisy_png(20)[400:]}", "image/png"),
        ImageContent(with_size(png(8, 8), 60_000), "image/png"),
        ImageContent(url=r"C:\shots\one.png"),
    ],
)
def test_an_image_beyond_repair_becomes_a_note(image):
    (note,), counts = sent("anthropic", image)
    assert note.text.startswith("[Removed: the image") and counts["omit-damaged-media"] == 1


def test_bytes_after_the_end_of_a_png_are_no_fault():
    data = b64encode(b64decode(png(8, 8)) + bytes(100)).decode()
    assert sent("anthropic", ImageContent(data, "image/png"))[0][0].data == data
