"""Sessions and savers, each of which keeps to the graph that it was made in."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rewrite.analysis.classes import Base
from rewrite.analysis.interpreter import Interpreter, handles
from rewrite.analysis.overlays import tf_store
from rewrite.analysis.overlays.tf_store import HANDLERS, Graph
from rewrite.analysis.values import Args, Block, Native, Seq, Unknown, Value
from rewrite.model.kinds import NodeKind


class _Session(Value):
    is_a_session = True

    def __init__(self, m: Interpreter, args: Args) -> None:
        given = args.get("graph", 1)
        self.graph = given if isinstance(given, Graph) else None if given else tf_store.graph(m)
        self.block = tf_store.AsDefault(self.graph, self) if self.graph else Unknown()
        self.outer: Graph | None = None
        m.effects += 1
        m.event(NodeKind.SESSION)

    def get(self, m: Interpreter, name: str) -> Any:
        if name == "run":
            return Native(self._run)
        if name == "close" and self.outer and self.outer is not self.graph:
            return Native(lambda m, args: m.put(m.context, "graph", self.outer))
        if name in ("__enter__", "__exit__"):
            return self.block.get(m, name)
        if name == "as_default":
            return Native(lambda m, args: Block(lambda body: body(self)))
        return (self.graph or Unknown()) if name == "graph" else Unknown().get(m, name)

    def enter(self, m: Interpreter, body: Callable[[Any], None]) -> None:
        self.block.enter(m, body)

    def _run(self, m: Interpreter, args: Args) -> Unknown:
        given = args.get("fetches", 0)
        if start := self.graph and m.record.fresh_graphs.get(self.graph.id):
            fetches = given.items if type(given) is Seq else [given]
            tensors = m.flow(one for one in fetches if getattr(one, "is_tensor", False))
            if any(node < start for node in tensors):
                m.note_wrong_graph()
        return m.event(NodeKind.RUN, [given])


class _Saver(Value):
    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def get(self, m: Interpreter, name: str) -> Any:
        def use(m: Interpreter, args: Args) -> Unknown:
            session = args.get("sess", 0)
            if isinstance(session, _Session) and session.graph not in (None, self.graph):
                m.note_wrong_graph()
            return m.event(NodeKind.RESTORE) if name == "restore" else Unknown()

        return Native(use) if name in ("save", "restore") else Unknown()


class TestCase(Base):
    """The base of a `tf.test.TestCase`, whose sessions open no variable scope."""

    def get(self, m: Interpreter, name: str) -> Any:
        if name in ("test_session", "cached_session", "session"):
            return Native(lambda m, args: _Session(m, Args([None, args.get("graph", 0)])))
        return Unknown()


@handles(HANDLERS, "Session InteractiveSession")
def _session(m: Interpreter, api: str, args: Args) -> Value:
    session = _Session(m, args)
    if api == "InteractiveSession":  # its graph is the default one until it is closed
        session.outer = tf_store.graph(m)
        m.put(m.context, "graph", session.graph or Graph(m))
    return session


@handles(HANDLERS, "MonitoredTrainingSession MonitoredSession SingularMonitoredSession")
def _monitored_session(m: Interpreter, api: str, args: Args) -> Value:
    session = _Session(m, Args())
    m.event(NodeKind.INITIALIZE)
    return session


@handles(Interpreter.unknown_methods, "prepare_session prepare_or_wait_for_session managed_session")
def _prepared_session(m: Interpreter, args: Args) -> Unknown:
    m.event(NodeKind.SESSION)
    return m.event(NodeKind.INITIALIZE)


@handles(HANDLERS, "Saver")
def _saver(m: Interpreter, api: str, args: Args) -> Value:
    m.effects += 1
    return _Saver(tf_store.graph(m))
