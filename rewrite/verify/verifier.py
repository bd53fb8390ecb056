"""One verification: the reference build, the repaired build, and every comparison of the two."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from rewrite.frameworks.data_apis import REUSE_ERRORS
from rewrite.model.build import FailureKind, Intervention, Variable
from rewrite.model.expectation import Expectation, SplitRecursion
from rewrite.model.finding import Status, Verdict
from rewrite.model.trace import MXNET, Origin, Outcome, Trace, VariableAccess
from rewrite.probe.protocol import OLD_ARGUMENTS
from rewrite.runner import stand_ins
from rewrite.runner.build import Build, discard
from rewrite.runner.builder import Builder
from rewrite.runner.command import Command
from rewrite.source.workspace import Workspace
from rewrite.verify import copies, eager, isomorphism, names, numerics, rebuilt, recursive
from rewrite.verify.counting import count
from rewrite.verify.intervention import intervene
from rewrite.verify.isomorphism import Different
from rewrite.verify.variable_mapping import VariableMapping, by_order, through_reference

_STRUCTURE_ONLY = "; only the structure of the graph was compared"
_NEXT_STEPS = {
    FailureKind.LIMIT: "raise --timeout, or pass a --run that only builds the graph",
    FailureKind.DENIED: "a build may not write there; point the program at a path in the project",
    FailureKind.IMPORT: "install it in that interpreter, or choose another with --python",
    FailureKind.DATA: "supply the data, or pass a --run that builds the graph without it",
    FailureKind.MADE_UP: "a made-up value does not fit; supply the data, or pass a --run",
    FailureKind.ERROR: "mend that first, or pass a --run that only builds the graph",
}


class Obstacle(Enum):
    """Why the builds allow no verdict. Another strategy may get past only the first."""

    NO_REFERENCE = auto()
    STOPPED = auto()
    NEEDS_THE_AUTHOR = auto()


class _Undecided(Exception):
    def __init__(self, obstacle: Obstacle, reason: str) -> None:
        super().__init__(reason)
        self.obstacle = obstacle


class Judgement(NamedTuple):
    verdict: Verdict
    after: Build
    mapping: VariableMapping
    obstacle: Obstacle | None = None


@dataclass(frozen=True)
class Verification:
    """`baseline` is the build of `before` in which the faults were found.

    The rules say of a repaired program's trace whether it `is_mended`, and if it `has_faults`.
    """

    builder: Builder
    command: Command
    before: Workspace
    baseline: Build
    expectations: Sequence[Expectation]
    is_mended: Callable[[Trace, Workspace], bool]
    has_faults: Callable[[Trace, Workspace], bool]


def stopped(command: Command, build: Build) -> str:
    """Why a build did not reach its end, and what to do about it."""
    failure = build.failure
    return f"`{command}` stopped: {failure}; {_NEXT_STEPS[failure.kind]}" if failure else ""


def misses_data(build: Build) -> bool:
    return bool(build.failure and build.failure.kind in (FailureKind.DATA, FailureKind.MADE_UP))


def stands_alone(build: Build) -> bool:
    """Whether a program builds unaided, to its end or until it misses its data."""
    return not build.needed_help and (build.failure is None or misses_data(build))


def stops_as_before(command: Command, before: Build, after: Build) -> bool:
    """Whether a driver of ours ends in an error that has nothing to do with the repair.

    Its arguments are guesses, so the function may never be called like that.
    """
    old, new = before.failure, after.failure
    if not (command.made_up and old and new) or before.needed_help or after.needed_help:
        return False
    is_same = (old.kind, old.type, old.message, old.file) == (
        new.kind,
        new.type,
        new.message,
        new.file,
    )
    return is_same and new.kind is FailureKind.ERROR and not re.search(REUSE_ERRORS, new.message)


def verify(verification: Verification, repaired: Workspace) -> Judgement:
    """Other faults may remain: both builds get past them alike. See `stands_alone`."""
    builder, command, choices = (
        verification.builder,
        verification.command,
        verification.baseline.choices,
    )
    early = _begin_reference(verification)
    after = builder.build(repaired, command, choices=choices)
    counts = (count(verification.baseline.trace), count(after.trace))
    try:
        with ExitStack() as cleanup:
            if early:
                cleanup.callback(early.add_done_callback, discard)
            notes, sources = _compare(verification, repaired, after, early, cleanup)
    except Different as difference:
        known = (None, None) if after.failure else counts  # a build that stopped has made only some
        return Judgement(Verdict(Status.REFUTED, str(difference), *known), after, {})
    except _Undecided as reason:
        return Judgement(Verdict(Status.UNVERIFIED, str(reason)), after, {}, reason.obstacle)
    is_measured = any(note.startswith("under equal weights") for note in notes)
    if misses_data(after):
        notes.append(f"compared up to where the program misses its data: {after.failure}")
    elif stops_as_before(command, verification.baseline, after):
        notes.append(f"compared up to where it stops with or without the repair: {after.failure}")
    return Judgement(
        Verdict(
            Status.VERIFIED,
            f"built with `{verification.command}`{'' if is_measured else _STRUCTURE_ONLY}",
            *counts,
            (*notes, *stand_ins.notes(after)),
        ),
        after,
        sources,
    )


def _begin_reference(verification: Verification) -> Future[Build] | None:
    """On another core, unless the reference needs the names that the repaired build will give."""
    if any(expected.separate or expected.restructured for expected in verification.expectations):
        return None
    baseline, before = verification.baseline, verification.before
    intervention = intervene(verification.expectations, baseline.trace)
    return verification.builder.begin(before, verification.command, intervention, baseline.choices)


def _compare(
    verification: Verification,
    repaired: Workspace,
    after: Build,
    early: Future[Build] | None,
    cleanup: ExitStack,
) -> tuple[list[str], VariableMapping]:
    baseline, expectations = verification.baseline, verification.expectations
    if after.failure and after.failure.kind in (FailureKind.LIMIT, FailureKind.DENIED):
        raise _Undecided(Obstacle.STOPPED, stopped(verification.command, after))
    _passes_over_no_more(verification, after)
    goes_further = baseline.failure and len(after.trace.accesses) > len(baseline.trace.accesses)
    if not goes_further and not verification.is_mended(after.trace, repaired):
        raise Different("the fault is still there")
    for expected in expectations:
        if expected.restructured:
            return _compare_restructured(expected, baseline, after)
    problem = copies.wrongly_collected(expectations, after.trace, verification.before)
    if problem := problem or copies.idle_update(expectations, after.trace, after.graphs):
        raise Different(problem)
    intervention = intervene(expectations, after.trace)
    reference = (
        early.result()
        if early
        else verification.builder.build(
            verification.before, verification.command, intervention, after.choices
        )
    )
    cleanup.callback(reference.close)
    _same_ending(reference, after)
    _require_no_new_failure(reference, after)
    for call in after.adapted:  # adapting old code must not make good a call that the repair spoils
        if call.startswith(OLD_ARGUMENTS) and call not in reference.adapted:
            raise Different(f"the repair brings in {call} ({after.adapted[call]})")
    if len(reference.graphs) != len(after.graphs):
        raise Different(f"it builds {len(after.graphs)} graphs, not {len(reference.graphs)}")
    pairs = [
        isomorphism.correspondence(*two) for two in zip(reference.graphs, after.graphs, strict=True)
    ]
    creations = {r.variable: r for r in reversed(reference.trace.accesses)}
    asked = {r.variable: r.name for r in reversed(after.trace.accesses)}
    renamings = [
        (creations[old.node], asked[new.node])
        for g in pairs
        for old, new in g
        if old.node in creations
        and new.node in asked
        and not _is_named_by_counting(creations[old.node], after)
    ]
    allowed = {access.key for expected in expectations for access in expected.may_rename}
    problem = names.objection(renamings, allowed, baseline.trace, after.trace, verification.before)
    twins = {old.node: new.node for graph in pairs for old, new in graph}
    problem = problem or names.newly_doubled(expectations, reference.trace, after.trace, twins)
    problem = problem or names.lost_object(reference.trace, after.trace, allowed)
    if after.execution:
        problem = problem or names.lost_eager_variable(reference.trace, after.trace, allowed)
    if problem:
        raise Different(problem)
    _copies_agree(baseline, intervention)
    if after.execution:
        measured = _run_eagerly(verification, repaired, reference, after)
    else:
        measured = _measure(verification, intervention, reference, after, pairs)
    return measured, through_reference(expectations, baseline.trace, reference.trace, twins)


def _compare_restructured(
    expected: Expectation, baseline: Build, after: Build
) -> tuple[list[str], VariableMapping]:
    wanted, flow = expected.restructured, expected.violation.flow
    if isinstance(wanted, SplitRecursion):
        _same_ending(baseline, after)
        return [recursive.compare(wanted, flow, after.trace)], recursive.mapping(
            baseline.trace, after.trace
        )
    assert wanted
    if after.failure and not misses_data(after) and not after.needed_help:
        raise Different(f"the repaired program fails: {after.failure}")
    return [rebuilt.compare(wanted, flow, baseline, after)], by_order(baseline.trace, after.trace)


def _is_named_by_counting(access: VariableAccess, after: Build) -> bool:
    """Under eager execution only a given name counts, not the path of layers before it."""
    return bool(after.execution) and (access.numbered or access.origin is not Origin.OBJECT)


def _run_eagerly(
    verification: Verification, repaired: Workspace, reference: Build, after: Build
) -> list[str]:
    if not reference.execution or not after.execution:
        raise Different("the original does not run eagerly")
    agreement = eager.agreement(reference, after)
    idle = [r for r in reference.trace.accesses if r.time in reference.execution.untrained]
    if lost := eager.untrained(verification.expectations, idle):
        raise _Undecided(
            Obstacle.NEEDS_THE_AUTHOR,
            f"nothing would train `{lost.name}`; add it to the optimizer's variables, "
            "unless it is a target network's",
        )
    if not stands_alone(after) or verification.has_faults(after.trace, repaired):
        return [agreement]  # it is traced for real once the other faults are mended
    with closing(
        verification.builder.build(
            repaired, verification.command, Intervention(unaided=True), after.choices
        )
    ) as real:
        if real.failure and real.failure != after.failure:
            if real.failure.kind != FailureKind.ERROR:
                raise _Undecided(Obstacle.STOPPED, stopped(verification.command, real))
            raise Different(f"the repaired program fails when it is traced: {real.failure}")
    known = {passed.key for passed in after.made_up.passed}
    if failed := next((one for one in real.made_up.passed if one.key not in known), None):
        return [agreement, f"with every tf.function traced, {failed.where} fails ({failed.cause})"]
    return [agreement, "it also runs with every tf.function traced"]


def _passes_over_no_more(verification: Verification, after: Build) -> None:
    """Stand-ins must not hide a failure that the repair causes."""
    baseline, failure = verification.baseline, after.failure
    if not baseline.failure:
        _require_no_new_failure(baseline, after)
    if failure and failure.kind is FailureKind.MADE_UP:
        is_earlier = len(after.trace.accesses) < len(baseline.trace.accesses)
        if not baseline.failure or (is_earlier and baseline.failure.message != failure.message):
            raise _Undecided(Obstacle.NO_REFERENCE, stopped(verification.command, after))


def _require_no_new_failure(original: Build, after: Build) -> None:
    known = {(entry.key, entry.cause) for entry in original.made_up.passed}
    for entry in after.made_up.passed:
        if entry.where and entry.cause != "slow" and (entry.key, entry.cause) not in known:
            raise Different(f"the repaired program fails at {entry.where} ({entry.cause})")


def _same_ending(reference: Build, after: Build) -> None:
    missing = [
        [r.name for r in b.trace.accesses if r.outcome is Outcome.MISSING]
        for b in (reference, after)
    ]
    if len(missing[1]) > len(missing[0]):
        raise Different(
            f"the repaired program asks to reuse `{missing[1][0]}`, which does not exist"
        )
    expected, found = reference.failure, after.failure
    if found and (expected is None or expected.type != found.type):
        raise Different(f"the repaired program fails: {found}")
    if expected and not found:
        raise _Undecided(
            Obstacle.NO_REFERENCE, f"the original cannot be built as intended: {expected}"
        )


def _copies_agree(baseline: Build, intervention: Intervention) -> None:
    """One MXNet variable cannot have both copies' `lr_mult`, initialiser or context."""
    by_key = {r.key: r for r in baseline.trace.accesses if r.framework == MXNET}
    details = {
        v.node: g.operations[v.operation].detail for g in baseline.graphs for v in g.variables
    }
    for later, earlier in ((by_key.get(b), by_key.get(a)) for b, a in intervention.share.items()):
        if (
            later
            and earlier
            and details.get(later.variable) not in ("{}", details.get(earlier.variable))
        ):
            raise _Undecided(
                Obstacle.NEEDS_THE_AUTHOR,
                f"the copies of `{later.name}` have different attributes; make them agree",
            )


def _measure(
    verification: Verification,
    intervention: Intervention,
    reference: Build,
    after: Build,
    pairs: list[list[tuple[Variable, Variable]]],
) -> list[str]:
    """In the graph that holds the fault. The copies come from the baseline, if it has any."""
    if not verification.expectations or not pairs:
        return []
    violation = verification.expectations[0].violation
    number = len(pairs) - 1
    if violation.framework != MXNET and violation.accesses:
        number = min(violation.accesses[0].graph, number)
    new_labels = {new.node: f"{new.name} #{n}" for n, (_, new) in enumerate(pairs[number])}
    old_labels = {old.node: new_labels[new.node] for old, new in pairs[number]}
    sharing = not any(e.separate or e.remade or not e.share for e in verification.expectations)
    if sharing and intervention.share and len(verification.baseline.graphs) > number:
        by_key = {r.key: old_labels.get(r.variable) for r in reference.trace.accesses}
        old_labels = {
            r.variable: label
            for r in verification.baseline.trace.accesses
            if (label := by_key.get(r.key))
        }
        reference = verification.baseline
    labels = (old_labels, new_labels)
    return [numerics.compare((reference, after), number, labels, verification.baseline)]
