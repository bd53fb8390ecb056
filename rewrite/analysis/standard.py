"""The parts of the standard library, and of six, that models lean on."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

from rewrite.analysis import flags
from rewrite.analysis.builtins import BUILTINS
from rewrite.analysis.classes import Base, Class, Instance
from rewrite.analysis.external import External, Library
from rewrite.analysis.functions import Function
from rewrite.analysis.imports import import_by_name
from rewrite.analysis.interpreter import Interpreter, handles
from rewrite.analysis.loops import elements
from rewrite.analysis.modules import Definitions
from rewrite.analysis.values import (
    CONSTANTS,
    Args,
    Block,
    Handler,
    Native,
    Raised,
    Record,
    Seq,
    Table,
    Unknown,
    Value,
    key_of,
    text_of,
)

_HANDLERS: dict[str, Handler] = {
    "ArgumentParser": lambda m, args: flags.Parser(),
    **{name: BUILTINS[name].handler for name in ("range", "xrange", "zip", "map", "reduce")},
    "OrderedDict": BUILTINS["dict"].handler,
    "trange": BUILTINS["range"].handler,
}


@handles(_HANDLERS, "abstractmethod tqdm dataclass add_metaclass")
def identity(m: Interpreter, args: Args) -> Any:
    return args.get("", 0)


@handles(_HANDLERS, "lru_cache cache")
def _memoised(m: Interpreter, given: Args) -> Value:
    function, results = given.get("", 0), dict[Any, Any]()
    if not isinstance(function, Function):
        return Native(_memoised)
    if function.positional[:1] == ["self"]:
        return Unknown()

    def call(m: Interpreter, args: Args) -> Any:
        key = key_of(Seq([*args.values(), *args.keywords], "tuple"))
        if key not in results:
            m.put(results, key, m.call(function, args))
        return results[key]

    return Native(call)


@handles(_HANDLERS, "wraps")
def _wraps(m: Interpreter, args: Args) -> Native:
    def rename(m: Interpreter, inner: Args) -> Any:
        if isinstance(wrapper := inner.get("", 0), Function):
            wrapper.attributes["__name__"] = m.get(args.get("", 0), "__name__")
        return wrapper

    return Native(rename)


@handles(_HANDLERS, "partial")
def _partial(m: Interpreter, given: Args) -> Native:
    def call(m: Interpreter, args: Args) -> Any:
        positional, keywords = (
            given.positional[1:] + args.positional,
            given.keywords | args.keywords,
        )
        return m.call(given.get("", 0), Args(positional, keywords, given.open or args.open))

    partial = _Partial(call)
    partial.interchangeable = getattr(given.get("", 0), "interchangeable", False)
    return partial


class _Partial(Native):
    interchangeable = False


@handles(_HANDLERS, "contextmanager")
def _contextmanager(m: Interpreter, args: Args) -> Any:
    function = args.get("", 0)
    if not isinstance(function, Function):
        return Unknown()
    return _Manager(m, function)


class _Manager(Function):
    """A generator under `contextmanager`: the block's body runs where it yields."""

    def __init__(self, m: Interpreter, generator: Function) -> None:
        vars(self).update(vars(generator))

    def call(self, m: Interpreter, args: Args) -> Block:
        def run(body: Callable[[Any], None]) -> None:
            entered: list[Any] = []

            def on_yield(value: Any) -> None:
                entered.append(value)
                body(value)

            self.run(m, args, on_yield)
            if not entered:
                Unknown().enter(m, body)

        return Block(run)


@handles(_HANDLERS, "namedtuple NamedTuple")
def _namedtuple(m: Interpreter, args: Args) -> Any:
    listed = args.get("field_names", 1)
    names = listed.replace(",", " ").split() if type(listed) is str else elements(m, listed).items
    names = [n.items[0] if type(n) is Seq and n.items else n for n in names]  # with their types
    if not all(type(name) is str for name in names):
        return Unknown()

    def construct(m: Interpreter, given: Args) -> Seq:
        made = Seq((given.get(name, n, Unknown()) for n, name in enumerate(names)), "tuple")
        made.fields = tuple(names)
        return made

    return _TupleClass(construct)


class _TupleClass(Native):
    def subclass(self, m: Interpreter, instance: Instance) -> Base | None:
        return None if instance.defines("__new__") else _TupleBase(self.handler)


class _TupleBase(Base):
    """The fields of an instance whose class derives from a named tuple."""

    def __init__(self, construct: Handler) -> None:
        self.construct = construct
        self.fields: Any = Unknown()

    def _initialise(self, m: Interpreter, args: Args) -> None:
        self.fields = self.construct(m, args)

    def get(self, m: Interpreter, name: str) -> Any:
        return Native(self._initialise) if name == "__init__" else m.get(self.fields, name)


@handles(_HANDLERS, "Namespace SimpleNamespace")
def namespace(m: Interpreter, args: Args) -> Record:
    return Record(dict(args.keywords))


@handles(_HANDLERS, "defaultdict")
def _defaultdict(m: Interpreter, args: Args) -> Table:
    return Table(open=True)


@handles(_HANDLERS, "copy")
def _copy(m: Interpreter, args: Args) -> Any:
    return _copied(m, args.get("", 0), lambda part: part)


@handles(_HANDLERS, "deepcopy")
def _deep_copy(m: Interpreter, args: Args) -> Any:
    copies: dict[Value, Any] = {}

    def deeply(value: Any) -> Any:
        if not isinstance(value, Value):
            return value
        if value not in copies:
            copies[value] = Unknown()  # for a part that holds its holder
            m.budget.steps -= 1
            copies[value] = _copied(m, value, deeply)
        return copies[value]

    return deeply(args.get("", 0))


def _copied(m: Interpreter, value: Any, part: Callable[[Any], Any]) -> Any:
    if type(value) is Seq:
        items = Seq(map(part, value.items), value.kind, value.open)
        items.fields = value.fields
        return items
    if type(value) is Table:
        return Table({key: part(item) for key, item in value.entries.items()}, value.open)
    if isinstance(value, Instance) and not value.of.foreign:
        twin = Instance(m, value.of)
        twin.namespace = _copied(m, value.namespace, part)
        twin.attributes = twin.namespace.entries
        return twin
    is_kept = type(value) in CONSTANTS or isinstance(value, Function | Class | External | Native)
    return value if is_kept else Unknown()


@handles(_HANDLERS, "iteritems")
def _iteritems(m: Interpreter, args: Args) -> Any:
    return m.call(m.get(args.get("", 0), "items"), Args())


@handles(_HANDLERS, "product")
def _product(m: Interpreter, args: Args) -> Any:
    columns = [elements(m, value) for value in args.positional]
    rows = itertools.product(*(column.items for column in columns))
    unsure = bool(args.keywords) or any(column.open for column in columns)
    return Seq((Seq(row, "tuple") for row in rows), open=unsure)


@handles(_HANDLERS, "join")
def _join(m: Interpreter, args: Args) -> str:
    return "/".join(map(text_of, args.positional))


@handles(_HANDLERS, "exit")
def _exit(m: Interpreter, args: Args) -> None:
    raise Raised


@handles(_HANDLERS, "open closing TemporaryDirectory")
def _harmless_block(m: Interpreter, args: Args) -> Value:
    return Block(lambda body: body(Unknown()))


def _call(m: Interpreter, dotted: str, args: Args) -> Any:
    handler = _HANDLERS.get(dotted.rpartition(".")[2])
    return handler(m, args) if handler else m.derived(args.values())


def _call_importlib(m: Interpreter, dotted: str, args: Args) -> Any:
    is_import = dotted.endswith(".import_module")
    modules = import_by_name(m, args.get("name", 0), args.get("package", 1)) if is_import else None
    return modules[-1] if modules else m.opaque_call(args)


def _constant_of_sys(m: Interpreter, dotted: str) -> Any:
    """Of the modules, only the script is held under its name."""
    return Definitions(m.modules) if dotted == "sys.modules" else None


def _call_absl(m: Interpreter, dotted: str, args: Args) -> Any:
    handler = flags.handler_for(dotted)
    return handler(m, args) if handler else Unknown()


_PLAIN = (
    "abc argparse builtins codecs collections contextlib copy dataclasses functools io itertools "
    "logging math os six tempfile time tqdm types typing"
)
LIBRARIES = {
    **dict.fromkeys(_PLAIN.split(), Library(_call)),
    "sys": Library(_call, _constant_of_sys),
    "importlib": Library(_call_importlib),
    "numpy": Library(lambda m, dotted, args: Unknown()),
    "absl": Library(_call_absl, flags.constant_for),
}
