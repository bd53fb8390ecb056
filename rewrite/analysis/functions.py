"""The user's functions: binding arguments, calling, decorating."""

from __future__ import annotations

import ast
import copy
from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import Any

from rewrite.analysis.branches import join
from rewrite.analysis.interpreter import Env, Interpreter, OutOfSteps
from rewrite.analysis.skimming import skimmed
from rewrite.analysis.summaries import summarised
from rewrite.analysis.values import (
    CONSTANTS,
    Args,
    Handler,
    Raised,
    Record,
    Seq,
    Table,
    Unknown,
    Value,
    fresh_token,
    snapshot,
)

MAX_CALL_DEPTH = 40
MAX_RECURSION = 2
SHORT_FUNCTION_LINES = 8
Around = Callable[[Interpreter, Args, Handler], Any]


class Function(Value):
    """`binding` is `static`, `class` or `property` for a method so decorated."""

    def __init__(self, m: Interpreter, node: ast.FunctionDef | ast.Lambda, env: Env) -> None:
        self.node = node
        self.env = env
        self.name: str = getattr(node, "name", "<lambda>")
        self.owner: Any = None
        self.binding = ""
        self.setter: Any = None  # of a property
        self.in_unknown_scope = False
        self.around: Around | None = None  # what a library's decorator does with each call
        self.attributes: dict[str, Any] = {"__name__": self.name}
        spec = node.args
        self.names = self.positional = [p.arg for p in spec.posonlyargs + spec.args]
        self.defaults: dict[str, Any] = {}
        if spec.defaults:
            for name, given in zip(self.positional[::-1], spec.defaults[::-1], strict=False):
                self.defaults[name] = m.evaluate(given, env)
        if spec.kwonlyargs:
            self.names = self.positional + [parameter.arg for parameter in spec.kwonlyargs]
            for parameter, default in zip(spec.kwonlyargs, spec.kw_defaults, strict=True):
                if default:
                    self.defaults[parameter.arg] = m.evaluate(default, env)

    def get(self, m: Interpreter, name: str) -> Any:
        return self.attributes[name] if name in self.attributes else Unknown()

    def set(self, m: Interpreter, name: str, value: Any) -> None:
        m.put(self.attributes, name, value)

    def call(self, m: Interpreter, args: Args) -> Any:
        return self.around(m, args, self._call) if self.around else self._call(m, args)

    def _call(self, m: Interpreter, args: Args) -> Any:
        if not self._is_generator(m):
            if m.budget.is_skimming:
                return skimmed(m, self.node, args, lambda: self.run(m, args))
            reaches = m.project.reaches_variables(self.name)
            return summarised(m, self, args, reaches, lambda: self.run(m, args))
        yielded: list[Any] = []
        self.run(m, args, yielded.append)
        return Seq(yielded, open=True)

    def _is_generator(self, m: Interpreter) -> bool:
        found: bool | None = getattr(self.node, "is_generator", None)
        if found is None:
            lines = m.project.workspace.file(self.env.file).lines
            mentioned = "yield" in "".join(lines[self.node.lineno - 1 : self.node.end_lineno])
            found = self.node.__dict__["is_generator"] = mentioned and _yields(self.node)
        return found

    def run(self, m: Interpreter, args: Args, on_yield: Callable[[Any], None] | None = None) -> Any:
        node = self.node
        if len(m.stack) >= MAX_CALL_DEPTH or m.stack.count(node) >= self._allowed_activations():
            m.complete = False
            if len(m.stack) >= MAX_CALL_DEPTH:
                m.record.cut_short = f"calls nest more than {MAX_CALL_DEPTH} deep in {self.name}()"
            return m.derived(args.values())
        if m.stack and on_yield is None and self._may_be_passed_over(m, args):
            self._forget_what_it_sets(m, args)
            return m.derived(args.values())
        env = Env(self.env.file, self._bind(m, args), self.env)
        env.on_yield = on_yield
        env.owner = (self.owner, args.positional[0]) if self.owner and args.positional else None
        env.owner = env.owner or self.env.owner
        self._record(m, env.names)
        guard, unknown_scope, start = m.guard, m.unknown_scope, len(m.record.nodes)
        m.unknown_scope = fresh_token() if self.in_unknown_scope else unknown_scope
        asked = len(m.record.accesses)
        m.stack.append(node)
        allowance, floor = (
            m.budget.shallow if len(m.stack) == 2 and not on_yield else 0,
            m.budget.floor,
        )
        m.budget.floor = max(floor, m.budget.steps - allowance) if allowance else floor
        try:
            if isinstance(node, ast.Lambda):
                return m.evaluate(node.body, env)
            if m.execute(node.body, env) is None:
                env.returns.append(None)
        except Raised:
            if not env.returns:  # or else it has returned, under a condition that is not known
                raise
        except OutOfSteps:
            if m.budget.glance is None:
                m.record.entered.discard(node)  # the rest of it is still to have its turn
            if not allowance or m.budget.steps < floor:
                raise
            made = (Unknown(time, m.epoch) for time in range(start, len(m.record.nodes)))
            return m.derived((*args.values(), *made))  # MXNet names collide only within one symbol
        finally:
            m.stack.pop()
            m.guard, m.unknown_scope = guard, unknown_scope
            if allowance:
                m.budget.floor = floor
        returned = env.returns or [None]
        result = returned[0] if len(returned) == 1 else reduce(partial(join, m), returned)
        if len(m.record.accesses) > asked or isinstance(result, Record):
            m.record.needed.add(node)
        return result

    def _allowed_activations(self) -> int:
        """A decorator's inner function is one piece of code that stands for many."""
        return MAX_CALL_DEPTH if self.node.args.vararg else MAX_RECURSION

    def _may_be_passed_over(self, m: Interpreter, args: Args) -> bool:
        is_hurried = m.is_hurried
        if not (is_hurried or m.budget.is_skimming) or not self._is_beside_the_point(m, args):
            return False
        if self.node in m.record.needed:
            return False
        return is_hurried or not _holds_a_layer(m, args.values())

    def _is_beside_the_point(self, m: Interpreter, args: Args) -> bool:
        """A library is too large to follow everywhere; short helpers often compute names."""
        node, name, reaches = self.node, self.name, m.project.reaches_variables
        if name == "__init__" and self.owner and not m.is_script and len(m.stack) > 1:
            name = self.owner.node.name
        if reaches(name) or isinstance(node, ast.Lambda) or node.args.vararg or name[:2] == "__":
            return False
        code = node.body[isinstance(node.body[0], ast.Expr) and len(node.body) > 1]
        is_long = (node.end_lineno or 0) - code.lineno > SHORT_FUNCTION_LINES
        if not is_long or (m.is_script and m.project.reaches_options(name)):
            return False
        # A class or function that it is handed may be called under any name.
        handed = (getattr(getattr(value, "node", None), "name", "") for value in args.values())
        return not any(map(reaches, filter(None, handed)))

    def _forget_what_it_sets(self, m: Interpreter, args: Args) -> None:
        """A method that is passed over would have filled in what its object began as None."""
        held = self.owner and getattr(args.get("self", 0), "attributes", None)
        if held and (unset := {name for name, value in held.items() if value is None}):
            for name in unset & _stored_attributes(self.node):
                m.put(held, name, Unknown())

    def _record(self, m: Interpreter, names: dict[str, Any]) -> None:
        if self.node not in m.record.entered:
            if not any(type(v) is bool and names[k] is (not v) for k, v in self.defaults.items()):
                m.record.entered.add(self.node)  # else its default's branch has yet to be seen
        earlier = m.record.calls.get(m.path)
        if (
            earlier is None
            or earlier[0].node.args.vararg
            or (earlier[0].name, self.name) == ("build", "call")
        ):
            m.record.calls[m.path] = (self, self._as_given(m, names))
            m.record.arguments[m.path] = {k: v for k, v in names.items() if type(v) in CONSTANTS}
        if m.stack:
            is_reusing = bool(m.unknown_scope or m.context.get("reusing"))
            m.record.reuse_at_calls.add(((self.env.file, self.node.lineno), is_reusing))

    def _as_given(self, m: Interpreter, names: dict[str, Any]) -> dict[str, Any]:
        if not m.keeps_arguments:
            return dict(names)
        given = {k: v for k, v in names.items() if v is not self.defaults.get(k)}
        return names | {name: snapshot(m, value) for name, value in given.items()}

    def _bind(self, m: Interpreter, args: Args) -> dict[str, Any]:
        spec = self.node.args
        scoped = m.context.get("arg_scope")
        given = {**scoped.get(self, {}), **args.keywords} if type(scoped) is dict else args.keywords
        names = dict(zip(self.positional, args.positional, strict=False))
        for name in self.names[len(names) :]:
            if name in given:
                names[name] = given[name]
            elif name in self.defaults and not args.open:
                names[name] = self.defaults[name]
            else:
                names[name] = Unknown()
                if not args.open:
                    call = m.path[-1].site if m.path else None
                    m.note_error(f"`{self.name}` would be called without `{name}`", call)
        if spec.vararg:
            extra = args.positional[len(self.positional) :]
            names[spec.vararg.arg] = Seq(extra, "tuple", args.open)
        if spec.kwarg:
            rest = {key: value for key, value in given.items() if key not in self.names}
            names[spec.kwarg.arg] = Table(rest, args.open)
        return names


def _holds_a_layer(m: Interpreter, values: Iterable[Any], depth: int = 2) -> bool:
    """Or any other object that makes variables when it is called, under whatever name."""
    for value in values:
        if type(value) in CONSTANTS or isinstance(value, Unknown):
            continue
        if isinstance(value, Value) and value.may_build(m):
            return True
        held = value.items if type(value) is Seq else getattr(value, "attributes", {}).values()
        if depth and _holds_a_layer(m, held, depth - 1):
            return True
    return False


def _stored_attributes(function: ast.AST) -> set[str]:
    if "stored" not in function.__dict__:
        attributes = (node for node in ast.walk(function) if isinstance(node, ast.Attribute))
        function.__dict__["stored"] = {n.attr for n in attributes if type(n.ctx) is ast.Store}
    return function.__dict__["stored"]  # type: ignore[no-any-return]


def _yields(function: ast.AST) -> bool:
    pending = list(ast.iter_child_nodes(function))
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Yield | ast.YieldFrom):
            return True
        if not isinstance(node, ast.FunctionDef | ast.Lambda):
            pending += ast.iter_child_nodes(node)
    return False


def decorate(m: Interpreter, function: Function, decorators: list[ast.expr], env: Env) -> Any:
    """A decorator that we cannot follow may run the function under any scope and reuse."""
    result: Any = function
    for expression in reversed(decorators):
        if isinstance(expression, ast.Attribute) and expression.attr in ("setter", "deleter"):
            getter = m.evaluate(expression.value, env)
            if isinstance(getter, Function) and expression.attr == "setter":
                getter = copy.copy(getter)  # a base class keeps its own
                getter.setter = result
            return getter
        complete = m.complete
        decorated = m.call(m.evaluate(expression, env), Args([result]))
        m.complete = complete
        if isinstance(decorated, Value) and not isinstance(decorated, Unknown):
            result = decorated
        else:
            function.in_unknown_scope = True
    if result is not function and isinstance(result, Function):
        result.attributes = {**result.attributes, "__wrapped__": function}
    return result
