"""Command-line options, from argparse and from `tf.flags`: each has its default value."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any

from rewrite.analysis.interpreter import Interpreter
from rewrite.analysis.values import (
    Args,
    Handler,
    Native,
    Raised,
    Record,
    Seq,
    Unknown,
    Value,
    is_constant,
)


class ProgramFlags(Record):
    """Notes which options are read, so that a run can be repeated with other values."""

    def __init__(self) -> None:
        super().__init__({})
        self.others: dict[str, tuple[str, list[Any]]] = {}
        self.assigned: dict[str, Any] = {}

    def clear(self) -> None:
        for held in (self.attributes, self.others, self.assigned):
            held.clear()

    def define(
        self, m: Interpreter, name: str, flag: str, default: Any, choices: Any = None
    ) -> None:
        others: list[Any] = []
        if type(choices) is Seq:
            others = [c for c in choices.items if is_constant(c) and c != default]
        elif type(default) is bool:
            others = [not default]
        elif type(default) is int and default in (0, 1):  # a switch, or a count
            others = [default + 1]
        elif type(default) is float and not default:  # the weight of something optional
            others = [0.5]
        self.others[name] = (flag, others)
        m.put(self.attributes, name, default)

    def get(self, m: Interpreter, name: str) -> Any:
        if name == "__dict__":
            return self.as_table(m)
        flag, others = ("", []) if name in self.assigned else self.others.get(name, ("", []))
        m.effects += 1
        m.option_names[flag] = name
        if others:
            m.options.setdefault(flag, others)
        value = m.overrides[flag] if flag in m.overrides else super().get(m, name)
        if flag and not others and type(value) is str and value[1:]:
            m.words[id(value)] = value, flag
        if flag and type(value) is str and value.isdecimal():
            m.numerals.setdefault(value, set()).add(flag)
        return value

    def set(self, m: Interpreter, name: str, value: Any) -> None:
        m.effects += 1
        m.put(self.assigned, name, True)
        super().set(m, name, value)


def note_comparison(m: Interpreter, value: Any, other: Any) -> None:
    """An option that lists no choices can be whatever the program holds it against."""
    if id(value) in m.words and type(other) is str and is_constant(other) and other != value:
        others = m.options.setdefault(m.words[id(value)][1], [])
        others += [other] if other and other not in others else []


def note_split(m: Interpreter, text: str, separator: Any) -> None:
    """An option that is split, as `--gpus 0` is, can list a second number."""
    if separator == "," and len(flags := m.numerals.get(text, ())) == 1:
        m.options.setdefault(min(flags), [f"{text},{int(text) + 1}"])


def is_a_pair(value: Any) -> bool:
    """Whether it is an option's value that asks for two of something, where there was one."""
    return value == 2 or (type(value) is str and bool(re.fullmatch(r"\d+,\d+", value)))


def note_switch(m: Interpreter, name: str) -> None:
    """An option that is 1, and is tested by itself, counts nothing: its other value is 0."""
    for flag, others in m.options.items():
        if m.option_names.get(flag) == name and others == [2]:
            m.options[flag] = [0]


def note_lookup(m: Interpreter, key: str, keys: Collection[Any]) -> None:
    """It can also be whatever picks another entry, as in `getattr(ops, norm + "_norm")`."""
    for word, _ in m.words.values():
        before, is_part, after = key.partition(word)
        for other in keys if is_part and (before or after or key is word) else ():
            if type(other) is str and other.startswith(before) and other.endswith(after):
                note_comparison(m, word, other.removeprefix(before).removesuffix(after))


class Parser(Value):
    def __init__(self) -> None:
        self.options = ProgramFlags()

    def get(self, m: Interpreter, name: str) -> Any:
        if name == "add_argument":
            return Native(self._add)
        if name == "set_defaults":
            return Native(lambda m, args: self.options.attributes.update(args.keywords))
        if name == "parse_args":
            return Native(lambda m, args: Unknown() if _listed(args) else self.options)
        if name == "parse_known_args":
            return Native(lambda m, args: Seq([self.options, Unknown()], "tuple"))
        if name in ("error", "exit"):
            return Native(_refuse)
        if name.endswith("_group"):
            return Native(lambda m, args: self)
        return Unknown()

    def _add(self, m: Interpreter, args: Args) -> None:
        flags = [flag for flag in args.positional if type(flag) is str]
        if not flags:
            return
        flag = next((f for f in flags if f.startswith("--")), flags[0])
        name = args.get("dest") or flag.lstrip("-").replace("-", "_")
        implied = {"store_true": False, "store_false": True}.get(args.get("action"))
        default = args.get("default", None, implied)
        converted = type(default) is str and args.get("type") is not None and default[:1].isdigit()
        if default is None or converted:  # the user is expected to give it
            default = Unknown()
        if type(name) is str:
            self.options.define(m, name, flag, default, args.get("choices"))


def _refuse(m: Interpreter, args: Args) -> None:
    raise Raised


def _listed(args: Args) -> bool:
    given = args.get("args", 0)
    return type(given) is Seq and bool(given.items)


def constant_for(m: Interpreter, dotted: str) -> Any:
    return m.project.flags if dotted.endswith("flags.FLAGS") else None


def handler_for(dotted: str) -> Handler | None:
    if dotted.rpartition(".")[2].startswith("DEFINE_"):
        return _define_flag
    return _run_main if dotted.endswith("app.run") else None


def _define_flag(m: Interpreter, args: Args) -> None:
    name, default = args.get("name", 0), args.get("default", 1)
    if type(name) is str:
        default = Unknown() if default in (None, "") else default
        choices = args.get("enum_values", 2)
        m.perform(lambda m: m.project.flags.define(m, name, f"--{name}", default, choices))


def _run_main(m: Interpreter, args: Args) -> None:
    m.effects += 1
    script = m.modules.get("__main__")  # a run that starts from a function has none
    m.call(args.get("main", 0) or m.get(script, "main"), Args([Unknown()]))
