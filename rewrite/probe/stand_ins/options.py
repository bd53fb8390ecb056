"""Supplies the options and arguments that a script requires and was not given."""

from __future__ import absolute_import

import argparse
import sys

from ..patching import around
from ..syntax import MADE_UP_TEXT

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

    from .runtime import StandIns


class _Refused(Exception):
    pass


def _refuse(message):
    # type: (str) -> None
    raise _Refused(message)


class Arguments(list):  # type: ignore[type-arg]
    """`sys.argv`, which has whatever argument the program reads."""

    owner = None  # type: Any

    def __getitem__(self, index):
        # type: (Any) -> Any
        if isinstance(index, int) and index >= len(self) and self.owner.is_own(sys._getframe(1)):
            return self.owner.for_argument(index, sys._getframe(1))
        return list.__getitem__(self, index)


class Options(object):
    def __init__(self, owner):
        # type: (StandIns) -> None
        self.owner = owner
        sys.argv = Arguments(sys.argv)
        sys.argv.owner = owner
        around(argparse.ArgumentParser, "parse_known_args", self._parse)
        flags = getattr(sys.modules.get("absl.flags"), "FlagValues", None)
        around(flags, "_assert_validators", self._validate)
        around(flags, "__getattr__", self._read_flag)

    def _parse(self, original, parser, args=None, namespace=None):
        # type: (Callable[..., Any], Any, Any, Any) -> Any
        words = list(sys.argv[1:] if args is None else args)
        flags = [
            word.partition("=")[0] for word in words if word.startswith("-") and word.strip("-")
        ]
        required = [a for a in parser._actions if a.required or a.nargs == argparse.PARSER]
        named = [a for a in required if a.option_strings and not _is_given(a, flags)]
        placed = [action for action in required if not action.option_strings]
        for action in (a for a in parser._actions if isinstance(a.type, argparse.FileType)):
            action.type = self._lenient(action.type, action)
        for start in reversed(range(len(placed) + 1)):
            supplied = [(action, self._words(action)) for action in named + placed[start:]]
            ahead = [w for a, ws in supplied[: len(named)] for w in a.option_strings[:1] + ws]
            behind = [word for _, more in supplied[len(named) :] for word in more]
            line = (
                words + behind + ahead
                if behind and not placed[-1].choices
                else ahead + words + behind
            )
            parser.error = _refuse
            try:
                found, rest = original(parser, line, namespace)
            except _Refused:
                continue
            finally:
                del parser.error
            self._settle(parser, found, [action for action, _ in supplied])
            return found, rest
        return original(parser, args, namespace)

    def _settle(self, parser, namespace, supplied):
        # type: (Any, Any, list[Any]) -> None
        """Text is handed over as a stand-in, which can still turn out to be a word or a path."""
        for action in parser._actions:
            value = getattr(namespace, action.dest, False)
            self.owner.has_missed = self.owner.has_missed or value is None
            if action in supplied or (value is None and self.owner.choices["broad"]):
                made_up = self.owner.for_option(_label(action), action.dest)
                if value is None or (isinstance(value, str) and not action.choices):
                    setattr(namespace, action.dest, made_up)

    def _words(self, action):
        # type: (Any) -> list[str]
        sizes, count = self.owner.sizes, action.nargs if isinstance(action.nargs, int) else 1
        if action.choices:  # training builds the most
            word = sizes.pick(sorted(action.choices, key=lambda c: "train" not in str(c)))
        elif action.type in (int, float):
            word = sizes.size(_label(action)) if action.type is int else 0.5
        else:
            word = MADE_UP_TEXT
        return [str(word)] * count

    def _lenient(self, opener, action):
        # type: (Callable[[str], Any], Any) -> Callable[[str], Any]
        def opened(path):
            # type: (str) -> Any
            try:
                return opener(path)
            except argparse.ArgumentTypeError:
                return self.owner.for_option(path, action.dest)

        return opened

    def _validate(self, original, flags, validators):
        # type: (Callable[..., Any], Any, Any) -> None
        for name in (getattr(validator, "flag_name", None) for validator in validators):
            if name and flags[name].value is None and not flags[name].present:
                flags[name]._value = self.owner.for_option("--" + name, name)
        unset = (
            v
            for v in validators
            if not hasattr(v, "flag_name") or not self.owner.is_made_up(flags[v.flag_name].value)
        )
        original(flags, list(unset))

    def _read_flag(self, original, flags, name):
        # type: (Callable[..., Any], Any, str) -> Any
        """A function that is built on its own lacks the flags that its script defines."""
        frame = sys._getframe(2)
        frame = frame.f_back if frame.f_code.co_name == "__getattr__" else frame  # type: ignore[assignment]
        is_asked = (
            self.owner.is_own(frame) and not name.startswith("_") and self.owner.reads(frame, name)
        )
        if is_asked and (
            name not in flags or (flags[name].value is None and self.owner.choices["broad"])
        ):
            return self.owner.for_option("--" + name, name)
        if is_asked and not flags.is_parsed() and self.owner.is_a_driver:
            flags.mark_as_parsed()  # as the script's `app.run` would have, with the defaults
        value = original(flags, name)
        self.owner.has_missed = self.owner.has_missed or (is_asked and value in (None, ""))
        return value


def _is_given(action, flags):
    # type: (Any, list[str]) -> bool
    """A long option may be abbreviated, and a short one joined to its value."""
    pairs = [(name, flag) for name in action.option_strings for flag in flags]
    return any(
        name.startswith(flag) if flag[:2] == "--" else flag.startswith(name) for name, flag in pairs
    )


def _label(action):
    # type: (Any) -> str
    return str(action.option_strings[-1] if action.option_strings else "<" + action.dest + ">")
