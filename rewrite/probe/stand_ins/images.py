"""Made-up image files. The program's own pipeline then gives its model the right shapes."""

from __future__ import absolute_import

import importlib
import re

from ..patching import around

MYPY = False
if MYPY:
    from typing import Any

    from .values import Made

PATTERN = re.compile(r"(?i)\.(jpe?g|png)$")
DECODERS = ("decode_image", "decode_jpeg", "decode_png")  # each also reads PNG
_LEAST_SIDE = 256  # the program may crop it
_FILES = 64  # fewer might not fill one batch


def encoded(made):
    # type: (Made) -> Any
    shape = _LEAST_SIDE + made.dimension(0), _LEAST_SIDE + made.dimension(1), 3
    sampling = importlib.import_module("..hooks.sampling", __package__)
    pixels = (sampling.uniform(made.key, shape) * 255).astype("uint8")
    return importlib.import_module("tensorflow").image.encode_png(pixels)


def dataset(pattern, made):
    # type: (str, Made) -> Any
    """As from `list_files`. AutoGraph reads the source anew, so `tf.io` itself is changed."""
    tf, path = importlib.import_module("tensorflow"), pattern.replace("*", "1")
    image = encoded(made)

    def read_file(original, filename, name=None):
        # type: (Any, Any, Any) -> Any
        if tf.executing_eagerly():
            return original(filename, name)
        return tf.cond(tf.equal(filename, path), lambda: image, lambda: original(filename, name))

    around(tf.io, "read_file", tf.autograph.experimental.do_not_convert(read_file))
    return tf.data.Dataset.from_tensor_slices([path] * _FILES)
