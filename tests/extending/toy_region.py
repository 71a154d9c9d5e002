"""A whole kind of region in one file: a patch of pure green."""

import cv2
import numpy as np

from faceaudit.regions.kinds import RegionKind
from faceaudit.regions.region import Region


class GreenDetector:
    def find(self, pixels, turns=None):
        green = (pixels[..., 1] > 220) & (pixels[..., ::2].max(axis=2) < 40)
        left, top, width, height = cv2.boundingRect(green.astype(np.uint8))
        return [Region((left, top, left + width, top + height), kind="sticker", score=0.9)] if width else []


KIND = RegionKind("stickers", lambda model, threshold: GreenDetector(), margin=0.5, methods=["pixelate"])
