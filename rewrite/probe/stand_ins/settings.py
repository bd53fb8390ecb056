"""The two packages that settings are commonly kept with, where the interpreter lacks them.

A mere stand-in for them would hide the sizes and choices that the project does have.
"""

from __future__ import absolute_import

import ast
import sys

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

    from .runtime import StandIns


def fill_in(owner, name, package, yaml_files):
    # type: (StandIns, str, Any, dict[str, str]) -> None
    """`package` stands in for the absent `name`. `yaml_files` has the value of each text."""
    if owner.choices["broad"]:
        return  # the build has failed with the project's values, which may be placeholders
    if name == "yaml":
        load = _loader(yaml_files, owner.member(package, ["load"]))
        package.load = package.safe_load = package.full_load = load
    elif name == "easydict":
        package.EasyDict = _attribute_dictionary(owner, package)


def _loader(yaml_files, made_up):
    # type: (dict[str, str], Any) -> Callable[..., Any]
    def load(stream, *args, **kwargs):
        # type: (Any, *Any, **Any) -> Any
        try:
            text = stream.read() if hasattr(stream, "read") else stream
            text = text.decode("utf-8") if isinstance(text, bytes) else text
            return ast.literal_eval(yaml_files[text.replace("\r\n", "\n")])
        except (AttributeError, KeyError, ValueError):  # another text, or a value such as a date
            return made_up(stream)

    return load


class Settings(dict):  # type: ignore[type-arg]
    """Its values may only hold the place of those that an absent file has."""


def _attribute_dictionary(owner, package):
    # type: (StandIns, Any) -> type
    class EasyDict(Settings):
        """Its keys are its attributes. What an absent file would have added is made up."""

        def __new__(cls, entries=None, **more):
            # type: (Any, **Any) -> Any
            return entries if owner.is_made_up(entries) else Settings.__new__(cls)

        def __init__(self, entries=None, **more):
            # type: (Any, **Any) -> None
            self.update({} if entries is None else entries, **more)

        def update(self, entries=(), **more):  # type: ignore[override]
            # type: (Any, **Any) -> None
            for key, value in dict(() if owner.is_made_up(entries) else entries, **more).items():
                self[key] = value

        def __setitem__(self, key, value):
            # type: (Any, Any) -> None
            if type(value) in (list, tuple):
                value = type(value)(map(nested, value))
            dict.__setitem__(self, key, nested(value))

        __setattr__ = __setitem__
        __dict__ = property(lambda self: self)

        def __missing__(self, key):
            # type: (Any) -> Any
            return owner.member(package, [str(key)])

        def __getattr__(self, name):
            # type: (str) -> Any
            frame = sys._getframe(1)
            if name not in self and not (owner.is_own(frame) and owner.reads(frame, name)):
                raise AttributeError(name)
            return self[name]

    def nested(value):
        # type: (Any) -> Any
        return EasyDict(value) if type(value) is dict else value

    return EasyDict
