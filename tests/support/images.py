"""Real images of any size, in Base64."""

import random
from base64 import b64decode, b64encode
from io import BytesIO

from PIL import Image


def encoded(picture, encoding, **options):
    picture.save(file := BytesIO(), encoding, **options)
    return b64encode(file.getvalue()).decode()


def png(width, height):
    return encoded(Image.new("L", (width, height), 200), "PNG")


def noisy_png(side):
    """Noise cannot be compressed, so this takes three bytes a pixel."""
    pixels = random.Random(side).randbytes(side * side * 3)
    return encoded(Image.frombytes("RGB", (side, side), pixels), "PNG", compress_level=0)


def opened(data):
    return Image.open(BytesIO(b64decode(data)))
