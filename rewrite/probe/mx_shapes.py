"""What an MXNet operator's settings say of its variables' shapes, before any input has one.

The analysis and the builds have to agree on it.
"""

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any


def declared_shapes(operator, setting):
    # type: (str, Callable[[str, Any], Any]) -> list[tuple[int | None, ...] | None]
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
    if not str(setting("layout", "NC")).startswith("NC"):
        kernel = (None,) * len(kernel)
    if operator == "Convolution":
        return [(filters, None) + kernel, (filters,)]
    return [(None, filters if setting("num_group", 1) == 1 else None) + kernel, (filters,)]
