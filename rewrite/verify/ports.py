"""Compares a model with its port: equal weights, equal inputs, and then outputs and gradients.

A pairing under which all of that agrees is right, however it was found. Models differ only if
no possible pairing is left untried.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from math import isclose, isfinite, prod, sqrt
from typing import TYPE_CHECKING, Any, NamedTuple

from rewrite.model.comparison import Comparison, Difference, Likeness
from rewrite.model.comparison import DifferenceKind as Kind
from rewrite.model.trace import TENSORFLOW
from rewrite.model.weights import NameMap, Saved, dimensions
from rewrite.model.wording import counted
from rewrite.verify import port_pairing
from rewrite.verify.numerics import first_to_differ
from rewrite.verify.port_pairing import Group, Pairing
from rewrite.verify.versions import Version

if TYPE_CHECKING:
    from rewrite.probe.protocol import Description, PortWeight, Trial


class _Range(NamedTuple):
    scale: float  # of the inputs
    offset: float  # the largest bias; 0 leaves biases as small as other weights


# Large values reach a clip, such as relu6's. Behind a norm or an embedding only a bias gives them.
_RANGES = (_Range(1.0, 0.0), _Range(8.0, 0.0), _Range(1.0, 8.0))
_OPEN_SIZE = 5
_TOLERANCE = {"output": 1e-4, "state": 1e-4, "gradient": 2e-3}


class _Unknown(Exception):
    pass


class _NoOutput(Exception):
    pass


class _Side(NamedTuple):
    version: Version
    description: Description

    @property
    def weights(self) -> list[PortWeight]:
        return self.description["weights"]


def _asked(version: Version, request: dict[str, Any]) -> Any:
    version.build.ask({"port": request})
    answer: Any = version.build.answer()
    if "skipped" in answer:
        raise _Unknown(f"the model could not be run on made-up input: {answer['skipped']}")
    return answer


def compare(old: Version, new: Version, strict_initializers: bool) -> Comparison:
    try:
        ports = _Ports(old, new, is_raw=False)
        if ports.unpaired and any(w["cell"] for side in ports.sides for w in side.weights):
            raw = _Ports(old, new, is_raw=True)  # a cell written by hand may keep the old layout
            ports = _Ports(old, new, is_raw=False) if raw.unpaired else raw
        return ports.compared(strict_initializers)
    except _Unknown as reason:
        return Comparison(Likeness.UNKNOWN, str(reason))


class _Ports:
    def __init__(self, old: Version, new: Version, is_raw: bool) -> None:
        self.old = _Side(old, _asked(old, {"offered": [], "is_raw": is_raw}))
        offered = self.old.description["inputs"]
        self.new = _Side(new, _asked(new, {"offered": offered, "is_raw": is_raw}))
        self.sides = (self.old, self.new)
        self.are_graphs = all(side.description["is_graph"] for side in self.sides)
        self.groups = port_pairing.weight_groups(self.old.weights, self.new.weights)
        self.unpaired = [group for group in self.groups if len(group[0]) != len(group[1])]
        self.counts = (0, 0)
        self._telling: tuple[bool, _Range] | None = None

    def difference(self, kind: Kind, message: str, was: int = -1, now: int = -1) -> Difference:
        old, new = (
            side.version.place_of_variable(side.weights[number]["node"]) if number >= 0 else None
            for side, number in zip(self.sides, (was, now), strict=True)
        )
        return Difference(kind, message, old, new)

    def compared(self, strict_initializers: bool) -> Comparison:
        if self.unpaired:
            return self._without_a_pairing()
        inputs = port_pairing.input_pairings(self.old.description, self.new.description)
        if not inputs or not self.new.description["inputs"]:
            was, now = ([shape for shape, _ in side.description["inputs"]] for side in self.sides)
            raise _Unknown(f"the inputs cannot be paired: {was} and {now}")
        first: tuple[Pairing, Difference] | None = None
        for pairing in port_pairing.pairings(self.groups, inputs):
            with suppress(_NoOutput):  # labels were taken for an input
                if not (parting := next(self._partings(pairing), None)):
                    return self._verdict(pairing, [], strict_initializers)
                first = first or (pairing, parting)
        if not first:
            raise _Unknown("no output of the old model follows from the new one's inputs")
        if port_pairing.count(self.groups, inputs) > port_pairing.MOST_TRIED:
            raise _Unknown("too many weights are alike to be paired for certain")
        return self._verdict(first[0], [first[1]], strict_initializers)

    def _without_a_pairing(self) -> Comparison:
        sizes = {sum(prod(weight["shape"]) for weight in side.weights) for side in self.sides}
        if len(sizes) == 1:
            raise _Unknown("the weights are as many, but are shaped so that they cannot be paired")
        found = [difference for group in self.unpaired for difference in self._spare(group)]
        return Comparison(Likeness.DIFFERENT, "they have other weights", tuple(found))

    def _spare(self, group: Group) -> Iterator[Difference]:
        was, now = group
        accesses = self.old.version.build.trace.accesses
        for number in now[len(was) :]:
            weight = self.new.weights[number]
            shared = (
                n
                for n in was
                if sum(a.variable == self.old.weights[n]["node"] for a in accesses) > 1
            )
            told = f"`{weight['name']}` {dimensions(tuple(weight['shape']))}"
            if (twin := next(shared, -1)) >= 0:
                message = f"`{self.old.weights[twin]['name']}` was shared, and {told} is a copy"
                yield self.difference(Kind.UNTIED, message, twin, number)
            elif weight["shape"][:1] == [2] and any(w["cell"] == "Gru" for w in self.old.weights):
                message = f"{told}: the GRU resets after its product; pass `reset_after=False`"
                yield self.difference(Kind.OPERATION, message, -1, number)
            else:
                yield self.difference(Kind.ADDED, f"{told} is new", -1, number)
        for number in was[len(now) :]:
            weight = self.old.weights[number]
            end = "is gone, or is tied to one like it" if now else "is gone"
            message = f"`{weight['name']}` {dimensions(tuple(weight['shape']))} {end}"
            yield self.difference(Kind.DROPPED, message, number)

    def _trials(self, pairing: Pairing, is_training: bool, reach: _Range) -> list[Trial]:
        roles = {a: self.new.weights[b]["role"] for b, a in pairing.weights.items()}
        weights = [
            (f"weight #{n}", weight["shape"], weight["role"] or roles[n])
            for n, weight in enumerate(self.old.weights)
        ]
        inputs = {}
        for now, was in pairing.inputs.items():
            (one, dtype), (other, _) = (
                self.old.description["inputs"][was],
                self.new.description["inputs"][now],
            )
            sizes = [
                a or b or _OPEN_SIZE + axis
                for axis, (a, b) in enumerate(zip(one, other, strict=True))
            ]
            inputs[was] = (f"input {was}", sizes, dtype)
        fed = [
            [inputs.get(n) for n in range(len(self.old.description["inputs"]))],
            [
                inputs.get(pairing.inputs.get(n, -1))
                for n in range(len(self.new.description["inputs"]))
            ],
        ]
        seeds = [weights, [weights[pairing.weights[n]] for n in range(len(weights))]]
        return [
            {
                "weights": own,
                "inputs": given,
                "is_training": is_training,
                "scale": reach.scale,
                "offset": reach.offset,
                "with_losses": self.are_graphs,
                "loss": [] if self.are_graphs else side.version.loss_nodes,
                "draws_each_step": self.old.description["draws_each_step"],
                "outputs": None,
            }
            for side, own, given in zip(self.sides, seeds, fed, strict=True)
        ]

    def _partings(self, pairing: Pairing) -> Iterator[Difference]:
        modes = [m for m in self.old.description["modes"] if m in self.new.description["modes"]]
        if not modes:
            yield Difference(Kind.OPERATION, "only one of the two is built for training")
        self.counts = (0, 0)
        # What told the last pairing apart most likely does so for this one.
        for trial in sorted(product(modes, _RANGES), key=lambda trial: trial != self._telling):
            is_training, reach = trial
            try:
                for parting in self._tried(pairing, self._trials(pairing, is_training, reach)):
                    self._telling = trial
                    yield parting
            except _Unknown:
                if reach == _RANGES[0]:
                    raise

    def _tried(self, pairing: Pairing, trials: list[Trial]) -> Iterator[Difference]:
        versions, when = [s.version for s in self.sides], " in training" * trials[0]["is_training"]
        was, now = (_asked(v, dict(trial)) for v, trial in zip(versions, trials, strict=True))
        if not was["outputs"]:
            raise _NoOutput
        if not all(isfinite(moments[0]) for moments in was["outputs"]):
            raise _Unknown("made-up inputs give the old model no finite output")
        chosen = _matched(was["outputs"], now["outputs"], self.new.description["is_graph"])
        if not chosen:
            yield self._where_they_part(pairing, was, now, when)
            return
        results = [
            _asked(version, {**trial, "outputs": indices})["results"]
            for version, trial, indices in zip(
                versions, trials, zip(*chosen, strict=True), strict=True
            )
        ]
        builds = (versions[0].build, versions[1].build)
        for kind, tolerance in _TOLERANCE.items():
            label, count = first_to_differ(builds, results[0], results[1], kind, tolerance)
            number = int(label.rpartition("#")[2]) if label and kind != "output" else -1
            if label and kind == "output":
                yield self._where_they_part(pairing, was, now, when)
            elif label:
                what = (
                    "gets another gradient" if kind == "gradient" else "moves with another momentum"
                )
                yield self._at(pairing, number, Kind.OPERATION, f"`{{}}` {what}{when}")
            self.counts = (len(chosen), count if kind == "gradient" else self.counts[1])
        yield from self._unreached(pairing, results)
        if not isclose(was["penalty"], now["penalty"], rel_tol=1e-3):
            message = (
                f"the penalties on equal weights are {was['penalty']:.4g} and {now['penalty']:.4g}"
            )
            yield Difference(Kind.REGULARIZER, message)

    def _unreached(self, pairing: Pairing, results: list[dict[str, Any]]) -> Iterator[Difference]:
        for now, was in pairing.weights.items():
            reached = [f"gradient weight #{was}" in side for side in results]
            if self.old.weights[was]["trainable"] and self.new.weights[now]["trainable"]:
                if not any(reached):
                    name = self.old.weights[was]["name"]
                    raise _Unknown(f"`{name}` reaches no output that both models have")
                if not all(reached):
                    yield self._at(pairing, was, Kind.TRAINING, "`{}` gets a gradient in only one")

    def _at(self, pairing: Pairing, was: int, kind: Kind, template: str) -> Difference:
        now = next(b for b, a in pairing.weights.items() if a == was)
        return self.difference(
            kind, template.replace("{}", self.old.weights[was]["name"]), was, now
        )

    def _where_they_part(self, pairing: Pairing, was: Any, now: Any, when: str) -> Difference:
        """After the last weights that lie above the first kernel to be given other data."""
        old = self.old.weights
        arrivals = ((a, was["arrivals"][a], now["arrivals"][b]) for b, a in pairing.weights.items())
        parted = [
            a
            for a, one, other in arrivals
            if one and other and len(old[a]["shape"]) > 1 and not _are_close(one, other)
        ]
        first = min(parted, key=lambda number: len(old[number]["above"]), default=None)
        above = range(len(old)) if first is None else old[first]["above"]
        layers = [n for n in above if len(old[n]["shape"]) > 1 or old[n]["role"] == "gamma"]
        if not layers and first is not None:
            return self._at(pairing, first, Kind.OPERATION, f"they part before `{{}}`{when}")
        last = max(layers or above, key=lambda number: (len(old[number]["above"]), -number))
        return self._at(
            pairing, last, Kind.OPERATION, f"they part in the layer of `{{}}`, or after it{when}"
        )

    def _verdict(self, pairing: Pairing, found: list[Difference], is_strict: bool) -> Comparison:
        old, new = self.old.weights, self.new.weights
        notes = [f"{'' if self.are_graphs else 'losses and '}optimizers were not compared"]
        restarted: list[str] = []
        for now, was in sorted(pairing.weights.items()):
            if old[was]["trainable"] != new[now]["trainable"]:
                state = "now" if new[now]["trainable"] else "no longer"
                found.append(self._at(pairing, was, Kind.TRAINING, f"`{{}}` is {state} trained"))
            if _starts_otherwise(old[was], new[now]):
                if _has_another_default(old[was], new[now]) and not is_strict:
                    restarted.append(new[now]["name"])
                else:
                    what = "forget bias" if _holds_the_forget_bias(old[was]) else "initializer"
                    found.append(
                        self._at(pairing, was, Kind.INITIALIZER, f"`{{}}` has another {what}")
                    )
        notes += (f"`{name}` starts from other values" for name in restarted)
        if self.old.description["draws"] != self.new.description["draws"]:
            state = "is new" if self.new.description["draws"] else "is gone"
            found.append(Difference(Kind.OPERATION, f"dropout, or other noise, {state}"))
        elif self.old.description["draws"] and True not in self.old.description["modes"]:
            notes.append("the old program never fed its rate of dropout, so that was not compared")
        if found:
            return Comparison(
                Likeness.DIFFERENT, "they were given equal weights", tuple(found), tuple(notes)
            )
        outputs, gradients = self.counts
        agreeing = f"{counted(outputs, 'output')} and {counted(gradients, 'gradient')}"
        reason = f"under equal weights, {agreeing} agree"
        if restarted:
            reason += "; trained anew it starts otherwise, which --strict-initializers counts"
        return Comparison(Likeness.SAME, reason, (), tuple(notes), self._name_maps(pairing))

    def _name_maps(self, pairing: Pairing) -> tuple[NameMap, ...]:
        """Only a graph's variables are saved by name."""
        if not self.are_graphs:
            return ()
        names = {
            self.new.weights[b]["node"]: self.old.weights[a]["node"]
            for b, a in pairing.weights.items()
        }
        old, new = (side.version.creations for side in self.sides)
        saved = (Saved(new[b].name, new[b].shape, (old[a].name,)) for b, a in sorted(names.items()))
        return (
            ()
            if any(w["cell"] == "Gru" for w in self.old.weights)
            else (NameMap(TENSORFLOW, tuple(saved)),)
        )


def _are_close(one: list[float], other: list[float]) -> bool:
    room = 1e-3 * (abs(one[0]) + one[1]) + 1e-7
    return one[2] == other[2] and abs(one[0] - other[0]) + abs(one[1] - other[1]) <= room


def _matched(
    was: list[list[float]], now: list[list[float]], is_graph: bool
) -> list[tuple[int, int]]:
    """Every output of the new model needs its like. Of a graph's, the old one's need theirs too."""
    found = [
        next(((a, b) for a, one in enumerate(was) if _are_close(one, other)), None)
        for b, other in enumerate(now)
    ]
    is_whole = all(found) and (not is_graph or len(was) == len(now))
    return list(filter(None, found)) if is_whole else []


def _starts_otherwise(was: PortWeight, now: PortWeight) -> bool:
    """Beyond what two draws from one distribution would differ by."""
    if not was["start"] or not now["start"]:
        return False
    mean, spread, size, kurtosis = was["start"]
    other_mean, other_spread, other_size, other_kurtosis = now["start"]
    is_drawn = len(was["shape"]) > 1 or not was["cell"]
    error = sqrt(1 / size + 1 / other_size)
    room = 5 * max(spread, other_spread) * error * is_drawn + 1e-6
    is_shaped_otherwise = abs(kurtosis - other_kurtosis) > 5 * sqrt(24) * error  # as of a normal
    return is_shaped_otherwise or max(abs(mean - other_mean), abs(spread - other_spread)) > room


def _has_another_default(was: PortWeight, now: PortWeight) -> bool:
    """Keras starts embeddings, recurrent kernels and a GRU's gates in a way of its own."""
    return "embeddings" in now["name"] or (bool(was["cell"]) and not _holds_the_forget_bias(was))


def _holds_the_forget_bias(weight: PortWeight) -> bool:
    return weight["cell"] == "Lstm" and len(weight["shape"]) == 1
