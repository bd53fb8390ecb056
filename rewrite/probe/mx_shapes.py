"""What an MXNet operator's settings say of its variables' shapes, before any input has one.

The analysis and the builds have to agree on it.
"""

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any


_KEEP_THE_CHANNELS = frozenset(
    "Activation LeakyReLU relu sigmoid tanh BatchNorm SyncBatchNorm InstanceNorm L2Normalization "
    "LRN Dropout Pooling BlockGrad identity".split()
)


def channels_after(operator, setting, channels):
    # type: (str, Callable[[str, Any], Any], int | None) -> int | None
    """The size of its result's second axis, given that of its `data`."""
    if operator in ("Convolution", "Deconvolution") and _has_channels_first(setting):
        return setting("num_filter", None)  # type: ignore[no-any-return]
    return channels if operator in _KEEP_THE_CHANNELS and _has_channels_first(setting) else None


def _has_channels_first(setting):
    # type: (Callable[[str, Any], Any]) -> bool
    return str(setting("layout", "NC")).startswith("NC")


def declared_shapes(operator, setting, channels):
    # type: (str, Callable[[str, Any], Any], int | None) -> list[tuple[int | None, ...] | None]
    """Of the inputs after `data`. `setting(name, default)` is None where it is not known."""
    if operator == "Embedding":
        return [(setting("input_dim", None), setting("output_dim", None))]
    if operator == "FullyConnected":
        return [(setting("num_hidden", None), None), (setting("num_hidden", None),)]
    if operator not in ("Convolution", "Deconvolution"):
        return []
    filters, kernel = setting("num_filter", None), setting("kernel", None)
    if kernel is None:  # then not even the rank is known
        return [None, (filters,)]
    kernel = tuple(kernel) if isinstance(kernel, (tuple, list)) else (kernel,)
    if not _has_channels_first(setting):
        kernel, channels = (None,) * len(kernel), None
    is_whole = setting("num_group", 1) == 1
    if operator == "Convolution":
        return [(filters, channels if is_whole else None) + kernel, (filters,)]
    return [(channels, filters if is_whole else None) + kernel, (filters,)]
