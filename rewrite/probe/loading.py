"""Loads the project's code instrumented, by whatever way the program asks for it."""

from __future__ import absolute_import

import linecache
import os
import runpy
import sys
import types

from .instrument import Instrumented, Recoded
from .patching import around
from .position import Position

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

# A project's root may hold the interpreter, or this probe.
_LIBRARIES = tuple(os.path.dirname(os.path.realpath(f)) + os.sep for f in (os.__file__, __file__))


class Loader(object):
    """`texts` replace files, so that a repair is built without being written anywhere."""

    def __init__(self, root, view, texts, position, rewriting):
        # type: (str, str, dict[str, str], Position, Callable[[Instrumented], Any]) -> None
        self.root, self.view, self.texts, self.position = root, view, texts, position
        self.rewriting = rewriting

    def as_real(self, path):
        # type: (str) -> str
        """The path in the project, for one in a scratch copy of it."""
        is_inside = (path + os.sep).startswith(self.view + os.sep)
        return self.root + path[len(self.view) :] if is_inside else path

    def real_path(self, filename):
        # type: (str) -> str | None
        """Where a file of the project really is; None for any other file."""
        path = self.as_real(os.path.realpath(filename))
        inside = path[len(self.root) :] if path.startswith(self.root + os.sep) else "-packages"
        is_library = "-packages" in inside or path.startswith(_LIBRARIES)
        return path if path in self.texts or not is_library else None

    def code(self, filename):
        # type: (str) -> types.CodeType
        real = self.real_path(filename) or os.path.realpath(filename)
        if real in self.texts:
            source = Instrumented(real, Recoded(self.texts[real]))
        else:
            with open(filename, "rb") as stream:
                source = Instrumented(
                    real, stream.read().replace(b"\r\n", b"\n").replace(b"\r", b"\n")
                )
        self.position.sources[filename] = source
        source.once = {number for file, number in self.position.once if file == real}
        return source.compiled(filename, self.rewriting(source))

    def _lines(self, original, filename, *rest):
        # type: (Any, str, *Any) -> Any
        """AutoGraph compiles a function again from its source, which has to be the repaired one."""
        text = self.texts.get(self.real_path(filename) or "")
        if text is None:
            return original(filename, *rest)
        return [line + "\n" for line in text.split("\n")]

    def _code_from_file(self, original, *args):
        # type: (Any, *Any) -> Any
        found, path = (
            original(*args) if sys.version_info[0] > 2 else None,
            os.path.abspath(args[-1]),
        )
        if not self.real_path(path):
            return found or original(*args)
        return (self.code(path), path) if isinstance(found, tuple) else self.code(path)

    def _execute_file(self, original, path, *scopes):
        # type: (Any, str, *Any) -> None
        caller = sys._getframe(2)
        scopes = scopes or (caller.f_globals, caller.f_locals)
        eval(self.code(path), *scopes) if self.real_path(path) else original(path, *scopes)

    def _load_source(self, original, name, path, *rest):
        # type: (Any, str, str, *Any) -> Any
        if not self.real_path(path):
            return original(name, path, *rest)
        importer = _Python2Importer(self)
        importer.found[name] = path
        return importer.load_module(name)

    def install(self):
        # type: () -> None
        around(linecache, "updatecache", self._lines)
        around(runpy, "_get_code_from_file", self._code_from_file)
        if sys.version_info[0] == 2:
            sys.meta_path.insert(0, _Python2Importer(self))
            around(sys.modules["__builtin__"], "execfile", self._execute_file)
            around(__import__("imp"), "load_source", self._load_source)
            return
        from importlib.machinery import SourceFileLoader

        original = SourceFileLoader.get_code

        def get_code(loader, name):
            # type: (Any, str) -> Any
            path = loader.get_filename(name)
            return self.code(path) if self.real_path(path) else original(loader, name)

        SourceFileLoader.get_code = get_code  # type: ignore[assignment]


class RunMagic(object):
    """`%run`. Like the analysis, it follows each file once."""

    def __init__(self, loader, viewed):
        # type: (Loader, Callable[[str], str]) -> None
        self.loader, self.viewed = loader, viewed
        self.done = set()  # type: set[str]

    def __getitem__(self, run):
        # type: (tuple[str, bool]) -> None
        path, names = self.viewed(run[0]), sys._getframe(1).f_globals
        if path in self.done or path == names.get("__file__"):
            return
        self.done.add(path)
        own = names if run[1] else {"__name__": "__main__", "__file__": path}
        try:
            eval(self.loader.code(path), own)
        except SystemExit as ending:  # it ends the file, and not the notebook
            if ending.code:
                raise
        names.update([item for item in own.items() if not item[0].startswith("__")])


class _Python2Importer(object):
    def __init__(self, loader):
        # type: (Loader) -> None
        self.loader, self.found = loader, {}  # type: Loader, dict[str, str]

    def find_module(self, name, path=None):
        # type: (str, Any) -> Any
        path = path or getattr(sys.modules.get(name.rpartition(".")[0]), "__path__", None)
        try:
            stream, filename, _ = __import__("imp").find_module(name.rpartition(".")[2], path)
        except ImportError:
            return None
        if stream:
            stream.close()
        if os.path.isdir(filename):
            filename = os.path.join(filename, "__init__.py")
        self.found[name] = filename
        return self if filename.endswith(".py") and self.loader.real_path(filename) else None

    def get_filename(self, name):
        # type: (str) -> str
        return self.found[name]

    def is_package(self, name):
        # type: (str) -> bool
        return os.path.basename(self.found[name]) == "__init__.py"

    def get_code(self, name):
        # type: (str) -> types.CodeType
        return self.loader.code(self.found[name])

    def load_module(self, name):
        # type: (str) -> Any
        filename = self.found[name]
        module = sys.modules.setdefault(name, types.ModuleType(name))
        module.__file__ = filename
        if self.is_package(name):
            module.__path__ = [os.path.dirname(filename)]
        try:
            eval(self.loader.code(filename), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
        return sys.modules[name]
