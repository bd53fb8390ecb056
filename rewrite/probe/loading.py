"""Imports the project's modules instrumented, and stands in for packages that are absent."""

from __future__ import absolute_import

import linecache
import os
import sys
import types

from .instrument import Instrumented, Recoded
from .patching import around
from .position import Position

MYPY = False
if MYPY:
    from typing import Any

# A project's root may hold the interpreter, or this probe.
_LIBRARIES = tuple(os.path.dirname(os.path.realpath(f)) + os.sep for f in (os.__file__, __file__))


class Loader(object):
    """`texts` replace files, so that a repair is built without being written anywhere."""

    def __init__(self, root, view, texts, position):
        # type: (str, str, dict[str, str], Position) -> None
        self.root, self.view, self.texts, self.position = root, view, texts, position

    def real_path(self, filename):
        # type: (str) -> str | None
        """Where a file of the project really is; None for any other file."""
        path = os.path.realpath(filename)
        if path.startswith(self.view + os.sep):
            path = self.root + path[len(self.view) :]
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
        return source.compiled(filename)

    def _lines(self, original, filename, *rest):
        # type: (Any, str, *Any) -> Any
        """AutoGraph compiles a function again from its source, which has to be the repaired one."""
        text = self.texts.get(self.real_path(filename) or "")
        if text is None:
            return original(filename, *rest)
        return [line + "\n" for line in text.split("\n")]

    def install(self):
        # type: () -> None
        around(linecache, "updatecache", self._lines)
        if sys.version_info[0] == 2:
            sys.meta_path.insert(0, _Python2Importer(self))
            return
        from importlib.machinery import SourceFileLoader

        original = SourceFileLoader.get_code

        def get_code(loader, name):
            # type: (Any, str) -> Any
            path = loader.get_filename(name)
            return self.code(path) if self.real_path(path) else original(loader, name)

        SourceFileLoader.get_code = get_code  # type: ignore[assignment]


class _Python2Importer(object):
    def __init__(self, loader):
        # type: (Loader) -> None
        self.loader, self.found = loader, {}  # type: Loader, dict[str, str]

    def find_module(self, name, path=None):
        # type: (str, Any) -> Any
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

    def load_module(self, name):
        # type: (str) -> Any
        filename = self.found[name]
        module = sys.modules.setdefault(name, types.ModuleType(name))
        module.__file__ = filename
        if os.path.basename(filename) == "__init__.py":
            module.__path__ = [os.path.dirname(filename)]
        try:
            eval(self.loader.code(filename), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
        return sys.modules[name]


class _StandIn(types.ModuleType):
    """Has every attribute and does nothing. As a decorator or progress bar it passes through."""

    __path__ = []  # type: Any
    __all__ = ()

    def __init__(self, name="", *args, **kwargs):
        # type: (Any, *Any, **Any) -> None
        types.ModuleType.__init__(self, str(name))

    def __getattr__(self, name):
        # type: (str) -> Any
        if name.startswith("__"):
            raise AttributeError(name)
        return range if name == "trange" else _StandIn(self.__name__ + "." + name)

    def __call__(self, *args, **kwargs):
        # type: (*Any, **Any) -> Any
        decorates = len(args) == 1 and isinstance(args[0], (types.FunctionType, type))
        return args[0] if decorates or (args and "tqdm" in self.__name__) else _StandIn("result")

    def __getitem__(self, key):
        # type: (Any) -> Any
        return self

    def __setitem__(self, key, value):
        # type: (Any, Any) -> None
        pass

    def __iter__(self):
        # type: () -> Any
        return iter((self, self))  # as `figure, axes = subplots()` expects

    def __enter__(self):
        # type: () -> Any
        return self

    def __exit__(self, *error):
        # type: (*Any) -> None
        pass

    def __bool__(self):
        # type: () -> bool
        """A stand-in must not decide which model is built."""
        raise TypeError("the program depends on a value from the absent " + self.__name__)

    __nonzero__ = __bool__


class StandIns(object):
    """An importer for the named packages, in both the old protocol and the new."""

    def __init__(self, packages):
        # type: (list[str]) -> None
        self.packages = packages

    def find_module(self, name, path=None):
        # type: (str, Any) -> Any
        return self if name.partition(".")[0] in self.packages else None

    def load_module(self, name):
        # type: (str) -> Any
        return sys.modules.setdefault(name, _StandIn(name))

    def find_spec(self, name, path=None, target=None):
        # type: (str, Any, Any) -> Any
        from importlib.machinery import ModuleSpec

        loader = self  # type: Any
        return self.find_module(name) and ModuleSpec(name, loader, is_package=True)

    def create_module(self, spec):
        # type: (Any) -> Any
        return _StandIn(spec.name)

    def exec_module(self, module):
        # type: (Any) -> None
        pass
