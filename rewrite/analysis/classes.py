"""The user's classes and their instances, which may derive from a framework's."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import cached_property
from typing import Any

from rewrite.analysis.functions import Function
from rewrite.analysis.interpreter import Env, Interpreter
from rewrite.analysis.values import ABSENT, Args, Bound, Native, Table, Unknown, Value, key_of
from rewrite.source.syntax import last_name

_HAS_AN_INSTANCE = "has an instance"


class Class(Value):
    def __init__(self, node: ast.ClassDef, bases: list[Any]) -> None:
        self.node = node
        self.attributes: dict[str, Any] = {"__name__": node.name}
        lineage = [c for base in bases if isinstance(base, Class) for c in base.lineage]
        self.lineage: list[Class] = [self, *reversed(dict.fromkeys(reversed(lineage)))]
        named = zip(bases, node.bases, strict=True)
        self.metaclass: Any = None
        self.foreign: list[Any] = [
            outside
            for base, written in named
            for outside in (base.foreign if isinstance(base, Class) else [base])
            if last_name(written) not in ("object", "ABC")
        ]

    @cached_property
    def _attribute_nodes(self) -> list[ast.Attribute]:
        nodes = (node for owner in self.lineage for node in ast.walk(owner.node))
        return [node for node in nodes if type(node) is ast.Attribute]

    @cached_property
    def assigned(self) -> frozenset[str]:
        """The attributes that its methods set, and so no base class is relied on for."""
        return frozenset(n.attr for n in self._attribute_nodes if type(n.ctx) is ast.Store)

    @cached_property
    def hides_attributes(self) -> bool:
        """Whether an instance may have some that the analysis has not seen it get."""
        stores_by_name = any(node.attr == "__setattr__" for node in self._attribute_nodes)
        return stores_by_name or self.find("__getattr__") is not ABSENT

    @cached_property
    def has_equality(self) -> bool:
        return self.find("__eq__") is not ABSENT

    @cached_property
    def _is_called_by_a_metaclass(self) -> bool:
        metaclasses = (c.metaclass or c.attributes.get("__metaclass__") for c in self.lineage)
        return any(type(c) is Class and c.find("__call__") is not ABSENT for c in metaclasses)

    def adopt_methods(self, outer: Env) -> None:
        """Methods do not see the names of the class body."""
        for member in self.attributes.values():
            seen = set()  # decorators can make functions wrap each other
            while isinstance(member, Function) and member.owner is None and member not in seen:
                seen.add(member)
                if member.env.names is self.attributes:
                    member.owner, member.env = self, outer
                member = member.attributes.get("__wrapped__")

    def find(self, name: str, after: Class | None = None) -> Any:
        owners = self.lineage
        for owner in owners[owners.index(after) + 1 :] if after in owners else owners:
            if name in owner.attributes:
                return owner.attributes[name]
        return ABSENT

    def get(self, m: Interpreter, name: str) -> Any:
        member = self.find(name)
        if isinstance(member, Function) and member.binding == "class":
            return Bound(self, member)
        return Unknown() if member is ABSENT else member

    def set(self, m: Interpreter, name: str, value: Any) -> None:
        m.put(self.attributes, name, value)

    def call(self, m: Interpreter, args: Args) -> Instance:
        if self._is_called_by_a_metaclass:
            if _HAS_AN_INSTANCE in self.attributes:
                with m.in_unknown_scope():  # it may hand out the first, and construct no second
                    return self._constructed(m, args)
            m.put(self.attributes, _HAS_AN_INSTANCE, True)
        return self._constructed(m, args)

    def _constructed(self, m: Interpreter, args: Args) -> Instance:
        instance = Instance(m, self)
        if self.find("__init__") is ABSENT and self._has_fields():
            fields = [
                last_name(s.target)
                for c in reversed(self.lineage)
                for s in c.node.body
                if isinstance(s, ast.AnnAssign)
            ]
            instance.attributes.update(zip(fields, args.positional, strict=False), **args.keywords)
            if instance.defines("__post_init__"):
                m.call(instance.member(m, "__post_init__"), Args())
        else:
            m.call(instance.member(m, "__init__"), args)
        return instance

    def _has_fields(self) -> bool:
        return any(isinstance(statement, ast.AnnAssign) for statement in self.node.body)


class Base(Value):
    """The part of an instance that a framework's base class provides."""

    interchangeable = False

    def adopt(self, m: Interpreter, child: Any, name: str) -> None:
        """The instance has stored `child` in an attribute."""

    def run(self, m: Interpreter, function: Any, args: Args) -> Any:
        """The instance is called, and `function` is its `__call__`."""
        return m.call(function, args)


class Dictionary(Base):
    """The entries of an instance whose class derives from `dict`, often to offer them by a dot."""

    def __init__(self, instance: Instance) -> None:
        self.instance, self.table = instance, Table(open=True)

    def forwards(self, method: str, name: str) -> bool:
        is_ordinary = self.instance.defines(name) or hasattr(dict, name)
        return not is_ordinary and isinstance(self.instance.of.find(method), Function)

    def get(self, m: Interpreter, name: str) -> Any:
        if name == "__getitem__":
            return Native(self._item)
        if name == "__setitem__":
            return Native(self._store)
        return m.method(self.table, "update" if name == "__init__" else name)

    def _item(self, m: Interpreter, args: Args) -> Any:
        key = key_of(args.get("key", 0))
        return self.table.entries[key] if key in self.table.entries else Unknown()

    def _store(self, m: Interpreter, args: Args) -> None:
        self.table.store(m, key_of(args.get("key", 0)), args.get("value", 1))


class Instance(Value):
    def __init__(self, m: Interpreter, of: Class) -> None:
        self.of = of
        self.attributes: dict[str, Any] = {}
        self.namespace = Table(self.attributes)  # its `__dict__`
        self.unknown = Unknown()
        derived = (base.subclass(m, self) for base in of.foreign if hasattr(base, "subclass"))
        self.base: Base | None = next(filter(None, derived), None)
        self.has_own_equality = of.has_equality or type(self.base) is Dictionary
        self.interchangeable = bool(self.base and self.base.interchangeable)

    def member(self, m: Interpreter, name: str, after: Class | None = None) -> Any:
        member = self.of.find(name, after)
        if member is ABSENT:
            return self.base.get(m, name) if self.base else self.unknown.part(name)
        if isinstance(member, Function):
            if member.binding == "property":
                return member.call(m, Args([self]))
            if member.binding != "static":
                return Bound(self.of if member.binding == "class" else self, member)
        return member

    def defines(self, name: str) -> bool:
        return self.of.find(name) is not ABSENT

    def is_own(self, name: str) -> bool:
        """Whether no base class from outside the project is relied on for it."""
        return not self.of.foreign or bool(self.base and name in self.of.assigned)

    def lacks(self, name: str) -> bool:
        """Whether it surely has no such attribute."""
        if name in self.attributes or self.defines(name) or not self.is_own(name):
            return False
        return not (self.namespace.open or self.of.hides_attributes)

    def get(self, m: Interpreter, name: str) -> Any:
        if name in self.attributes:
            return self.attributes[name]
        if name == "__dict__":
            return Table(self.attributes, open=True) if self.of.foreign else self.namespace
        if isinstance(self.base, Dictionary) and self.base.forwards("__getattr__", name):
            return m.call(self.member(m, "__getattr__"), Args([name]))
        return self.of if name == "__class__" else self.member(m, name)

    def set(self, m: Interpreter, name: str, value: Any) -> None:
        if name == "__dict__":
            self._take_attributes(m, value)
        elif setter := getattr(self.of.find(name), "setter", None):
            m.call(setter, Args([self, value]))
        else:
            self._store(m, name, value)

    def delete(self, m: Interpreter, name: str) -> None:
        m.put(self.attributes, name, ABSENT)

    def set_item(self, m: Interpreter, index: Any, value: Any) -> None:
        if value is ABSENT:
            m.call(self.get(m, "__delitem__"), Args([index]))
        else:
            m.call(self.get(m, "__setitem__"), Args([index, value]))

    def _store(self, m: Interpreter, name: str, value: Any) -> None:
        if isinstance(self.base, Dictionary) and self.base.forwards("__setattr__", name):
            m.put(self.base.table.entries, name, value)
        m.put(self.attributes, name, value)
        if self.base:
            self.base.adopt(m, value, name)

    def _take_attributes(self, m: Interpreter, source: Any) -> None:
        """By `self.__dict__ = self`, a dictionary offers its entries by a dot."""
        if source is self and type(self.base) is Dictionary:
            self.namespace, self.attributes = self.base.table, self.base.table.entries
        else:  # others may share it, and add to it
            m.call(m.get(self.namespace, "update"), Args([source], open=True))

    def call(self, m: Interpreter, args: Args) -> Any:
        function = self.member(m, "__call__")
        return self.base.run(m, function, args) if self.base else m.call(function, args)

    def may_build(self, m: Interpreter) -> bool:
        return self.defines("__call__") or bool(self.base and self.base.may_build(m))

    def repeat(self, m: Interpreter, times: int) -> None:
        if self.base:
            self.base.repeat(m, times)

    def enter(self, m: Interpreter, body: Callable[[Any], None]) -> None:
        with m.in_unknown_scope():
            body(Unknown())

    def truth(self) -> bool | None:
        sized = self.of.foreign and not self.base
        return None if sized or self.defines("__len__") or self.defines("__bool__") else True


class Super(Value):
    def __init__(self, after: Class, instance: Instance) -> None:
        self.after, self.instance = after, instance

    def get(self, m: Interpreter, name: str) -> Any:
        if name == "__init__" and not self.instance.base and not self.instance.of.foreign:
            if self.instance.of.find(name, self.after) is ABSENT:
                return Native(lambda m, args: None)
        return self.instance.member(m, name, self.after)
