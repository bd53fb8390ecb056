"""The methods of lists, dictionaries and strings."""

from __future__ import annotations

from typing import Any

from rewrite.analysis import flags, operators
from rewrite.analysis.interpreter import Interpreter, method
from rewrite.analysis.loops import elements
from rewrite.analysis.values import (
    ABSENT,
    Args,
    Handler,
    Seq,
    Table,
    Unknown,
    Value,
    fresh_token,
    is_constant,
    key_of,
    text_of,
    value_of,
)


@method(Seq, "append add")
def _append(m: Interpreter, args: Args) -> None:
    args.positional[0].replace(m, (*args.positional[0].items, args.get("item", 1)))


@method(Seq, "extend update")
def extend(m: Interpreter, args: Args) -> None:
    more = elements(m, args.get("items", 1))
    args.positional[0].replace(m, args.positional[0].items + more.items, more.open)


@method(Seq, "insert")
def _insert(m: Interpreter, args: Args) -> None:
    items, index = list(args.positional[0].items), args.get("index", 1)
    items.insert(index if type(index) is int else 0, args.get("item", 2))
    args.positional[0].replace(m, items, type(index) is not int)


@method(Seq, "pop")
def _pop(m: Interpreter, args: Args) -> Any:
    sequence, index = args.positional[0], args.get("index", 1, -1)
    items = list(sequence.items)
    if type(index) is not int or not -len(items) <= index < len(items) or sequence.open:
        return _scramble(m, args)
    item = items.pop(index)
    sequence.replace(m, items)
    return item


@method(Seq, "reverse")
def _reverse(m: Interpreter, args: Args) -> None:
    args.positional[0].replace(m, args.positional[0].items[::-1])


@method(Seq, "sort remove discard clear")
def _scramble(m: Interpreter, args: Args) -> Unknown:
    any_item = m.derived(args.positional[0].items)
    args.positional[0].replace(m, (any_item,), unsure=True)
    return Unknown(any_item.node, any_item.epoch)


@method(Seq, "_replace")
def _replace_fields(m: Interpreter, args: Args) -> Seq:
    old = args.positional[0]
    new = Seq(map(args.keywords.get, old.fields, old.items), "tuple")
    new.fields = old.fields
    return new


@method(Table, "get")
def _get(m: Interpreter, args: Args) -> Any:
    return operators.entry(m, args.positional[0], args.get("key", 1), args.get("default", 2))


@method(Table, "pop")
def _pop_entry(m: Interpreter, args: Args) -> Any:
    value = _get(m, args)
    m.put(args.positional[0].entries, key_of(args.get("key", 1)), ABSENT)
    return value


@method(Table, "clear")
def _clear(m: Interpreter, args: Args) -> None:
    for key in list(args.positional[0].entries):
        m.put(args.positional[0].entries, key, ABSENT)


@method(Table, "popitem")
def _pop_any_entry(m: Interpreter, args: Args) -> Unknown:
    update(m, Args([args.positional[0], Unknown()]))
    return m.derived(args.positional)


@method(Table, "setdefault")
def _setdefault(m: Interpreter, args: Args) -> Any:
    value = _get(m, args)
    m.put(args.positional[0].entries, key_of(args.get("key", 1)), value)
    return value


@method(Table, "has_key")
def _has_key(m: Interpreter, args: Args) -> Any:
    found = operators.contains(args.positional[0], args.get("key", 1))
    return Unknown() if found is None else found


@method(Table, "items iteritems")
def _items(m: Interpreter, args: Args) -> Seq:
    table = args.positional[0]
    return Seq((Seq([value_of(k), v], "tuple") for k, v in table.entries.items()), open=table.open)


@method(Table, "values itervalues")
def _values(m: Interpreter, args: Args) -> Seq:
    return Seq(args.positional[0].entries.values(), open=args.positional[0].open)


@method(Table, "keys iterkeys")
def _keys(m: Interpreter, args: Args) -> Seq:
    return elements(m, args.positional[0])


@method(Table, "copy")
def to_table(m: Interpreter, args: Args) -> Table:
    table = Table()
    update(m, args.prepend(table))
    return table


@method(Table, "update")
def update(m: Interpreter, args: Args) -> None:
    table, source = args.positional[0], args.get("", 1, Table())
    if type(source) is Table:
        entries, unsure = dict(source.entries), source.open
    else:
        listed = elements(m, source)
        pairs = [p.items for p in listed.items if type(p) is Seq and len(p.items) == 2]
        entries = {key_of(key): value for key, value in pairs}
        unsure = listed.open or len(pairs) < len(listed.items)
    if unsure or args.open:
        settings = (item for item in table.entries.items() if not _is_an_object(item[1]))
        entries = {key: m.derived([value]) for key, value in settings} | entries
        m.put(table.state, "open", True)
    for key, value in (entries | args.keywords).items():
        table.store(m, key, value)


def _is_an_object(value: Any) -> bool:
    """What is read from outside replaces settings, and seldom a layer or a function."""
    return isinstance(value, Value) and not isinstance(value, Unknown | Seq | Table)


@method(str, "format")
def _format(m: Interpreter, args: Args) -> str:
    rest = Args(args.positional[1:], args.keywords, args.open)
    return operators.brace_format(args.positional[0], rest)


@method(str, "join")
def _join(m: Interpreter, args: Args) -> str:
    parts, separator = elements(m, args.get("parts", 1)), text_of(args.positional[0])
    return fresh_token() if parts.open else separator.join(map(text_of, parts.items))


def _string_method(name: str) -> Handler:
    def apply(m: Interpreter, args: Args) -> Any:
        if not all(map(is_constant, args.positional)) or args.keywords:
            return Unknown()
        if name in ("startswith", "endswith") and len(args.positional) == 2:
            flags.note_comparison(m, *args.positional)
        if name == "split" and len(args.positional) == 2:
            flags.note_split(m, *args.positional)
        try:
            result = getattr(str, name)(*args.positional)
        except (TypeError, ValueError):
            return Unknown()
        return Seq(result) if isinstance(result, list | tuple) else result

    return apply


for _name in (
    "lower upper strip lstrip rstrip split rsplit replace startswith endswith find count isdigit "
    "title capitalize partition rpartition"
).split():
    method(str, _name)(_string_method(_name))
