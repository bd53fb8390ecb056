"""Made-up image files, for a program that decodes one outside a pipeline."""

from __future__ import absolute_import

import importlib

MYPY = False
if MYPY:
    from typing import Any

    from .values import Made

DECODERS = ("decode_image", "decode_jpeg", "decode_png")  # each also reads PNG
_LEAST_SIDE = 256  # the program may crop it


def encoded(made):
    # type: (Made) -> Any
    choices = made.owner.choices
    margin = 0 if choices["uniform"] or choices["fixed"] else _LEAST_SIDE  # a size was refused
    shape = margin + made.dimension(0), margin + made.dimension(1), 3
    sampling = importlib.import_module("..hooks.sampling", __package__)
    pixels = (sampling.uniform(made.key, shape) * 255).astype("uint8")
    return importlib.import_module("tensorflow").image.encode_png(pixels)
