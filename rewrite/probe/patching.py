"""Replaces a library's function wherever it has been imported to."""

from __future__ import absolute_import

import functools
import sys

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any


def around(owner, name, hook, packages=(), renamed=False):
    # type: (Any, str, Callable[..., Any], tuple[str, ...], bool) -> None
    """Call `hook(original, ...)` in place of `owner.name`, and of its aliases in `packages`.

    Aliases under other names take a search of every module, so they need `renamed`.
    """
    original = getattr(owner, name, None)
    if original is None:
        return

    def wrapper(*args, **kwargs):
        # type: (*Any, **Any) -> Any
        return hook(original, *args, **kwargs)

    present = [a for a in functools.WRAPPER_ASSIGNMENTS if hasattr(original, a)]
    functools.update_wrapper(wrapper, original, present, ())
    setattr(owner, name, wrapper)
    for module_name, module in list(sys.modules.items()) if packages else ():
        if module is not None and module_name.startswith(packages):
            names = object.__getattribute__(module, "__dict__")
            for alias in [k for k, v in names.items() if v is original] if renamed else [name]:
                if names.get(alias) is original:
                    names[alias] = wrapper


def around_new(base, hook):
    # type: (Any, Callable[..., Any]) -> None
    """Call `hook(make, cls, args, kwargs)` for each new instance. `make()` allocates it."""
    original = base.__new__

    def new(cls, *args, **kwargs):
        # type: (Any, *Any, **Any) -> Any
        given = ((), {}) if original is object.__new__ else (args, kwargs)  # type: Any
        return hook(functools.partial(original, cls, *given[0], **given[1]), cls, args, kwargs)

    base.__new__ = staticmethod(new)


def around_once(cls, name, hook):
    # type: (Any, str, Callable[..., Any]) -> None
    own, original = vars(cls).get(name), getattr(cls, name)

    def once(*args, **kwargs):
        # type: (*Any, **Any) -> Any
        setattr(cls, name, own) if own else delattr(cls, name)
        return hook(original, *args, **kwargs)

    setattr(cls, name, once)
