"""An encoder with known geometry: texts are as close as the words they share."""

import re
import zlib

import numpy as np


class WordEncoder:
    def __init__(self):
        self.encoded = []

    def encode(self, texts):
        self.encoded += texts
        return [sum(map(_direction, re.findall(r"\w+", text.lower()) or [""])) for text in texts]


def _direction(word):
    return np.random.default_rng(zlib.crc32(word.encode())).standard_normal(256)
