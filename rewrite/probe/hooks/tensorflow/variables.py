"""Hooks into the making of TensorFlow variables: records each, and gets past refusals."""

from __future__ import absolute_import

import importlib
import os

from ...patching import around
from ...recorder import Recorder, api_of
from .cells import Cells

MYPY = False
if MYPY:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any

_PARTS = {
    "gradients_impl.py": "gradient",
    "gradients_util.py": "gradient",
    "optimizer.py": "optimizer",
    "slot_creator.py": "optimizer",
    "saver.py": "saver",
}


def part_of(library):
    # type: (list[FrameType]) -> str
    for frame in library:
        part = _PARTS.get(os.path.basename(frame.f_code.co_filename))
        if part:
            return part
    return "model"


def shape_of(value):
    # type: (Any) -> list[int | None] | None
    shapes = importlib.import_module("tensorflow.python.framework.tensor_shape")
    try:
        return shapes.as_shape(value).as_list()  # type: ignore[no-any-return]
    except (TypeError, ValueError):
        return None


class Variables(object):
    """`copies` has the variables behind each name; after a refusal there are several."""

    def __init__(self, recorder, cells, graph_id):
        # type: (Recorder, Cells, Callable[[Any], int]) -> None
        self.recorder, self.cells, self.graph_id = recorder, cells, graph_id
        self.depth = 0
        self.nodes = {}  # type: dict[Any, int]
        self.by_operation = {}  # type: dict[Any, tuple[Any, dict[str, Any]]]
        self.copies = {}  # type: dict[tuple[Any, str], list[dict[str, Any]]]
        self.by_key = {}  # type: dict[str, dict[str, Any]]
        self.shared = {}  # type: dict[Any, dict[str, Any]]  # by store, name and calls
        self.counted = {}  # type: dict[str, str]
        self.ops = importlib.import_module("tensorflow.python.framework.ops")
        self.is_eager = getattr(self.ops, "executing_eagerly_outside_functions", bool)
        self.scopes = scopes = importlib.import_module("tensorflow.python.ops.variable_scope")
        around(scopes._VariableStore, "_get_single_variable", self._from_store)
        around(scopes._VariableStore, "_get_partitioned_variable", self._from_store)
        around(scopes._VariableStore, "get_variable", self._through_getter)
        around(scopes, "_get_unique_variable_scope", self._count)
        around(scopes.VariableScope, "reuse_variables", self._switch_on)
        around(scopes.VariableScope, "__init__", self._inherit_switch)
        plain = importlib.import_module("tensorflow.python.ops.variables")
        resource = importlib.import_module("tensorflow.python.ops.resource_variable_ops")
        try:
            reference = importlib.import_module("tensorflow.python.ops.ref_variable").RefVariable
        except ImportError:
            reference = getattr(plain, "RefVariable", plain.Variable)
        around(reference, "__init__", self._construct)
        around(resource.ResourceVariable, "__init__", self._construct)

    def is_watched(self):
        # type: () -> bool
        return self.recorder.active and not self.depth and not self.is_eager()

    def _count(self, original, prefix):
        # type: (Callable[..., Any], str) -> Any
        name, outer = original(prefix), self.scopes.get_variable_scope().name
        self.counted[outer + "/" + name if outer else name] = prefix
        return name

    def _switch_on(self, original, scope):
        # type: (Callable[..., Any], Any) -> None
        if self.recorder.active and len(self.recorder.position.split()[1]) == 0:
            scope.reusefix_switch = self.recorder.node("reuse", label=scope.name)
        original(scope)

    def _inherit_switch(self, original, scope, reuse, *args, **kwargs):
        # type: (Callable[..., Any], Any, Any, *Any, **Any) -> None
        original(scope, reuse, *args, **kwargs)
        if reuse is True and self.recorder.active:
            scope.reusefix_switch = getattr(
                self.scopes.get_variable_scope(), "reusefix_switch", None
            )

    def _describe(self, name):
        # type: (str) -> dict[str, Any]
        own, library = self.recorder.position.split()
        path, scope = self.recorder.path(own, with_arguments=True), self.scopes.get_variable_scope()
        owner = self.recorder.owners[-1] if self.recorder.owners else self.cells.owner(library)
        keras = [
            f.f_globals["__name__"] for f in library if "keras" in f.f_globals.get("__name__", "")
        ]
        origin = "store" if name else "keras" if keras else "plain"
        is_slot = part_of(library) == "optimizer" or any(".optimizer" in module for module in keras)
        return {
            "key": self.recorder.key(path, name),
            "path": path,
            "origin": "slot" if is_slot else origin,
            "api": api_of(library),
            "owner": None if owner == path else owner,
            "scope": scope.name,
            "callbacks": list(self.recorder.callbacks),
            "reuse": reuse_mode(scope.reuse),
            "switch": getattr(scope, "reusefix_switch", None),
            "numbered": not name or any(name.startswith(c + "/") for c in self.counted),
            "uncounted": self._uncounted(name),
        }

    def _uncounted(self, name):
        # type: (str) -> str
        parts = name.split("/")
        given = [self.counted.get("/".join(parts[: n + 1])) for n in range(len(parts) - 1)]
        return "/".join(g or part for g, part in zip(given + [None], parts)) if any(given) else ""

    def _through_getter(self, original, *args, **options):
        # type: (Callable[..., Any], *Any, **Any) -> Any
        """A custom getter may have nothing for our copy, as one of moving averages has not."""
        known, found = len(self.recorder.accesses), original(*args, **options)
        outcomes = [access["outcome"] for access in self.recorder.accesses[known:]]
        if found is not None or outcomes != ["collided"]:
            return found
        self.depth += 1
        try:
            with self.recorder.position.uncounted():
                return original(*args, **dict(options, reuse=True))
        finally:
            self.depth -= 1

    def _from_store(self, original, store, name, **options):
        # type: (Callable[..., Any], Any, str, **Any) -> Any
        if not self.is_watched():
            return original(store, name, **options)
        access = self._describe(name)
        access["reuse"] = "auto" if options.get("reuse") is None else reuse_mode(options["reuse"])
        initializer = options.get("initializer")
        given = options.get("shape")
        shape = shape_of(getattr(initializer, "shape", None) if given is None else given)
        copies = self.copies.setdefault((store, name), [])
        calls = tuple(step[:3] for step in self.recorder.steps[access["path"]])
        outcome, found = self._decide(access, copies, shape, (store, name, calls))
        actual = found["actual"] if found else self.recorder.plan["create"].get(access["key"], name)
        if (
            outcome in ("collided", "missing", "mismatched")
            and self.recorder.position.is_catching()
        ):
            return original(store, name, **options)
        stem, number = actual.rstrip("/"), 0
        while not found and (actual in store._vars or actual in store._partitioned_vars):
            number += 1
            actual = "{}_copy{}".format(stem, number)
        if outcome == "collided" and given is None and initializer is None:  # it was a lookup
            first = copies[0]["variable"]
            options.update(shape=first.get_shape(), dtype=first.dtype.base_dtype)
        options["reuse"] = bool(found)
        self.depth += 1
        try:
            variable = original(store, actual, **options)
        finally:
            self.depth -= 1
        access.update(name=name.rstrip("/"), outcome=outcome)
        made = self._record(access, variable, found, actual)
        if not any(copy is made for copy in copies):
            copies.append(made)
        return variable

    def _decide(
        self,
        access,  # type: dict[str, Any]
        copies,  # type: list[dict[str, Any]]
        shape,  # type: Any
        route,  # type: Any
    ):
        # type: (...) -> tuple[str, dict[str, Any] | None]
        plan, key = self.recorder.plan, access["key"]
        if plan["share"].get(key) in self.by_key:
            self.shared[route] = self.by_key[plan["share"][key]]
            return "reused", self.shared[route]
        if key in plan["create"]:
            return "created", None
        if not copies:
            return ("missing" if access["reuse"] == "on" else "created"), None
        if access["reuse"] == "off":  # the build that was planned from may have had fewer passes
            return ("reused", self.shared[route]) if route in self.shared else ("collided", None)
        fitting = [
            c for c in copies if shape is None or None in shape or c["access"]["shape"] == shape
        ]
        if not fitting:
            return "mismatched", None
        return "reused", max(fitting, key=lambda copy: self._likeness(copy["access"], access))

    def _likeness(self, one, other):
        # type: (dict[str, Any], dict[str, Any]) -> tuple[bool, int, int]
        """A lookup means the copy of the same object, of the same route, or of the same pass."""
        first, second = (
            [part for step in self.recorder.steps[access["path"]] for part in step[3] + (step[:3],)]
            for access in (one, other)
        )
        ends, starts = (
            ([a == b for a, b in zip(first[::way], second[::way])] + [False]).index(False)
            for way in (-1, 1)
        )
        return one["owner"] is not None and one["owner"] == other["owner"], ends, starts

    def _construct(self, original, variable, *args, **kwargs):
        # type: (Callable[..., Any], Any, *Any, **Any) -> None
        if not self.is_watched() or kwargs.get("variable_def") is not None:
            original(variable, *args, **kwargs)
            return
        access = self._describe("")
        found = self.by_key.get(self.recorder.plan["share"].get(access["key"], ""))
        if found:
            variable.__dict__ = found["variable"].__dict__
        else:
            self.depth += 1
            try:
                original(variable, *args, **kwargs)
            finally:
                self.depth -= 1
        name = variable.name.rpartition(":")[0]
        access.update(name=name, outcome="reused" if found else "created")
        self._record(access, variable, found, name)

    def _record(self, access, variable, found, actual):
        # type: (dict[str, Any], Any, dict[str, Any] | None, str) -> dict[str, Any]
        parts = list(variable) if hasattr(variable, "_variable_list") else [variable]
        graph = parts[0].graph
        access.update(
            variable=found["access"]["variable"] if found else None,
            shape=shape_of(variable.get_shape()),
            graph=self.graph_id(graph),
            seed=graph.seed,
            trainable=any(v is parts[0] for v in graph.get_collection_ref("trainable_variables")),
        )
        access = self.recorder.access(**access)
        made = found or {"access": access, "variable": variable, "actual": actual}
        self.by_key[access["key"]] = made
        for part in () if found else parts:
            self.nodes[part.op] = access["variable"]
            self.by_operation[part.op] = (part, access)
        return made


def reuse_mode(reuse):
    # type: (Any) -> str
    return "on" if reuse is True else "auto" if reuse else "off"
