"""Where the instrumented program is: the functions that it calls, and the path that they give."""

from __future__ import absolute_import

import contextlib
import dis
import sys

from . import instrument
from .pace import Loop, Pace

MYPY = False
if MYPY:
    from collections.abc import Iterator
    from types import FrameType
    from typing import Any

_CALLS = {
    dis.opmap[name]
    for name in (
        ("CALL_FUNCTION_EX",)
        if "CALL_FUNCTION_EX" in dis.opmap
        else ("CALL_FUNCTION_KW", "CALL_FUNCTION_VAR_KW")
    )
}
_COMPREHENSIONS = ("<listcomp>", "<genexpr>", "<setcomp>", "<dictcomp>")
_SEQUENCES = ("range", "xrange", "list", "tuple")
_SHORT_LIST = 64
_PLAIN = (str, int, float, bool, type(None))


class Position(object):
    """State is kept by a frame's id. Stale entries do no harm: each is set before it is read."""

    def __init__(self, pace):
        # type: (Pace) -> None
        self.pace = pace
        self.sources = {}  # type: dict[str, instrument.Instrumented]
        self.sites = {}  # type: dict[int, list[Any]]
        self.iterations = {}  # type: dict[int, int]
        self.passes = {}  # type: dict[tuple[int, int], int]
        self.repeated = lambda items: items  # type: Any
        self.loop_builds = lambda frame, number: True  # type: Any
        self.rescue = lambda error, frame, number: None  # type: Any
        self.entered = set()  # type: set[Any]
        self.once = {}  # type: dict[tuple[str, int], dict[Any, Any]]
        self.adopt = lambda home, value: None  # type: Any
        self._whiles = {}  # type: dict[tuple[int, int], Any]

    def builtins(self):
        # type: () -> dict[str, Any]
        sites, frame_of, nothing = self.sites, sys._getframe, {}  # type: Any, Any, Any

        def at(number, keywords=nothing):
            # type: (int, Any) -> Any
            sites[id(frame_of(1))] = [number]
            return keywords

        return {
            instrument.AT: at,
            instrument.ENTERED: self._entered,
            instrument.PASSES: self._passes,
            instrument.AGAIN: self._again,
            instrument.REPEATED: self.repeated,
            instrument.PROMPTLY: self._promptly,
            instrument.ONCE: self._once,
        }

    def _once(self, function, number):
        # type: (Any, int) -> Any
        """In a method, once for each object."""
        frame = sys._getframe(1)
        results = self.once[self.sources[frame.f_code.co_filename].real_path, number]
        home = frame.f_locals.get("self")

        def first_result(*args, **kwargs):
            # type: (*Any, **Any) -> Any
            if id(home) not in results:
                results[id(home)] = home, function(*args, **kwargs)
                self.adopt(home, results[id(home)][1])
            return results[id(home)][1]

        return first_result

    def _entered(self):
        # type: () -> None
        """Counts the activations under one call, as when `map` calls a function."""
        frame = sys._getframe(1)
        self.entered.add(frame.f_code)
        caller = frame.f_back
        while caller is not None and caller.f_code.co_filename not in self.sources:
            caller = caller.f_back
        site = self.sites.get(id(caller), [0])
        if len(site) == 1:
            site.append({})
        self.iterations[id(frame)] = site[1][frame.f_code] = site[1].get(frame.f_code, -1) + 1

    @contextlib.contextmanager
    def uncounted(self):
        # type: () -> Iterator[None]
        """For activations that the probe causes, which another build would not have."""
        own = self.split()[0]
        site = self.sites.get(id(own[-1]), [0]) if own else [0]  # type: list[Any]
        counts = [dict(turns) for turns in site[1:]]
        try:
            yield
        finally:
            site[1:] = counts

    def _passes(self, number, items, may_cut=True):
        # type: (int, Any, bool) -> Iterator[Any]
        frame = sys._getframe(1)
        is_plain = type(items).__name__ in _SEQUENCES
        iterator = iter(items) if is_plain else self._rescued(iter(items), frame, number)
        return self._counted(number, items, iterator, may_cut and self._loop(frame, number))

    def _loop(self, frame, number):
        # type: (FrameType, int) -> Loop
        return Loop(self.pace, lambda: bool(self.loop_builds(frame, number)))

    def _rescued(self, iterator, frame, number):
        # type: (Iterator[Any], FrameType, int) -> Iterator[Any]
        try:
            for item in iterator:
                yield item
        except Exception as error:
            instead = self.rescue(error, frame, number)
            if instead is None:
                raise
            for item in instead:
                yield item

    def _counted(self, number, items, iterator, loop):
        # type: (int, Any, Iterator[Any], Any) -> Iterator[Any]
        for iteration, item in enumerate(iterator):
            key = (id(sys._getframe(1)), number)
            if loop and loop.has_had_enough():
                # The last pass is the one that saves the checkpoint.
                if type(items).__name__ in _SEQUENCES:
                    self.passes[key] = len(items) - 1
                    yield items[-1]
                return
            self.passes[key] = iteration
            yield item

    def _again(self, number, starts):
        # type: (int, bool) -> bool
        key = (id(sys._getframe(1)), number)
        if starts:
            self._whiles[key], self.passes[key] = self._loop(sys._getframe(1), number), -1
            return True
        self.passes[key] += 1
        return not self._whiles[key].has_had_enough()

    def _promptly(self, function):
        # type: (Any) -> Any
        """A lazy `map` makes its calls after its own call has ended, and yet they are its."""

        def mapped(callback, *sources):
            # type: (Any, *Any) -> Any
            if all(type(s) in (list, tuple) and len(s) <= _SHORT_LIST for s in sources):
                return iter(list(function(callback, *sources)))
            home = id(sys._getframe(1))
            site = self.sites[home]

            def placed(*items):
                # type: (*Any) -> Any
                if id(sys._getframe(1)) != home:
                    return callback(*items)
                consumer, self.sites[home] = self.sites[home], site
                try:
                    return callback(*items)
                finally:
                    self.sites[home] = consumer

            return function(placed, *sources)

        return mapped if function is map and sys.version_info[0] > 2 else function

    def split(self):
        # type: () -> tuple[list[FrameType], list[FrameType]]
        """The project's frames, and the library's below the last of them, outermost first."""
        own, library = [], []  # type: list[FrameType], list[FrameType]
        frame = sys._getframe(1)  # type: FrameType | None
        while frame is not None:
            if frame.f_code.co_filename in self.sources:
                own.append(frame)
            elif not own and not frame.f_globals.get("__name__", "").startswith("_reusefix"):
                library.append(frame)
            frame = frame.f_back
        return own[::-1], library[::-1]

    def site(self, frame):
        # type: (FrameType) -> list[Any] | None
        """The call that a frame is making; None inside an operator, import or property."""
        opcode = bytearray(frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 1])[0]
        return self.sites.get(id(frame)) if opcode in _CALLS else None

    def steps(self, frames):
        # type: (list[FrameType]) -> list[tuple[Any, FrameType]]
        """For each function: its file, call number or negative line, turn, and loop passes."""
        found = []  # type: list[tuple[Any, FrameType]]
        holders = []  # type: list[int]
        for index, frame in enumerate(frames):
            inner = frames[index + 1] if index + 1 < len(frames) else None
            holders.append(id(frame))
            if inner and inner.f_code.co_name in _COMPREHENSIONS:
                if any(constant is inner.f_code for constant in frame.f_code.co_consts):
                    continue  # a comprehension belongs to the function that it is written in
            source, site = self.sources[frame.f_code.co_filename], self.site(frame)
            number = site[0] if site else -frame.f_lineno
            passes = tuple(
                (loop, self._pass(holders, loop)) for loop in source.loops.get(number, ())
            )
            is_function = inner is not None and not inner.f_code.co_name.startswith("<m")
            iteration = self.iterations.get(id(inner), 0) if site and is_function else 0
            found.append(
                ((source.real_path, number, iteration, passes), frames[index + 1 - len(holders)])
            )
            holders = []
        return found

    def _pass(self, holders, loop):
        # type: (list[int], int) -> int
        known = [self.passes[holder, loop] for holder in holders if (holder, loop) in self.passes]
        return known[-1] if known else 0

    def is_catching(self):
        # type: () -> bool
        sites = ((frame, self.site(frame)) for frame in self.split()[0])
        return any(s and s[0] in self.sources[f.f_code.co_filename].catching for f, s in sites)


def plain_arguments(frame):
    # type: (FrameType) -> dict[str, Any]
    code, values = frame.f_code, frame.f_locals
    names = code.co_varnames[: code.co_argcount + getattr(code, "co_kwonlyargcount", 0)]
    return {n: values[n] for n in names if n in values and type(values[n]) in _PLAIN}
