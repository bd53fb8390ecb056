"""Under eager execution: records each layer, metric, optimizer and variable as it is made.

An intervention hands out an earlier one instead.
"""

import contextlib
import importlib
import inspect
import re
import sys

from ...patching import around, around_new, around_once
from ...recorder import Recorder
from ..layer_names import Made
from ..modules import is_of_keras, loaded, modules
from ..tensorflow.variables import reuse_mode, shape_of
from .callbacks import Callbacks
from .stream import Stream

MYPY = False
if MYPY:
    from collections.abc import Callable, Iterator
    from typing import Any

LAYERS = ("keras.src.layers.layer.Layer", "tf_keras.src.engine.base_layer.Layer")
OPTIMIZERS = (
    "keras.src.optimizers.base_optimizer.BaseOptimizer",
    "tf_keras.src.optimizers.optimizer._BaseOptimizer",
    "tf_keras.src.optimizers.legacy.optimizer_v2.OptimizerV2",
    "tf_keras.src.optimizers.optimizer_v2.optimizer_v2.OptimizerV2",
    "tf_keras.src.optimizer_v2.optimizer_v2.OptimizerV2",
)
_BACKENDS = ("tf_keras.src.backend", "keras.src.legacy.backend")
_APPLICATIONS = r"[\w.]*keras\.(src\.)?applications\.\w+$"
_MERGES = ".layers.merg"
_PACKAGES = ("keras", "tf_keras", "tensorflow.keras", "tensorflow.python.keras")
_LAMBDAS = ("tf_keras.src.layers.core.lambda_layer.Lambda", "tf_keras.src.layers.core.Lambda")
_METRIC = "keras.src.metrics.metric.Metric"
_KERAS_VARIABLE = "keras.src.backend.common.variables.Variable"


def role_of(value):
    # type: (Any) -> str
    if hasattr(type(value), "update_state"):
        return "metric"
    return "optimizer" if hasattr(type(value), "apply_gradients") else "layer"


class Objects(object):
    def __init__(self, recorder, stream, callbacks):
        # type: (Recorder, Stream, Callbacks) -> None
        self.recorder, self.stream, self.callbacks = recorder, stream, callbacks
        self.objects = {}  # type: dict[int, Made]
        self.variables = []  # type: list[Made]
        self._earlier = {}  # type: dict[Any, Made]
        self._depth = 0
        recorder.position.adopt = _adopt
        self.scopes = importlib.import_module("tensorflow.python.ops.variable_scope")
        for base in loaded(_METRIC, *(LAYERS + OPTIMIZERS)):
            around_new(base, self._new)
        for layer in loaded(*LAYERS):
            around(layer, "add_weight", self._by_hand("plain", "add_weight"))
        around(
            type(sys.modules["tensorflow"].Variable), "__call__", self._by_hand("plain", "Variable")
        )
        around(self.scopes.VariableScope, "get_variable", self._by_hand("unstored", "get_variable"))
        for backend in modules(*_BACKENDS):
            for name in ("eye", "zeros", "ones", "variable"):
                around(backend, name, self._by_hand("plain", "keras." + name), _PACKAGES)
        for module in [m for name, m in sys.modules.items() if re.match(_APPLICATIONS, name)]:
            for name, value in list(vars(module).items()):
                if (
                    name[:1].isupper()
                    and inspect.isfunction(value)
                    and value.__module__ == module.__name__
                ):
                    around(module, name, self._application, _PACKAGES)
        resource = importlib.import_module("tensorflow.python.ops.resource_variable_ops")
        for variable in [resource.ResourceVariable] + loaded(_KERAS_VARIABLE):
            around(variable, "__init__", self._owned)
        for wrapper in loaded(*_LAMBDAS):
            around(wrapper, "_check_variables", self._unless_watched)
        for tracker in loaded("keras.src.utils.tracking.Tracker"):
            around(tracker, "add_to_store", self._track)

    def _describe(self, origin, api, own):
        # type: (str, str, list[Any]) -> tuple[dict[str, Any], list[Any]]
        recorder, steps = self.recorder, self.recorder.position.steps(own)
        path = recorder.path(own, with_arguments=True)
        callbacks = self.callbacks.around_frames([frame for _, frame in steps])
        is_late = any(kind == "traced" and iteration for kind, _, iteration, _ in callbacks)
        access = {"key": recorder.key(path, origin), "path": path, "origin": origin, "name": ""}
        access.update(api=api, callbacks=callbacks, numbered=True, reuse="off", is_late=is_late)
        return access, steps

    def _identity(self, access, steps):
        # type: (dict[str, Any], list[Any]) -> tuple[Any, Any, bool]
        """What the intervention takes this one for, whose it is, and whether it starts afresh."""
        plan = self.recorder.plan
        for once in plan["once"] if access["callbacks"] else ():
            _, holder, _, start = access["callbacks"][-1]
            for depth, ((file, number, _, passes), _) in list(enumerate(steps))[start:]:
                if file == once["file"] and number in once["numbers"]:
                    frames = [
                        f for _, f in steps[start : depth + 1] if f.f_code.co_name != "__init__"
                    ]
                    homes = [
                        f.f_locals["self"] for f in frames if f.f_code.co_varnames[:1] == ("self",)
                    ]
                    lambdas = (h for h in self.objects.values() if id(h.value) == holder)
                    homes = homes or [made.value for made in lambdas]
                    counted = tuple(p for p in passes if p[0] in once["numbers"])  # type: Any
                    if once["each"]:  # each pass and each call of a helper, within its object
                        mine = (f.f_locals.get("self") for _, f in steps)
                        top = next(
                            (n for n, s in enumerate(mine) if homes and s is homes[-1]), start
                        )
                        counted = tuple(
                            (s[:2], s[3]) for s, _ in steps[max(top, start) : depth + 1]
                        )
                    below = tuple(step for step, _ in steps[depth + 1 :])
                    identity = (id(homes[-1]) if homes else holder, file, number, counted, below)
                    return identity, homes[-1] if homes else None, once["restart"]
        return plan["share"].get(access["key"], access["key"]), None, False

    def _record(self, access, value, earlier=None):
        # type: (dict[str, Any], Any, Made | None) -> Made
        is_late = access.pop("is_late") and access["origin"] != "object"
        access["outcome"] = "reused" if earlier else "refused" if is_late else "created"
        if earlier:
            access.update(variable=earlier.access["variable"], name=earlier.name)
            access.update(numbered=earlier.access["numbered"])
        made = Made(value, self.recorder.access(**access))
        if not earlier and access["origin"] != "object":
            shape, name = shape_of(value.shape), getattr(value, "path", None) or value.name
            made.access.update(name=name.partition(":")[0], shape=shape)
            made.access.update(trainable=bool(value.trainable) and access["origin"] != "slot")
            self.variables.append(made)
            self.stream.mark(value, made.access["variable"])
        return made

    def _new(self, make, cls, args, kwargs):
        # type: (Callable[[], Any], Any, Any, Any) -> Any
        own, library = self.recorder.position.split() if self.callbacks.is_watched() else ([], [])
        if library and kwargs.get("name") and _MERGES in library[0].f_globals.get("__name__", ""):
            library = library[1:]  # `concatenate(…, name=…)` stands for a constructor
        if not own or any(frame.f_code.co_name != "__new__" for frame in library):
            return make()
        given = library[0].f_locals if library else {"args": args, "kwargs": kwargs}
        return self._construct(cls, make, own, given.get("args", ()), given.get("kwargs", {}))

    def _construct(self, cls, make, own, args, kwargs):
        # type: (Any, Callable[[], Any], list[Any], Any, Any) -> Any
        library = next(c for c in cls.__mro__ if is_of_keras(c))
        access, steps = self._describe("object", "keras." + library.__name__, own)
        identity, home, restarts = self._identity(access, steps)
        earlier = self._earlier.get(identity)
        value = earlier.value if earlier else make()
        access.update(role=role_of(value), numbered=kwargs.get("name") is None)
        made = self._record(access, value, earlier)
        if not earlier:
            made.again = lambda clone: cls(*clone(args), **{k: clone(kwargs[k]) for k in kwargs})
            self.objects[id(value)] = self._earlier[identity] = made
        self.callbacks.constructions += 1
        attributes = dict(vars(value))

        def initialise(original, *args, **kwargs):
            # type: (Callable[..., Any], *Any, **Any) -> None
            if kwargs.get("skip_init"):  # Keras 2 calls it twice for a functional model
                around_once(type(value), "__init__", initialise)
            elif not earlier:
                original(*args, **kwargs)
                _adopt(home, value)
            else:  # a subclass's `__new__` has wrapped its methods once more
                vars(value).update(attributes)
            if restarts:
                value.reset_state()

        if earlier or home is not None or restarts:
            around_once(type(value), "__init__", initialise)
        return value

    def _application(self, original, *args, **kwargs):
        # type: (Callable[..., Any], *Any, **Any) -> Any
        """A whole network, such as VGG16."""
        own, library = self.recorder.position.split() if self.callbacks.is_watched() else ([], [])
        if library or not own:
            return original(*args, **kwargs)
        access, steps = self._describe("object", "keras.Model", own)
        identity, home, _ = self._identity(access, steps)
        earlier = self._earlier.get(identity)
        first = len(self.variables)
        value = earlier.value if earlier else original(*args, **kwargs)
        for variable in self.variables[first:]:
            variable.access["owner"] = access["path"]
        made = self._record(dict(access, role="layer"), value, earlier)
        self.callbacks.constructions += 1
        if not earlier:
            self.objects[id(value)] = self._earlier[identity] = made
            _adopt(home, value)
        return value

    def clone(self, value):
        # type: (Any) -> Any
        """A new layer like `value`, with new layers inside it too."""
        if type(value) in (list, tuple):
            return type(value)(self.clone(item) for item in value)
        return self.objects[id(value)].again(self.clone) if id(value) in self.objects else value

    def _by_hand(self, origin, api):
        # type: (str, str) -> Callable[..., Any]
        def hook(original, *args, **kwargs):
            # type: (Callable[..., Any], *Any, **Any) -> Any
            if self._depth or not self.callbacks.is_watched():
                return original(*args, **kwargs)
            own, library = self.recorder.position.split()
            is_direct = all(f.f_code.co_name in (api, "error_handler") for f in library)
            if not own or not is_direct:
                return original(*args, **kwargs)
            if self._is_a_constant(own):
                return getattr(sys.modules["tensorflow"], original.__name__)(*args, **kwargs)
            if origin == "unstored" and self._has_store():
                return self._from_store(lambda: original(*args, **kwargs), own)
            access, steps = self._describe(origin, api, own)
            scope = self.scopes.get_variable_scope()  # eagerly, the root has AUTO_REUSE unasked
            access["reuse"] = reuse_mode(scope.reuse if scope.name else scope.reuse is True)
            identity, home, restarts = self._identity(access, steps)
            earlier = self._earlier.get(identity)
            if api == "Variable" and type(getattr(home, "_tracker", None)).__name__ == "Tracker":
                original = _as_keras_variable
            with self._inside():
                if not earlier and api == "Variable" and self.callbacks.is_working_out_shapes():
                    args = tuple(map(self._lifted, args))
                    kwargs = {name: self._lifted(given) for name, given in kwargs.items()}
                value = earlier.value if earlier else original(*args, **kwargs)
            made = self._record(access, value, earlier)
            self.callbacks.constructions += 1
            if not earlier:
                self._earlier[identity] = made
                _adopt(home, value)
            if restarts:
                value.assign(args[1] if len(args) > 1 else kwargs["initial_value"])
            return value

        return hook

    def _lifted(self, value):
        # type: (Any) -> Any
        return self.stream.computed(value) if type(value).__name__ == "SymbolicTensor" else value

    def _is_a_constant(self, own):
        # type: (list[Any]) -> bool
        file, number = self.recorder.position.steps(own)[-1][0][:2]
        marked = (once for once in self.recorder.plan["once"] if once["constant"])
        return any(file == once["file"] and number in once["numbers"] for once in marked)

    def _from_store(self, get_variable, own):
        # type: (Callable[[], Any], list[Any]) -> Any
        """Records a lookup, as in a template's later calls. `_owned` records a creation."""
        older = len(self.variables)
        value = get_variable()
        earlier = next((made for made in self.variables[:older] if made.value is value), None)
        if earlier:
            access = self._describe("store", "get_variable", own)[0]
            self._record(dict(access, reuse="on", shape=earlier.access["shape"]), value, earlier)
        return value

    def _has_store(self):
        # type: () -> bool
        store = self.scopes._get_default_variable_store()
        return bool(getattr(store, "_store_eager_variables", True) or self.callbacks.stack)

    @contextlib.contextmanager
    def _inside(self):
        # type: () -> Iterator[None]
        self._depth += 1
        quiet, self.stream.quiet = self.stream.quiet, True
        try:
            yield
        finally:
            self._depth -= 1
            self.stream.quiet = quiet

    def _owned(self, original, variable, *args, **kwargs):
        # type: (Callable[..., Any], Any, *Any, **Any) -> None
        """A variable that the library makes, for the innermost of the user's objects."""
        if self._depth or not self.callbacks.is_watched():
            original(variable, *args, **kwargs)
            return
        own, library = self.recorder.position.split()
        with self._inside():
            original(variable, *args, **kwargs)
        if any(frame.f_code.co_name == "_deferred_initialize" for frame in library):
            return  # Keras's own variable around it has been recorded
        holders = [f.f_locals["self"] for f in library if f.f_code.co_varnames[:1] == ("self",)]
        owners = [self.objects[id(holder)] for holder in holders if id(holder) in self.objects]
        # Keras 3 marks the weights of a frozen layer only after it has made them.
        is_frozen = not all(getattr(one, "trainable", True) for one in [variable] + holders[-2:])
        is_counter = "int" in str(variable.dtype)  # as a model of Keras 2 has for its steps
        is_state = is_frozen or is_counter or any(role_of(h) != "layer" for h in holders)
        is_state = is_state and not any("Normalization" in type(h).__name__ for h in holders[-2:])
        access = self._describe("slot" if is_state else "keras", "", own)[0]
        if owners:
            access.update(owner=owners[-1].access["path"], api=owners[-1].access["api"])
        self._record(access, variable)

    def _unless_watched(self, original, *args):
        # type: (Callable[..., Any], *Any) -> Any
        """Keras 2 refuses the variables of a Lambda."""
        return None if self.callbacks.is_watched() else original(*args)

    def _track(self, original, tracker, *args):
        # type: (Callable[..., Any], Any, *Any) -> None
        """Keras 3 refuses new state in a layer that is built."""
        locked, tracker.locked = tracker.locked, tracker.locked and not self.callbacks.is_watched()
        try:
            original(tracker, *args)
        finally:
            tracker.locked = locked


def _adopt(home, value):
    # type: (Any, Any) -> None
    """The object whose method makes something is to track it, as it would from `__init__`."""
    if hasattr(home, "__dict__"):
        setattr(home, "reusefix_{}".format(len(vars(home))), value)


def _as_keras_variable(cls, *args, **kwargs):
    # type: (Any, *Any, **Any) -> Any
    """Keras 3 tracks only variables of its own, and refuses one while it works out shapes."""
    state = importlib.import_module("keras.src.backend.common.global_state")
    scope = state.get_global_attribute("stateless_scope")
    state.set_global_attribute("stateless_scope", None)
    try:
        with sys.modules["tensorflow"].init_scope():
            return sys.modules["keras"].Variable(*args, **kwargs)
    finally:
        state.set_global_attribute("stateless_scope", scope)
