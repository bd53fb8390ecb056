"""The verifier turns down wrong repairs. `make mutation` does this for every fixture."""

import pytest

from rewrite.model.build import Graph, Operation, Variable
from rewrite.verify.isomorphism import Different, correspondence
from tests import mutants
from tests.support import Fixture, each

SAMPLE = [
    "core-mx-hierarchical-lstm",
    "mx-frozen-stem-two-frames",
    "mx-mean-variance-silent",
    "tf-cross-validation-folds",
    "tf-forecaster-silently-tied-stack",
    "tf-gan-real-fake",
    "tf-gaussian-head-pasted-scope",
    "tf-signature-plain-variables",
    "tf-towers-adam-leak",
    "tf2-v1-upgraded-gru-stack",
]


@each([Fixture(name) for name in SAMPLE], one_in=2)
def test_right_repairs_are_verified_and_no_wrong_one_is(fixture, builders):
    results = list(mutants.trial(fixture, builders))
    assert {is_right for _, is_right, _ in results} == {True, False}
    assert [kind for kind, is_right, accepted in results if is_right != accepted] == []


@each(
    [
        Fixture(name)
        for name in (
            "tf-gan-real-fake",
            "tf-lane-segmenter-mirrored-pass",
            "mx-mean-variance-silent",
        )
    ]
)
def test_no_wrong_repair_is_verified_under_stand_ins(fixture, builders):
    results = list(mutants.trial(fixture, builders, mutants.without_data(fixture)))
    assert results and not any(accepted for _, _, accepted in results)


@pytest.mark.parametrize(
    ("fixture", "name"),
    [("tf2-vae-tracker-in-train-step", "loss"), ("tf2-factorizer-optimizer-in-step", "users")],
)
def test_an_eager_metric_or_variable_beside_the_fault_keeps_its_name(fixture, name, builders):
    subject = mutants.Subject(Fixture(fixture), builders)
    good = mutants.applied(subject.workspace, next(iter(subject.fixes(subject.diagnostic))).edits)
    assert subject.accepts(good, False)
    edits = next(mutants.renamed_bystanders(good, subject.last[1].trace, subject.diagnostic))
    assert not subject.accepts(mutants.applied(good, edits), False)
    assert f"`{name}` has lost its name" in subject.last[0].reason
    subject.baseline.close()


def chain(*weights):
    operations = [Operation(name, "Variable", "", (), "variable", 0, False) for name in "ab"]
    operations.append(Operation("x", "Placeholder", "", (), "model", 0, True))
    for weight in weights:
        inputs = ((len(operations) - 1, 0), ("ab".index(weight), 0))
        operations.append(Operation("product", "MatMul", "", inputs, "model", 0, True))
    return Graph(
        tuple(operations), tuple(Variable(n, (2, 2), True, i, i) for i, n in enumerate("ab"))
    )


def test_chains_that_hash_alike_from_their_inputs_are_told_apart():
    with pytest.raises(Different, match="wired to other variables"):
        correspondence(chain("a", "a", "b"), chain("a", "b", "b"))


def test_variables_correspond_by_their_place_and_not_their_name():
    pairs = correspondence(chain("a", "a", "b"), chain("b", "b", "a"))
    assert [(old.name, new.name) for old, new in pairs] == [("a", "b"), ("b", "a")]


def recurrence(activation):
    """As in a while loop, whose body reads its weight through an `Enter` that comes later."""
    rows = [
        ("Variable", ()),
        ("Const", ()),
        ("MatMul", ((1, 0), (3, 0))),
        ("Enter", ((0, 0),)),
        (activation, ((2, 0),)),
    ]
    operations = (Operation(kind, kind, "", inputs, "model", 0, True) for kind, inputs in rows)
    return Graph(tuple(operations), (Variable("w", (2, 2), True, 0, 0),))


def test_the_body_of_a_loop_over_constants_is_compared():
    assert len(correspondence(recurrence("Tanh"), recurrence("Tanh"))) == 1
    with pytest.raises(Different):
        correspondence(recurrence("Tanh"), recurrence("Relu"))
