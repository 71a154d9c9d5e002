"""Pictures with text in them, which the real networks find and read."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

CAPTION = "Firstname Surname"


def lettered(size=(320, 200), at=(40, 120), height=20, words=CAPTION, face=True):
    """The pixels, and the rows and columns of the letters."""
    picture = Image.new("RGB", size, (90, 120, 140))
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(height)
    draw.text(at, words, "white", font)
    if face:
        draw.rectangle((24, 24, 39, 39), (255, 0, 0))
    left, top, right, bottom = draw.textbbox(at, words, font)
    return np.array(picture), np.s_[top:bottom, left:right]
