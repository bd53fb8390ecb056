"""All that the engine asks of a rule."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any, ClassVar, Generic, TypeVar

from rewrite import repairs
from rewrite.evidence import answers
from rewrite.model.expectation import Expectation
from rewrite.model.fault import Decision, Intent, Rule, Violation
from rewrite.model.finding import Finding
from rewrite.model.flow import Flow
from rewrite.model.trace import Site
from rewrite.source.file import SourceFile
from rewrite.source.workspace import Workspace

V = TypeVar("V", bound=Violation)


class Checker(Generic[V]):
    """A rule defines `detect`, `decide`, `expect` and `strategies`. The rest has defaults."""

    rule: ClassVar[Rule]
    family: ClassVar[str] = ""  # of rules that two traces may each take one fault for
    is_last_resort: ClassVar[bool] = False  # it speaks only where no other rule does
    errors: ClassVar[tuple[str, ...]] = ()  # patterns of what the framework says
    may_be_silent: ClassVar[bool] = False  # the program may well run with the fault

    def detect(self, flow: Flow) -> Iterable[V]:
        return ()

    def decide(self, violation: V, workspace: Workspace) -> Decision | None:
        """None means that the suspect is no fault after all."""
        raise NotImplementedError

    def expect(self, violation: V, decision: Decision, workspace: Workspace) -> Expectation:
        raise NotImplementedError

    def strategies(self, context: repairs.RepairContext[V]) -> Sequence[repairs.Strategy[V]]:
        """The ways to carry out the intent, the most natural first. May raise Declined."""
        return ()

    def obstacle(self, violation: V, decision: Decision, workspace: Workspace) -> str | None:
        """What rules out every repair in this program, also one that is made for another."""
        return None

    def answered(self, violation: V, decision: Decision, workspace: Workspace) -> Decision | None:
        """After `# reusefix:` comments. None means that the program does what they ask for."""
        said = answers.said_at(self.answered_at(violation, workspace), workspace)
        return answers.settled_by(said, decision)

    def answered_at(self, violation: V, workspace: Workspace) -> Sequence[Site]:
        """Where such a comment settles the intent."""
        return [violation.site]

    def offered(self, violation: V, decision: Decision) -> Sequence[Intent]:
        """The intents whose repairs are shown where a choice is needed."""
        return decision.options

    def reconciled(self, violation: V, recorded: Decision, analysed: Decision) -> Decision:
        """One decision from a build's and the analysis's."""
        return recorded

    def adopts(self, violation: Violation, decision: Decision) -> bool:
        """Whether another rule's violation is this rule's, under that decision."""
        return False

    def message(self, violation: V) -> str:
        return violation.message

    def cause(self, violation: V) -> object:
        """Of a trace's violations with one cause, only the first is reported."""
        return violation

    def detect_saved(self, file: SourceFile) -> Iterable[Finding]:
        """In a saved model, which has no trace and no repair."""
        return ()


AnyChecker = Checker[Any]


def once_per_flow(search: Callable[[Flow], Iterable[V]]) -> Callable[[Flow], list[V]]:
    """For a search whose results several rules divide among them."""

    @wraps(search)
    def remembered(flow: Flow) -> list[V]:
        # Flows are pickled, and `search` can no longer be found under its name.
        return list(flow.once(remembered, lambda: list(search(flow))))

    return remembered
