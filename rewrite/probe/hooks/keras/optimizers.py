"""Since Keras 2.11 an optimizer refuses new weights. Another like it steps in."""

from ...patching import around
from ..layer_names import Made
from ..modules import is_of_keras, loaded
from ..tensorflow.export import flatten
from .callbacks import COMPILERS, TRAINERS
from .objects import OPTIMIZERS, Objects

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any


class Optimizers(object):
    def __init__(self, objects, is_watched, quietly):
        # type: (Objects, Callable[[], bool], Callable[[Callable[[], Any]], Any]) -> None
        self.objects, self.recorder = objects, objects.recorder
        self.is_watched, self.quietly = is_watched, quietly
        self._updating = False
        self._twins = {}  # type: dict[int, list[Any]]
        self._noted = set()  # type: set[Any]
        self._compiled = {}  # type: dict[int, tuple[Any, int]]  # a model, and its call's path
        self._stepping = None  # type: tuple[Any, int] | None
        for optimizer in loaded("tf_keras.src.optimizers.optimizer.Optimizer", *OPTIMIZERS):
            around(optimizer, "apply_gradients", self._update)
            around(optimizer, "apply", self._update)
        for trainer in loaded(*COMPILERS):
            around(trainer, "compile", self._compile)
        for trainer in loaded(*TRAINERS):
            around(trainer, "fit", self._fit)
            around(trainer, "train_step", self._train_step)

    def _compile(self, original, model, *args, **kwargs):
        # type: (Callable[..., Any], Any, *Any, **Any) -> Any
        if self.is_watched() and not self.recorder.position.split()[1]:
            self._compiled[id(model)] = (model, self.recorder.path())
        return original(model, *args, **kwargs)

    def _fit(self, original, model, *args, **kwargs):
        # type: (Callable[..., Any], Any, *Any, **Any) -> Any
        """A callback sets the learning rate before the first step."""
        made = self.objects.objects.get(id(getattr(model, "optimizer", None)))
        own = (kind for kind in type(model).__mro__ if not is_of_keras(kind))
        is_plain = not any("train_step" in vars(kind) for kind in own)
        if made and self.is_watched() and is_plain and model.built and id(model) in self._compiled:
            weights = model.trainable_weights
            if weights and not any(_takes(made.value, [weight]) for weight in model.weights):
                self._able_to_update(made, ([], weights), self._compiled[id(model)])
        return original(model, *args, **kwargs)

    def _train_step(self, original, model, *args, **kwargs):
        # type: (Callable[..., Any], Any, *Any, **Any) -> Any
        outer, self._stepping = self._stepping, self._compiled.get(id(model))
        try:
            return original(model, *args, **kwargs)
        finally:
            self._stepping = outer

    def _update(self, original, optimizer, *args, **kwargs):
        # type: (Callable[..., Any], Any, *Any, **Any) -> Any
        recorder = self.recorder
        if self.is_watched() and not self._updating:
            made = self.objects.objects.get(id(optimizer))
            recorder.node("update", inputs=[made.access["variable"]] if made else [])
            is_own = not recorder.position.split()[1]
            if made and args and (is_own or self._stepping):
                args = (list(args[0]),) + args[1:]
                optimizer = self._able_to_update(made, args, None if is_own else self._stepping)
        updating, self._updating = self._updating, True
        try:
            return self.quietly(lambda: original(optimizer, *args, **kwargs))
        finally:
            self._updating = updating

    def _able_to_update(self, made, args, compiled):
        # type: (Made, tuple[Any, ...], tuple[Any, int] | None) -> Any
        """Keras's own step is put down to the `compile` that gave its model the optimizer."""
        optimizer, recorder = made.value, self.recorder
        is_paired = bool(args[0]) and isinstance(args[0][0], (tuple, list))
        weights = [pair[1] for pair in args[0]] if is_paired else flatten(args[1:2])
        twins = self._twins.setdefault(id(optimizer), [optimizer])
        twin = next((one for one in twins if _takes(one, weights)), None)
        if twin is None:
            twin = self.quietly(lambda: made.again(lambda value: value))
            twins.append(twin)
        if compiled and twin is not optimizer:
            compiled[0].optimizer = twin  # for the callbacks that set its learning rate
        path = compiled[1] if compiled else recorder.path()
        is_new = twin is not optimizer
        key = (id(twin), recorder.steps[path][-1][:2] if is_new else None)
        if key not in self._noted:
            self._noted.add(key)
            use = {"time": recorder.node("refusal" if is_new else "use", path), "path": path}
            use.update(cell=id(optimizer), made=made.access["path"], container=id(twin))
            recorder.uses.append(dict(use, role="update", key=recorder.key(path, "cell")))
        return twin


def _takes(optimizer, weights):
    # type: (Any, list[Any]) -> bool
    known = getattr(optimizer, "_trainable_variables_indices", None) or getattr(
        optimizer, "_index_dict", {}
    )
    return not known or all(optimizer._var_key(weight) in known for weight in weights)
