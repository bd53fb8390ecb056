"""A model in a TensorFlow 1 graph, whose outputs have to be told from its losses."""

from __future__ import absolute_import

import importlib

from ..sampling import RESULTS, numpy
from . import layouts, values
from .side import Side

MYPY = False
if MYPY:
    from typing import Any

    from ...protocol import Description, Trial, TrialResult

_SOURCES = ("Placeholder", "IteratorGetNext", "QueueDequeue")
_DRAWS = {"RandomUniform": 0.0, "RandomStandardNormal": -0.5, "TruncatedNormal": -0.5}
_WRITES = ("Assign", "Scatter", "ResourceScatter")
_ERRORS = ("Sub", "Square", "SquaredDifference")
_MILLISECONDS = 60000


class GraphSide(Side):
    """A placeholder of no dimension is a switch, and no input."""

    def __init__(self, hooks, graph):
        # type: (Any, Any) -> None
        Side.__init__(self)
        self._slopes = {}  # type: dict[tuple[str, ...], dict[int, Any]]
        root = importlib.import_module("tensorflow")
        self.tf = getattr(getattr(root, "compat", None), "v1", root)
        self.hooks, self.graph, self.ops = hooks, graph, graph.get_operations()
        self.parts = {op: str(hooks.made[op][1]) for op in self.ops if op in hooks.made}
        known = (hooks.variables.by_operation.get(op) for op in self.ops)
        kept = [k for k in known if k and k[1]["origin"] != "slot" and k[0].dtype.is_floating]
        self.variables = [variable for variable, _ in kept]
        self.accesses = {id(variable): access for variable, access in kept}
        fed = [t for op in self.ops if op.type.startswith(_SOURCES) for t in op.outputs]
        fed = [tensor for tensor in fed if self._part(tensor.op) == "model"]
        self.inputs = [tensor for tensor in fed if tensor.get_shape().ndims]
        self.switches = [tensor for tensor in fed if not tensor.get_shape().ndims]
        self._follow()
        self.draws = [op for op in self.ops if self._is_a_draw(op)]
        self.draws_each_step = any("rnn/" in op.name or "while/" in op.name for op in self.draws)
        graph._unsafe_unfinalize()
        for op in self.draws:
            self._make_repeatable(op)

    def _part(self, op):
        # type: (Any) -> str
        return self.parts.get(op, "variable")

    def _follow(self):
        # type: () -> None
        sets = self.positions.sets
        sets.update((t.op, (0, 0, 0)) for t in self.inputs)
        for number, tensor in enumerate(self.inputs):
            sets[tensor.op] = (sets[tensor.op][0] | 1 << number, 0, 0)
        sets.update((v.op, (0, 1 << number, 0)) for number, v in enumerate(self.variables))
        inner = [o for o in self.ops if o not in sets and self._part(o) in ("model", "variable")]
        inner = [op for op in inner if not op.type.startswith(_WRITES)]
        is_growing = True
        while is_growing:  # a loop leads back
            learnt = [self.positions.note(op, [(t.op, t) for t in op.inputs], [op]) for op in inner]
            is_growing = any(learnt)

    def _is_a_draw(self, op):
        # type: (Any) -> bool
        if op.type not in _DRAWS or self._part(op) != "model":
            return False
        users, seen = [op], {op}
        for user in users:  # the first value of a tf.Variable is drawn in the open too
            if self.positions.of(user)[0] and user is not op:
                return True
            later = {
                c for t in user.outputs for c in t.consumers() if not c.type.startswith(_WRITES)
            }
            users += later - seen
            seen |= later
        return False

    def _make_repeatable(self, op):
        # type: (Any) -> None
        tf, outer, drawn = self.tf, self.graph._get_control_flow_context(), op.outputs[0]
        self.graph._set_control_flow_context(op._control_flow_context)
        with self.graph.as_default():
            steps = tf.range(tf.reduce_prod(op.inputs[0]))
            if self.draws_each_step and drawn.get_shape().ndims != 0:
                steps %= op.inputs[0][-1]
            spread = tf.cast(tf.cast(steps, tf.float64) * values.GOLDEN % 1, drawn.dtype)
            instead = tf.reshape(spread, op.inputs[0]) + _DRAWS[op.type]
        self.graph._set_control_flow_context(outer)
        for user in list(drawn.consumers()):
            for position in [n for n, tensor in enumerate(user.inputs) if tensor is drawn]:
                user._update_input(position, instead)

    def facts(self, variable):
        # type: (Any) -> tuple[str, int, bool]
        access = self.accesses[id(variable)]
        return variable.op.name, access["variable"], access["trainable"]

    def _session(self):
        # type: () -> Any
        config = self.tf.ConfigProto(allow_soft_placement=True)
        config.operation_timeout_in_ms = _MILLISECONDS
        return self.tf.Session(graph=self.graph, config=config)

    def describe(self, offered, is_raw):
        # type: (list[Any], bool) -> Description
        own = set(map(id, self.variables))
        cells = [] if is_raw else [layouts.of_cell(m[0]) for m in self.hooks.cells.made.values()]
        self.arrange([cell for cell in cells if cell and own >= set(map(id, cell.variables))])
        with self._session() as session:
            starts = [_first_values(session, variable) for variable in self.variables]
        flags = [switch for switch in self.switches if switch.dtype.is_bool]
        rates = [switch for switch in self.switches if self._is_a_rate(switch)]
        if not all(self._fed(rate) - {0, 1} for rate in rates):
            modes = [False]
        elif flags or (rates and not self._updates()):
            modes = [False, True]
        else:
            modes = [bool(self._updates() or self.draws)]
        return {
            "inputs": [(t.get_shape().as_list(), t.dtype.name) for t in self.inputs],
            "weights": self.weights(starts),
            "modes": modes,
            "draws": bool(self.draws),
            "draws_each_step": self.draws_each_step,
            "is_graph": True,
        }

    def _is_a_rate(self, switch):
        # type: (Any) -> bool
        """Of dropout. A learning rate is read by the optimizer alone."""
        is_read = any(self._part(user) == "model" for user in switch.consumers())
        return bool(switch.dtype.is_floating and self.draws and is_read)

    def _fed(self, switch):
        # type: (Any) -> set[float]
        return set(self.hooks.sessions.settings.get(switch.name, ()))

    def _setting(self, switch, is_training):
        # type: (Any, bool) -> float | None
        """What the program fed. A rate of dropout is 0 or 1 for inference, and else in training."""
        fed = self._fed(switch)
        is_off = self._is_a_rate(switch) and not is_training
        if fed & {0, 1} if is_off else fed:
            return min(fed & {0, 1} if is_off else fed - {0, 1} or fed)
        if switch.op.type == "Placeholder":
            return 0.0 if "keep" not in switch.name and "drop" in switch.name else 1.0
        return None

    def _updates(self):
        # type: () -> list[Any]
        moving = {v.op for v in self.variables if values.role_of(v.op.name) == "mean"}
        writes = (op for op in self.ops if op.type.startswith("AssignSub") and op.inputs)
        in_place = [
            op for op in writes if op.inputs[0].op in moving and not op._control_flow_context
        ]
        return list(self.graph.get_collection("update_ops")) or in_place

    def _outputs(self, allowed, with_losses, loss):
        # type: (int, bool, set[int]) -> list[Any]
        """What is computed from the `allowed` inputs, and goes on only into losses or nowhere.

        All that one call of the user's adds counts as one step. Against another graph, the
        losses are outputs themselves.
        """

        has_no_labels = allowed + 1 == 1 << len(self.inputs) and not with_losses
        losses = self._reconstruction() if has_no_labels else set()

        def is_inside(op):
            # type: (Any) -> bool
            fed, _, met = (0, 0, 0) if op in losses else self.positions.of(op)
            return bool(fed and met) and not fed & ~allowed and self._part(op) == "model"

        calls = {}  # type: dict[int, list[Any]]
        for op in (op for op in self.ops if self._part(op) == "model"):
            calls.setdefault(self.hooks.made[op][0], []).append(op)
        results = {}
        for node, ops in calls.items():
            is_whole = all(is_inside(op) or not self.positions.of(op)[0] & ~allowed for op in ops)
            ends = [t for op in ops if is_inside(op) for t in op.outputs]
            ends = [tensor for tensor in ends if self._is_a_result(tensor, with_losses)]
            results[node] = [t for t in ends if self._leaves(t, node)] if is_whole else []

        def goes_on(user):
            # type: (Any) -> bool
            return bool(results.get(self.hooks.made.get(user, (-1,))[0]))

        def begins_the_loss(user):
            # type: (Any) -> bool
            """A margin or a square needs no labels. An activation or a residual is the model's."""
            ops = [user] + [tensor.op for tensor in user.inputs]
            nodes = [self.hooks.made.get(op, (-1,))[0] for op in ops]
            is_term = user.type.startswith("Add") and bool(loss.intersection(nodes[1:]))
            return nodes[0] in loss and (user.type in _ERRORS or is_term)

        found = []
        for node in sorted(results):
            for tensor in results[node]:
                users = [u for u in self._users(tensor) if self.hooks.made[u][0] != node]
                is_scored = node not in loss and any(map(begins_the_loss, users))
                found += [tensor] if is_scored or not users or not all(map(goes_on, users)) else []
        return found

    def _beside(self, nodes):
        # type: (list[int]) -> set[int]
        """With the operators on their lines, which are no calls and have no place in the trace."""
        lines = {self.hooks.lines.get(node) for node in nodes}
        return {node for node, line in self.hooks.lines.items() if line in lines}

    def _reconstruction(self):
        # type: () -> set[Any]
        """Without labels, a loss starts where the last layer's result is held against an input."""
        found = set()  # type: set[Any]
        every = max(self.positions.of(op)[2] for op in self.ops)
        for op in self.ops:
            sets = [self.positions.of(tensor.op) for tensor in op.inputs]
            meets_input = any(fed and not met for fed, _, met in sets)
            is_last = any(met == every for _, _, met in sets)
            is_start = op.type in ("Sub", "SquaredDifference") and meets_input and is_last
            if is_start or "logistic_loss" in op.name or any(t.op in found for t in op.inputs):
                found.add(op)
        return found

    def _users(self, tensor):
        # type: (Any) -> list[Any]
        """A summary or a size takes nothing on."""
        users = (user for user in tensor.consumers() if self._part(user) == "model")
        return [u for u in users if "Summary" not in u.type and u.type not in ("Shape", "Size")]

    def _leaves(self, tensor, node):
        # type: (Any, int) -> bool
        users = [self.hooks.made[user][0] for user in self._users(tensor)]
        is_last = not tensor.value_index and not any(u in self.parts for u in tensor.consumers())
        return (
            any(user != node for user in users)
            or is_last
            or (not users and tensor.op.type == "Exit")
        )

    def _is_a_result(self, tensor, may_be_scalar=False):
        # type: (Any, bool) -> bool
        op, is_sized = tensor.op, may_be_scalar or tensor.get_shape().ndims != 0
        is_open = op._control_flow_context is None or op.type == "Exit"
        return bool(tensor.dtype.is_floating and is_sized and is_open and op.type != "Switch")

    def _penalties(self):
        # type: () -> list[Any]
        """The regularisers, or else the terms of the weights alone that a loss adds."""
        collected = list(self.graph.get_collection("regularization_losses"))
        sums = (op for op in self.ops if op.type.startswith("Add") and self._part(op) == "model")
        terms = [t for op in sums if self.positions.of(op)[0] for t in op.inputs]
        scalars = [t for t in terms if t.get_shape().ndims == 0 and self.positions.of(t.op)[1]]
        return collected or [t for t in scalars if t.op.type not in ("Identity", "ReadVariableOp")]

    def _feeds(self, trial):
        # type: (Trial) -> dict[Any, Any]
        feeds = {}  # type: dict[Any, Any]
        for tensor, given in zip(self.inputs, trial["inputs"]):
            if given:
                feeds[tensor] = values.given(given[0], given[1], tensor.dtype.name, trial["scale"])
        for switch in self.switches:
            if switch.dtype.is_bool:
                feeds[switch] = trial["is_training"]
            elif switch.dtype.is_floating:
                feeds[switch] = self._setting(switch, trial["is_training"])
        return {tensor: value for tensor, value in feeds.items() if value is not None}

    def _gradients(self, outputs):
        # type: (list[Any]) -> dict[int, Any]
        """Made once: a graph that grew with each trial would make each slower than the last."""
        tf, key = self.tf, tuple(output.name for output in outputs)
        if key not in self._slopes:
            slopes = tf.gradients([values.weighted(tf, t) for t in outputs], self.variables)
            self._slopes[key] = {
                n: tf.convert_to_tensor(slope)
                for n, slope in enumerate(slopes)
                if slope is not None and self.facts(self.variables[n])[2]
            }
        return self._slopes[key]

    def run(self, trial):
        # type: (Trial) -> TrialResult
        feeds = self._feeds(trial)
        allowed = sum(1 << number for number, given in enumerate(trial["inputs"]) if given)
        outputs = self._outputs(allowed, trial["with_losses"], self._beside(trial["loss"]))
        chosen = trial["outputs"]
        with self.graph.as_default(), self._session() as session:
            for variable, value in self.made_up(trial):
                session.run(variable.initializer, {variable.initializer.inputs[1]: value})
            met = {
                number: data
                for number, (op, data) in self.positions.first.items()
                if self._is_a_result(data) and not self.positions.of(data.op)[0] & ~allowed
            }
            if chosen is None:
                found, arrived, penalties = session.run([outputs, met, self._penalties()], feeds)
                return {
                    "outputs": list(map(values.moments, found)),
                    "arrivals": self.arrivals(arrived),
                    "penalty": float(numpy.sum(penalties)),
                }
            wanted = [outputs[index] for index in chosen]
            trained = self._gradients(wanted)
            updates = self._updates() if trial["is_training"] else []
            found, gradients, _ = session.run([wanted, trained, updates], feeds)
            means = {
                n: v for n, v in enumerate(self.variables) if values.role_of(v.op.name) == "mean"
            }
            self.keep("state", trial, session.run(means) if updates else {})
        for number, value in enumerate(found):
            RESULTS.add("output {}".format(number), numpy.ravel(value))
        self.keep("gradient", trial, gradients)
        return {}


def _first_values(session, variable):
    # type: (Any, Any) -> list[Any] | None
    try:
        return values.draws(lambda _: session.run(variable.initializer.inputs[1]))
    except Exception:  # it comes from a placeholder, or from another variable
        return None
