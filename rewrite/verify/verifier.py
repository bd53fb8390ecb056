"""One verification: the reference build, the repaired build, and every comparison of the two."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass

from rewrite.diagnosis import Diagnosis, diagnose, family, remaining_size
from rewrite.model.build import Intervention, Variable
from rewrite.model.fault import MODEL_BUILT_AGAIN, SHARED_FOLD_LAYER, Intent
from rewrite.model.finding import Status, Verdict
from rewrite.model.trace import MXNET, Origin, Outcome, Request
from rewrite.source.workspace import Workspace
from rewrite.verify import eager, isomorphism, names, numerics, rebuilt, recursive
from rewrite.verify.builder import Build, Builder
from rewrite.verify.command import Command
from rewrite.verify.counting import count
from rewrite.verify.intervention import intervene
from rewrite.verify.isomorphism import Different
from rewrite.verify.lineage import Lineage, by_order, through_reference

_NEXT_STEPS = {
    "limit": "raise --timeout, or pass a --run that only builds the graph",
    "denied": "a build may not write there; point the program at a path inside the project",
    "import": "install it in that interpreter, or choose another with --python",
    "data": "supply the data, or pass a --run that builds the graph without it",
    "error": "mend that first, or pass a --run that only builds the graph",
}


class _Undecided(Exception):
    """The builds allow no verdict; the message says why."""


@dataclass(frozen=True)
class Trial:
    """`survey` is the build of `before` in which the diagnoses were made."""

    builder: Builder
    command: Command
    before: Workspace
    survey: Build
    diagnoses: Sequence[Diagnosis]
    renames_first: Sequence[bool]


def stopped(command: Command, build: Build) -> str:
    """Why a build did not reach its end, and what to do about it."""
    failure = build.failure
    return f"`{command}` stopped: {failure}; {_NEXT_STEPS[failure.kind]}" if failure else ""


def stands_alone(build: Build) -> bool:
    """Whether a program builds unaided, to its end or until it misses its data."""
    return not build.needed_help and (build.failure is None or build.failure.kind == "data")


def verify(trial: Trial, repaired: Workspace) -> tuple[Verdict, Build, Lineage]:
    """Other faults may remain: both builds get past them alike. See `stands_alone`."""
    after = trial.builder.build(repaired, trial.command)
    counts = (count(trial.survey.trace), count(after.trace))
    try:
        with ExitStack() as cleanup:
            notes, sources = _compare(trial, repaired, after, cleanup)
    except Different as difference:
        return Verdict(Status.REFUTED, str(difference), *counts), after, {}
    except _Undecided as reason:
        return Verdict(Status.UNVERIFIED, str(reason)), after, {}
    if after.failure and after.failure.kind == "data":
        notes.append(f"compared up to where the program misses its data: {after.failure}")
    return (
        Verdict(Status.VERIFIED, f"built with `{trial.command}`", *counts, (*notes, *after.notes)),
        after,
        sources,
    )


def _compare(
    trial: Trial, repaired: Workspace, after: Build, cleanup: ExitStack
) -> tuple[list[str], Lineage]:
    survey, diagnoses = trial.survey, trial.diagnoses
    if after.failure and after.failure.kind in ("limit", "denied"):
        raise _Undecided(stopped(trial.command, after))
    for kind in {family(diagnosis) for diagnosis in diagnoses}:
        mended = sum(d.size for d in diagnoses if family(d) == kind)
        hidden = (
            len(after.trace.requests) > len(survey.trace.requests) and survey.failure is not None
        )
        left = remaining_size(after.trace, repaired, kind)
        if left > remaining_size(survey.trace, trial.before, kind) - mended and not hidden:
            raise Different("the fault is still there")
    if any(diagnosis.rule is MODEL_BUILT_AGAIN for diagnosis in diagnoses):
        if after.failure and after.failure.kind != "data" and not after.needed_help:
            raise Different(f"the repaired program fails: {after.failure}")
        return [rebuilt.compare(diagnoses[0], survey, after)], by_order(survey.trace, after.trace)
    for diagnosis in diagnoses:
        if diagnosis.rule is SHARED_FOLD_LAYER and diagnosis.flow.of_kind("declaration"):
            _same_ending(survey, after)
            return [recursive.compare(diagnosis, after.trace)], recursive.lineage(
                survey.trace, after.trace
            )
    intervention = intervene(diagnoses, after.trace, trial.before)
    reference = trial.builder.build(trial.before, trial.command, intervention)
    cleanup.callback(reference.close)
    _same_ending(reference, after)
    if len(reference.graphs) != len(after.graphs):
        raise Different(f"it builds {len(after.graphs)} graphs, not {len(reference.graphs)}")
    pairs = [
        isomorphism.correspondence(*two) for two in zip(reference.graphs, after.graphs, strict=True)
    ]
    creations = {r.variable: r for r in reversed(reference.trace.requests)}
    asked = {r.variable: r.name for r in reversed(after.trace.requests)}
    renamings = [
        (creations[old.node], asked[new.node])
        for g in pairs
        for old, new in g
        if old.node in creations
        and new.node in asked
        and not _is_named_by_counting(creations[old.node], after)
    ]
    allowed = {
        key
        for both in zip(diagnoses, trial.renames_first, strict=True)
        for key in names.may_rename(*both)
    }
    problem = names.objection(renamings, allowed, survey.trace, trial.before)
    problem = problem or names.lost_object(reference.trace, after.trace, allowed)
    if after.execution:
        problem = problem or names.lost_eager_variable(reference.trace, after.trace, allowed)
    if problem:
        raise Different(problem)
    _copies_agree(survey, intervention)
    if after.execution:
        measured = _run_eagerly(trial, repaired, reference, after)
    else:
        measured = _measure(trial, intervention, reference, after, pairs)
    twins = {old.node: new.node for graph in pairs for old, new in graph}
    return measured, through_reference(diagnoses, survey.trace, reference.trace, twins)


def _is_named_by_counting(request: Request, after: Build) -> bool:
    """Under eager execution only a given name counts, not the path of layers before it."""
    return bool(after.execution) and (request.numbered or request.origin is not Origin.OBJECT)


def _run_eagerly(trial: Trial, repaired: Workspace, reference: Build, after: Build) -> list[str]:
    if not reference.execution or not after.execution:
        raise Different("the original does not run eagerly")
    agreement = eager.agreement(reference.execution, after.execution)
    idle = [r for r in reference.trace.requests if r.time in reference.execution.untrained]
    if lost := eager.untrained(trial.diagnoses, idle):
        raise _Undecided(f"nothing would train `{lost.name}`; add it to the optimizer's variables")
    if not stands_alone(after) or diagnose(after.trace, repaired):
        return [agreement]  # it is traced for real once the other faults are mended
    with closing(trial.builder.build(repaired, trial.command, Intervention(unaided=True))) as real:
        if real.failure and real.failure != after.failure:
            if real.failure.kind != "error":
                raise _Undecided(stopped(trial.command, real))
            raise Different(f"the repaired program fails when it is traced: {real.failure}")
    return [agreement, "it also runs with every tf.function traced"]


def _same_ending(reference: Build, after: Build) -> None:
    missing = [
        [r.name for r in b.trace.requests if r.outcome is Outcome.MISSING]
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
        raise _Undecided(f"the original cannot be built as intended: {expected}")


def _copies_agree(survey: Build, intervention: Intervention) -> None:
    """One MXNet variable cannot have both copies' `lr_mult`, initialiser or context."""
    by_key = {r.key: r for r in survey.trace.requests if r.framework == MXNET}
    details = {v.node: g.operations[v.operation].detail for g in survey.graphs for v in g.variables}
    for later, earlier in ((by_key.get(b), by_key.get(a)) for b, a in intervention.share.items()):
        if (
            later
            and earlier
            and details.get(later.variable) not in ("{}", details.get(earlier.variable))
        ):
            raise _Undecided(
                f"the copies of `{later.name}` have different attributes; make them agree"
            )


def _measure(
    trial: Trial,
    intervention: Intervention,
    reference: Build,
    after: Build,
    pairs: list[list[tuple[Variable, Variable]]],
) -> list[str]:
    """In the graph that holds the fault. The copies come from the survey, where there are any."""
    if not trial.diagnoses or not pairs:
        return []
    fault = trial.diagnoses[0].fault
    number = len(pairs) - 1
    if fault.framework != MXNET and not fault.uses:
        number = min(fault.requests[0].graph, number)
    new_labels = {new.node: f"{new.name} #{n}" for n, (_, new) in enumerate(pairs[number])}
    old_labels = {old.node: new_labels[new.node] for old, new in pairs[number]}
    sharing = all(d.decision.intent is Intent.SHARE and d.fault.partings for d in trial.diagnoses)
    if sharing and intervention.share and len(trial.survey.graphs) > number:
        by_key = {r.key: old_labels.get(r.variable) for r in reference.trace.requests}
        old_labels = {
            r.variable: label for r in trial.survey.trace.requests if (label := by_key.get(r.key))
        }
        reference = trial.survey
    return [numerics.compare((reference, after), number, (old_labels, new_labels))]
