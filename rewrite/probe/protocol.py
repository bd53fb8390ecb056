"""The messages between the runner and the probe. Each is one line of JSON.

The runner sends `Settings`, and the server answers `Hello`. Each build is then sent a `Job`,
answers with a `Report`, and stays to answer each `Measure` with a `Measurement`.
"""

MYPY = False
if MYPY:
    from typing import Any, Literal, NotRequired, TypedDict

    Settings = TypedDict(
        "Settings",
        {
            "frameworks": "list[str]",
            "features": "list[str]",
            "confinement": str,
            "fork": bool,
            "root": str,
        },
    )
    Hello = TypedDict(
        "Hello", {"confinement": str, "versions": "list[str]", "error": str}, total=False
    )

    Program = TypedDict(
        "Program",
        {
            "kind": "Literal['script', 'module', 'function']",
            "target": str,
            "cwd": str,
            "arguments": "list[str]",
            "import_paths": "list[str]",
        },
    )
    Once = TypedDict("Once", {"file": str, "numbers": "list[int]", "each": bool, "restart": bool})
    Intervention = TypedDict(
        "Intervention",
        {
            "share": "dict[str, str]",
            "create": "dict[str, str]",
            "clone": "list[str]",
            "once": "list[Once]",
            "unaided": bool,
        },
    )
    Job = TypedDict(
        "Job",
        {
            "root": str,
            "scratch": str,
            "run": Program,
            "texts": "dict[str, str]",  # source to run in place of these files
            "stand_ins": "list[str]",
            "intervention": Intervention,
            "seconds": float,
            "memory": int,
            "network": bool,
        },
    )

    # One function on the stack: its file, its call's number or the negative of its line, how
    # often that call had entered it, and each open loop's number and pass.
    Frame = tuple[str, int, int, tuple[tuple[int, int], ...]]
    # A node of no kind gets one from the framework's table, by its `api`. Paths are indices.
    Node = TypedDict(
        "Node", {"kind": str, "path": int, "inputs": "list[int]", "label": str, "api": str}
    )
    # Rows, since a graph has a great many: the fields of `Operation` and `Variable` in the model.
    Row = list[Any]
    Execution = TypedDict(
        "Execution", {"results": "list[Any]", "untrained": "list[int]", "is_whole": bool}
    )
    Graph = TypedDict(
        "Graph",
        {
            "id": int,
            "operations": "list[Row]",
            "variables": "list[Row]",
            "seed": "int | None",
            "execution": NotRequired[Execution],
        },
    )
    FailureKind = Literal["data", "import", "limit", "denied", "error"]
    Failure = TypedDict(
        "Failure", {"kind": FailureKind, "type": str, "message": str, "where": str, "module": str}
    )
    Report = TypedDict(
        "Report",
        {
            "paths": "list[tuple[Frame, ...]]",
            "arguments": "list[tuple[int, list[dict[str, Any]]]]",  # by path, for each frame
            "nodes": "list[Node]",
            "accesses": "list[dict[str, Any]]",  # keywords of `VariableAccess`
            "uses": "list[dict[str, Any]]",  # keywords of `CellUse`
            "graphs": "list[Graph]",
            "failure": "Failure | None",
        },
    )

    # A seed is a text that fixes made-up values, so that two graphs can be given the same.
    Measure = TypedDict(
        "Measure",
        {
            "graph": int,
            "seeds": "list[tuple[int, str]]",  # by operation
            "variables": "list[tuple[int, str, Any, bool]]",  # node, seed, shape, trainable
            "outputs": "list[tuple[int, str]]",  # by operation
            "heads": "list[tuple[int, str]]",  # the same, by node
            "exercise": bool,
        },
    )
    Digest = list[float] | None
    Measurement = TypedDict(
        "Measurement",
        {
            "outputs": "dict[str, Digest]",
            "gradients": "list[tuple[str, Digest]]",
            "exercised": "list[str]",
            "skipped": str,
        },
        total=False,
    )
