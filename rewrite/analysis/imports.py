"""Modules of the project: finding them, running their top level once, and importing names."""

from __future__ import annotations

import ast
import builtins
import contextlib
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

from rewrite.analysis import search_path
from rewrite.analysis.clean_cache import Clean
from rewrite.analysis.external import external
from rewrite.analysis.flags import ProgramFlags
from rewrite.analysis.index import Reach
from rewrite.analysis.interpreter import Budget, Env, Interpreter, statement
from rewrite.analysis.modules import Module
from rewrite.analysis.targets import bind
from rewrite.analysis.values import Raised, Unknown, Value
from rewrite.frameworks import mxnet, tensorflow, tensorpack
from rewrite.source import computed_imports
from rewrite.source.file import SourceFile, UnreadableError
from rewrite.source.settings import upwards
from rewrite.source.workspace import Workspace

_STARS = "*"
_IMPORT_STEPS = 100_000
_FEW_FILES = 100
_IMPORT = re.compile(r"^[ \t]*(?:from[ \t]+(\.*)([\w.]*)[ \t]+)?import[ \t]+(.*)", re.MULTILINE)
_MODULE_NAME = re.compile(r"\.*[\w-]+(\.[\w-]+)*", re.ASCII)
_FRAMEWORKS = (*tensorflow.PACKAGES, *mxnet.PACKAGES)
_FRAMEWORK_NAMES = {*tensorflow.CELLS, *tensorflow.WRAPPERS, *tensorflow.RNNS, *mxnet.OPERATORS}
_FRAMEWORK_NAMES |= {row.rpartition(".")[2] for row in tensorflow.LAYERS}
_FRAMEWORK_NAMES |= {"MultiRNNCell", "get_variable", "variable_scope", "Variable"}


class _Surrounding(Value):
    """A package as its own modules see it. Its `__init__` often imports all the rest."""

    def __init__(self, location: str) -> None:
        self.location = location

    def get(self, m: Interpreter, name: str) -> Any:
        project, inner = m.project, os.path.join(self.location, name)
        project.note_use(m, self.location)
        with contextlib.suppress(UnreadableError):
            text = project.workspace.file(project.file_of(self.location) or "").text
            may_rebind = re.search(
                rf"\b{re.escape(name)}(\s+import\b|\s*=)|def {re.escape(name)}\b", text
            )
            if project.file_of(inner) is not None and not may_rebind:
                return project.load(m, inner)
        return self.whole(m).get(m, name)

    def set(self, m: Interpreter, name: str, value: Any) -> None:
        self.whole(m).set(m, name, value)

    def whole(self, m: Interpreter) -> Value:
        return m.project.load(m, self.location) or Unknown()


class ModuleCache:
    """What runs share: modules whose top level only defines things are interpreted once."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.reach: Reach | None = None
        self.flags = ProgramFlags()
        self.modules: dict[str, Module] = {}
        self.held: dict[int, dict[Any, Any]] = {}  # by id, the state that they keep in their names
        self._folders: dict[tuple[str, str, str], str | None] = {}
        self.located: dict[str, str | None] = {}  # each answer of `file_of`
        self.unreadable: dict[str, str] = {}  # imported files, each with the reason
        self.folders: set[str] = set()  # where modules have been looked for
        self._importers: dict[str, set[str]] = defaultdict(set)
        self._used: dict[str, set[str]] = defaultdict(set)  # by a module, or by an entry's runs
        self.loading: list[str] = []  # the modules whose top level is running
        self.imports: WeakKeyDictionary[SourceFile, dict[str, list[str]]] = WeakKeyDictionary()
        self.is_kept = False  # for a later run, which makes `clean_cache` worth filling
        self.clean_cache: dict[str, dict[object, Clean]] = defaultdict(dict)

    def reaches_variables(self, name: str) -> bool:
        """Without an index, anything may."""
        return self.reach is None or name in self.reach.variables

    def reaches_options(self, name: str) -> bool:
        return self.reach is not None and name in self.reach.options

    def forget(self, changed: set[str]) -> None:
        """Drop the modules of these files, and all that took something from them."""
        for path in [path for path in self.clean_cache if changed - {path}]:
            del self.clean_cache[path]
        self.unreadable = {
            path: why for path, why in self.unreadable.items() if path not in changed
        }
        pending = [location for location, file in self.located.items() if file in changed]
        while pending:
            self.modules.pop(location := pending.pop(), None)
            pending += self._importers.pop(location, ())
        self.held = {id(state): state for kept in self.modules.values() for state in kept.states}

    def file_of(self, location: str) -> str | None:
        """The source of a module; the empty string for a package without `__init__.py`."""
        if location not in self.located:
            for folder in {os.path.dirname(location), location} - self.folders:
                self.folders.add(folder)
                self.workspace.watch(folder)
            candidates = [os.path.join(location, "__init__.py"), location + ".py"]
            candidates += [location] if location.lower().endswith((".py", ".ipynb")) else []
            found = next((os.path.realpath(c) for c in candidates if self._exists(c)), None)
            self.located[location] = found or ("" if os.path.isdir(location) else None)
        return self.located[location]

    def _exists(self, path: str) -> bool:
        return path in self.workspace.buffers or os.path.isfile(path)

    def note_use(self, m: Interpreter, location: str) -> None:
        self._used[self.loading[-1] if self.loading else m.entry].add(location)

    def read_for(self, entry: str) -> list[str]:
        """The files that the runs from `entry` have rested on."""
        found, pending = {entry}, [entry]
        for user in pending:
            pending += self._used[user] - found
            found |= self._used[user]
        return [entry, *filter(None, map(self.file_of, found - {entry}))]

    def load(self, m: Interpreter, location: str) -> Module | None:
        self._importers[location].update(self.loading[-1:])
        self.note_use(m, location)
        if location in m.modules:
            m.unshared_imports += m.modules[location].env.names.get("__done__", 0)
            return m.modules[location]  # type: ignore[no-any-return]
        if location in self.modules:
            return self.modules[location].adopt(m)
        file = self.file_of(location)
        if file is None:
            return None
        module = m.modules[location] = Module(location, file)
        if self._run_top_level(m, module):
            self.modules[location] = m.modules.pop(location)
        else:
            module.env.names["__done__"] = 1
        return module

    def _run_top_level(self, m: Interpreter, module: Module) -> bool:
        """Returns whether the result holds for other runs too."""
        before, earlier_replays = _dependence(m), len(m.replays)
        saved = (m.journal, m.speculating, m.stack, m.budget)
        m.journal, m.speculating, m.stack, m.budget = (
            [],
            0,
            [],
            Budget(max(m.budget.steps, _IMPORT_STEPS)),
        )
        complete, was_complete = m.complete, m.was_complete
        m.complete, m.was_complete = True, complete and was_complete
        self.loading.append(module.location)
        try:
            with contextlib.suppress(Raised):
                if module.env.file:
                    m.execute(self.workspace.file(module.env.file).tree.body, module.env)
        except UnreadableError as error:
            self.unreadable[module.env.file] = str(error)
        finally:
            self.loading.pop()
            written = m.journal
            m.journal, m.speculating, m.stack, m.budget = saved
            module.is_complete = m.complete
            m.complete, m.was_complete = m.complete and complete, was_complete
        if before == _dependence(m):
            module.keep(m, written, earlier_replays)
            return True
        (m.imported if m.speculating else m.journal).extend(written)
        return False

    def locate(self, entry: str, importer: str, dotted: str) -> str | None:
        """The folder that an absolute import starts from, as the likely `sys.path` has it."""
        (here, name), top = os.path.split(importer), dotted.partition(".")[0]
        if top in _FRAMEWORKS and self.file_of(os.path.join(self.workspace.root, top)) is None:
            return None
        if name.removesuffix(".py") == dotted or any(self._added(entry, importer)):
            return self._search(importer, entry, dotted)
        key = (here, os.path.dirname(entry), dotted)
        if key not in self._folders:
            self._folders[key] = self._search(importer, entry, dotted)
        return self._folders[key]

    def _added(self, entry: str, importer: str) -> tuple[list[str], list[str]]:
        first, last = list[str](), list[str]()
        for path in dict.fromkeys((importer, entry)):
            with contextlib.suppress(UnreadableError):
                ahead, behind = search_path.added_by(self.workspace.file(path))
                first, last = first + ahead, last + behind
        return first, last

    def _search(self, importer: str, entry: str, dotted: str) -> str | None:
        top = dotted.partition(".")[0]
        here, root = os.path.dirname(importer), self.workspace.root
        above = [f for f in upwards(here) if len(f) >= len(os.path.dirname(root))]
        outside = [f for f in above if self.file_of(f) != os.path.join(f, "__init__.py")]
        sources = (os.path.join(folder, "src") for folder in (*outside, root))
        # Beside the importer comes last: only Python 2 looks there from inside a package.
        first, last = self._added(entry, importer)
        for folder in (
            *first,
            *outside[:1],
            *last,
            *outside[1:],
            os.path.dirname(entry),
            *(source for source in sources if self.file_of(source) is not None),
            here,
            root,  # many a project has an `__init__.py` there, and is still run from there
            *(os.path.dirname(folder) for folder in above if os.path.basename(folder) == top),
        ):
            found = self.file_of(os.path.join(folder, *dotted.split(".")))
            inside = os.path.join(folder, top).startswith(root) or folder in first + last
            is_itself = found == importer and not importer.endswith("__init__.py")
            if found is not None and not is_itself and inside:
                if found or any(n.endswith(".py") for n in os.listdir(os.path.join(folder, top))):
                    return folder
        return None

    def find(self, m: Interpreter, importer: str, dotted: str, level: int = 0) -> list[Any]:
        """Import a dotted name, and return each module along it."""
        folder: str | None = importer
        for _ in range(level):
            folder = os.path.dirname(folder or "")
        folder = folder if level else self.locate(m.entry, importer, dotted)
        parts = dotted.split(".") if dotted else []
        # A copy of a framework in the project is known by its table; its model zoo is not.
        if folder is None or (not level and parts[0] in _FRAMEWORKS and "nets" not in parts):
            return [external(parts[0]), external(dotted)]
        depths = range(1 if parts else 0, len(parts) + 1)
        locations = (os.path.join(folder, *parts[:n]) for n in depths)
        return [self._imported_by(m, importer, location) for location in locations]

    def _imported_by(self, m: Interpreter, importer: str, location: str) -> Any:
        """A package around the importer is running already, and need not be run for it."""
        is_around = importer.startswith(location + os.sep) and self.file_of(location)
        return _Surrounding(location) if is_around else self.load(m, location) or Unknown()

    def from_star_import(self, m: Interpreter, env: Env, name: str) -> Any:
        """A name that nothing defines may come from `from outside import *`."""
        sources = env.names.get(_STARS, ())
        if not sources and not hasattr(builtins, name):
            m.note_error(f"`{name}` would not be defined")
        for source in reversed(sources):
            if name in tensorflow.KERAS_EXPORTS.get(source.dotted.rpartition("keras")[2], ()):
                return source.get(m, name)
        for source in reversed(sources):
            is_tensorpack = source.dotted.partition(".")[0] == tensorpack.PACKAGE
            exports = tensorpack.EXPORTS if is_tensorpack else _FRAMEWORK_NAMES
            if source.library and name in exports:
                return source.get(m, name)
        return Unknown()


def _dependence(m: Interpreter) -> tuple[int, int, int]:
    return m.effects, m.unshared_imports, len(m.record.accesses)


@statement(ast.Import)
def _import(m: Interpreter, node: ast.Import, env: Env) -> None:
    for alias in node.names:
        modules = m.project.find(m, env.file, alias.name)
        name = alias.asname or alias.name.partition(".")[0]
        bind(m, env, name, modules[-1 if alias.asname else 0])


@statement(ast.ImportFrom)
def _import_from(m: Interpreter, node: ast.ImportFrom, env: Env) -> None:
    source = m.project.find(m, env.file, node.module or "", node.level)[-1]
    if isinstance(source, _Surrounding) and node.names[0].name == "*":
        source = source.whole(m)
    for alias in node.names:
        if alias.name != "*":
            bind(m, env, alias.asname or alias.name, m.get(source, alias.name))
        elif isinstance(source, Module):
            for name, value in list(source.env.names.items()):
                if not name.startswith("_"):
                    bind(m, env, name, value)
        elif hasattr(source, "library"):
            env.names[_STARS] = [*env.names.get(_STARS, ()), source]


def import_by_name(m: Interpreter, name: Any, package: Any = None) -> list[Any] | None:
    """Each module along a name that the program works out, if that is known."""
    if type(name) is not str or not m.path or not _MODULE_NAME.fullmatch(name):
        return None
    dotted, importer = name.lstrip("."), m.path[-1].site.file
    level = len(name) - len(dotted)
    if level == 1 and type(package) is str and m.project.locate(m.entry, importer, package):
        dotted, level = f"{package}.{dotted}", 0
    return m.project.find(m, importer, dotted, level)


def with_imports(project: ModuleCache, files: Sequence[str], are_all: bool = False) -> list[str]:
    """A few files, and the project's modules that they seem to import, near or far.

    If they `are_all` that the project has, only a change to `sys.path` can bring in another.
    """
    if len(files) > _FEW_FILES:
        return list(files)
    entries, pending = {file: file for file in files}, list(files)  # whose run imports each
    while pending:
        with contextlib.suppress(UnreadableError):
            path = pending.pop()
            if are_all and path in files and "sys.path" not in project.workspace.file(path).text:
                continue
            new = [f for f in imports_of(project, path, entries[path]) if f not in entries]
            entries.update(dict.fromkeys(new, entries[path]))
            pending += new
    return list(entries)


def imports_of(project: ModuleCache, path: str, entry: str) -> list[str]:
    file = project.workspace.file(path)
    known = project.imports.setdefault(file, {})
    if entry not in known:
        modules: list[str | None] = []
        computed = (name.rstrip(".") for name in computed_imports.names_in(file.text))
        loaded = [(name[: -len(own)], own, "") for name in computed if (own := name.lstrip("."))]
        for dots, source, names in (*_IMPORT.findall(file.text), *loaded):
            above = list(upwards(path))[len(dots) :][:1] if dots else []
            members = (f"{source}.{n}".strip(".") for n in re.findall(r"[\w.]+", names))
            for name in (source, *members):
                folder = above[0] if above else name and project.locate(entry, path, name)
                modules.append(folder and project.file_of(os.path.join(folder, *name.split("."))))
        modules += (project.file_of(run.path) for run in file.runs.values())
        known[entry] = list(dict.fromkeys(filter(None, modules)))
    return known[entry]
