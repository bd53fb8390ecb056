"""Builds two versions of a program, and says whether they are the same model."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import NamedTuple

from rewrite.engine.builds import Builds
from rewrite.engine.ladder import Ladder, Unconfined
from rewrite.engine.options import Options
from rewrite.engine.project import Project
from rewrite.model.build import Choices
from rewrite.model.comparison import Comparison, Difference, DifferenceKind, Likeness
from rewrite.model.errors import ReusefixError
from rewrite.model.location import Location
from rewrite.model.trace import MXNET, REFUSED
from rewrite.model.weights import NameMap
from rewrite.probe.protocol import OLD_ARGUMENTS
from rewrite.runner import stand_ins
from rewrite.runner.budget import Budget, OutOfBudget
from rewrite.runner.build import Build
from rewrite.runner.builder import OLD_DIVISION
from rewrite.runner.command import Command
from rewrite.runner.needs import KERAS_2
from rewrite.source import revisions
from rewrite.verify import differences, isomorphism, numerics, ports, variable_mapping
from rewrite.verify.eager import agreement
from rewrite.verify.isomorphism import Different
from rewrite.verify.variable_mapping import VariableMapping
from rewrite.verify.verifier import misses_data, stopped
from rewrite.verify.versions import Version


class Built(NamedTuple):
    """`top` is where a git revision was written out."""

    label: str
    top: str
    version: Version
    command: Command
    facts: stand_ins.Facts
    framework: tuple[str, ...]


def compare(
    old: str, new: str, old_options: Options, new_options: Options, strict_initializers: bool
) -> Comparison:
    budget = Budget(new_options.budget or max(300, 5 * new_options.timeout))
    with ExitStack() as cleanup:
        try:
            before = _built(old, old_options, budget, None, cleanup)
            after = _built(new, new_options, budget, before.version.build.choices, cleanup)
            found = compared(before, after, strict_initializers)
        except (OutOfBudget, Unconfined) as reason:
            return Comparison(Likeness.UNKNOWN, str(reason))
        notes = (
            f"{b.label}: {n}" for b in (before, after) for n in stand_ins.notes(b.version.build)
        )
        placed = (
            replace(d, old=_shown(d.old, before), new=_shown(d.new, after))
            for d in found.differences
        )
        has_real_names = before.facts.is_whole and after.facts.is_whole
        return replace(
            found,
            differences=tuple(placed),
            notes=(*found.notes, *notes),
            name_maps=found.name_maps if has_real_names else (),
        )


def _built(
    label: str, options: Options, budget: Budget, like: Choices | None, cleanup: ExitStack
) -> Built:
    path, top = cleanup.enter_context(revisions.folder_of(label))
    folder = path if os.path.isdir(path) else os.path.dirname(path)
    project = Project([path], options, top or folder)
    builds = cleanup.enter_context(closing(Builds(project, budget)))
    lines = [(text, folder) for text in options.run or ([] if path == folder else [path])]
    runs = builds.named(lines or project.runs)
    if len(runs) > 1:
        raise ReusefixError(f"{label}: one program is compared at a time; name it with --run")
    if not (command := runs[0] if runs else Ladder(builds, []).main(project.workspace)):
        raise ReusefixError(f"{label} has no script that builds a model; name one with --run")
    if like and (like.ordinals or like.skipped or like.broad):
        builds.retune(command, like)  # the same stand-ins
    for started in builds.with_children(project.workspace, [command]):
        _, build, facts, *_ = builds.baseline(project.workspace, command := started)
        if build.trace.accesses:
            break
    builder = builds.builder(command)
    has_keras_2 = builder.needs.environment or {KERAS_2, "tf_keras"} & set(builder.needs.features)
    mode = ("Keras 2" if has_keras_2 else "Keras 3") if build.execution else "graph"
    framework = (*builder.hello["versions"], mode)
    return Built(label, top, Version(build, project.workspace), command, facts, framework)


def _shown(place: Location | None, built: Built) -> Location | None:
    """As git names a file of a revision."""
    if not place or not built.top:
        return place
    return replace(place, path=f"{built.label}:{os.path.relpath(place.path, built.top)}")


def compared(before: Built, after: Built, strict_initializers: bool = False) -> Comparison:
    for built in (before, after):
        build = built.version.build
        if build.failure and not misses_data(build):
            return Comparison(Likeness.UNKNOWN, f"{built.label}: {stopped(built.command, build)}")
        if not any(access.is_parameter for access in build.trace.accesses):
            problem = stopped(built.command, build) or f"`{built.command}` makes no weights"
            return Comparison(Likeness.UNKNOWN, f"{built.label}: {problem}")
    old, new = before.version, after.version
    frameworks = {version.build.trace.accesses[0].framework for version in (old, new)}
    if len(frameworks) > 1:
        return Comparison(Likeness.UNKNOWN, "one is built with TensorFlow, and one with MXNet")
    is_alike = before.framework == after.framework
    found = (
        _by_structure(old, new)
        if is_alike or MXNET in frameworks
        else ports.compare(old, new, strict_initializers)
    )
    if stops := tuple(_stops(old, new)):
        reason = "what the framework refuses was given a variable of its own"
        return replace(
            found, verdict=Likeness.DIFFERENT, reason=reason, differences=stops + found.differences
        )
    if slips := tuple(_slips(old.build, new.build)):
        reason = "the new version builds only with help that the old one does not need"
        return replace(
            found, verdict=Likeness.DIFFERENT, reason=reason, differences=slips + found.differences
        )
    if found.verdict is Likeness.SAME and any(v.build.failure for v in (old, new)):
        failure = old.build.failure or new.build.failure
        reason = f"they agree as far as they were built, but a build stopped: {failure}"
        return replace(found, verdict=Likeness.UNKNOWN, reason=reason)
    return found


def _slips(old: Build, new: Build) -> Iterator[Difference]:
    """What a build makes good in old code must not hide a mistake in the rewrite."""
    calls = (call for call in new.adapted if call.startswith((OLD_ARGUMENTS, OLD_DIVISION)))
    for call in (call for call in calls if call not in old.adapted):
        message = f"the new program stops: its interpreter rejects {call} ({new.adapted[call]})"
        yield Difference(DifferenceKind.STOPS, message)
    known = {entry.what for entry in old.made_up.passed}
    for entry in new.made_up.passed:
        if entry.cause == "NameError" and entry.what and entry.what not in known:
            message = f"the new program stops: there is no {entry.what} ({entry.where})"
            yield Difference(DifferenceKind.STOPS, message)


def _stops(old: Version, new: Version) -> Iterator[Difference]:
    refused = [[a for a in v.build.trace.accesses if a.outcome in REFUSED] for v in (old, new)]
    if old.build.needed_help != new.build.needed_help or len(refused[0]) != len(refused[1]):
        is_new = (len(refused[1]), new.build.needed_help) > (len(refused[0]), old.build.needed_help)
        access, version = next(iter(refused[is_new]), None), new if is_new else old
        place = version.place(access.path) if access else None
        what = f"`{access.name}`" if access else "it"
        message = f"the {'new' if is_new else 'old'} program stops: the framework refuses {what}"
        yield Difference(
            DifferenceKind.STOPS, message, *((None, place) if is_new else (place, None))
        )


def _by_structure(old: Version, new: Version) -> Comparison:
    graphs = [[g for g in version.build.graphs if g.variables] for version in (old, new)]
    try:
        if len(graphs[0]) != len(graphs[1]):
            raise Different(f"there were {len(graphs[0])} graphs, and are {len(graphs[1])}")
        pairs = [isomorphism.correspondence(*two) for two in zip(*graphs, strict=True)]
    except Different as reason:
        mapping = differences.aligned(old, new)
        found = list(differences.of_weights(old, new, mapping))
        for two in zip(*graphs, strict=False):
            found += differences.of_operations((old, new), two, mapping)
        if all(difference.kind is DifferenceKind.RENAMED for difference in found):
            found.append(Difference(DifferenceKind.OPERATION, _in_other_words(reason)))
        reason_given = "their graphs differ"
        return Comparison(
            Likeness.DIFFERENT, reason_given, _ordered(found), (), _maps(old, new, mapping)
        )
    twins = [pair for graph in pairs for pair in graph if pair[1].node in new.creations]
    mapping = {now.node: (was.node,) for was, now in twins}
    found = list(differences.of_weights(old, new, mapping)) if not old.build.execution else []
    found = [d for d in found if d.kind not in (DifferenceKind.ADDED, DifferenceKind.DROPPED)]
    found += differences.exchanged(old, new, mapping) if not old.build.execution else []
    try:
        measured = _measured(old, new, pairs)
    except Different as reason:
        found.append(Difference(DifferenceKind.OPERATION, str(reason)))
        measured = ""
    is_same = all(difference.kind is DifferenceKind.RENAMED for difference in found)
    verdict = Likeness.SAME if is_same else Likeness.DIFFERENT
    told = "; ".join(filter(None, ["their graphs are the same", measured]))
    return Comparison(verdict, told, _ordered(found), (), _maps(old, new, mapping))


def _in_other_words(reason: Different) -> str:
    return str(reason).replace("the intent gives", "the old version has")


def _ordered(found: Sequence[Difference]) -> tuple[Difference, ...]:
    return tuple(sorted(dict.fromkeys(found), key=lambda d: list(DifferenceKind).index(d.kind)))


def _measured(old: Version, new: Version, pairs: list[isomorphism.Twins]) -> str:
    if old.build.execution:
        return agreement(old.build, new.build)
    labels = [f"{now.name} #{n}" for n, (_, now) in enumerate(pairs[-1])]
    was, now = (
        {pair[side].node: label for pair, label in zip(pairs[-1], labels, strict=True)}
        for side in (0, 1)
    )
    numbers = {max(n for n, g in enumerate(v.build.graphs) if g.variables) for v in (old, new)}
    if len(numbers) > 1:
        return numerics.UNCHECKED
    return numerics.compare((old.build, new.build), numbers.pop(), (was, now))


def _maps(old: Version, new: Version, mapping: VariableMapping) -> tuple[NameMap, ...]:
    """Eager programs save by object."""
    if old.build.execution:
        return ()
    was, now = (variable_mapping.saved_names(v.build.trace, v.build.graphs) for v in (old, new))
    fitting = {
        variable: tuple(
            s for s in sources if s in was and variable in now and was[s][1] == now[variable][1]
        )
        for variable, sources in mapping.items()
    }
    saved = variable_mapping.saved(fitting, {v: (name,) for v, (name, _) in was.items()}, now)
    unique = {entry.name: entry for entry in reversed(saved.values())}
    return (NameMap(new.build.trace.accesses[0].framework, tuple(unique.values())[::-1]),)
