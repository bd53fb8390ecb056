"""The messages between the runner and the probe. Each is one line of JSON.

The runner sends `Settings`, and the server answers `Hello`. Each build is then sent a `Job`,
answers with a `Report`, and stays to answer each `Measure` with a `Measurement`, and each `Chunk`.
"""

LAYER_COPY = "_reusefix_copy"  # and a number, after a name that Keras would refuse
OLD_ARGUMENTS = "the old arguments of "  # begins an entry of a `Report`'s "adapted"

MYPY = False
if MYPY:
    from typing import Any, Literal, NotRequired, TypedDict

    # The rows of `frameworks/old_apis.py` and `frameworks/data_apis.py`.
    OldCall = TypedDict(
        "OldCall",
        {
            "keywords": "dict[str, str | None]",
            "sign": "tuple[int, str] | None",
            "order": "list[str]",
            "instead": "str | None",
        },
    )
    Tables = TypedDict(
        "Tables",
        {
            "packages": "list[str]",
            "rnns": "dict[str, list[str]]",  # the leading parameters: cells, then inputs
            "renamed": "dict[str, str]",
            "calls": "dict[str, OldCall]",
            "data_calls": "list[str]",
            "run_calls": "list[str]",
            "graph_methods": "list[str]",
            "reuse_errors": str,
            "roles": "list[tuple[str, str]]",
        },
    )
    Settings = TypedDict(
        "Settings",
        {
            "frameworks": "list[str]",
            "features": "list[str]",
            "confinement": str,
            "fork": bool,
            "door": int,  # the socket through which each build's own socket arrives
            "tables": Tables,
            "root": str,
        },
    )
    Hello = TypedDict(
        "Hello",
        {"confinement": str, "versions": "list[str]", "has_two_keras": bool, "error": str},
        total=False,
    )

    Program = TypedDict(
        "Program",
        {
            "kind": "Literal['script', 'module', 'function']",
            "target": str,
            "cwd": str,
            "arguments": "list[str]",
            "import_paths": "list[str]",
            "environment": "dict[str, str]",
        },
    )
    Once = TypedDict(
        "Once",
        {
            "file": str,
            "numbers": "list[int]",
            "each": bool,
            "restart": bool,
            "constant": bool,
            "builders": "list[int]",
        },
    )
    Intervention = TypedDict(
        "Intervention",
        {
            "share": "dict[str, str]",
            "create": "dict[str, str]",
            "clone": "dict[str, str | None]",
            "once": "list[Once]",
            "scopes": "dict[str, str]",
            "unaided": bool,
        },
    )
    # See `Choices` in the model.
    Choices = TypedDict(
        "Choices",
        {
            "variant": int,
            "shifted": bool,
            "uniform": bool,
            "broad": bool,
            "ordinals": "dict[str, int]",
            "fixed": "dict[str, int]",
            "ranks": "dict[str, int]",
            "declared": "dict[str, list[int]]",
            "skipped": "list[str]",
        },
    )
    Job = TypedDict(
        "Job",
        {
            "root": str,
            "scratch": str,
            "run": Program,
            "texts": "dict[str, str]",  # source to run in place of these files
            "yaml_files": "dict[str, str]",  # by its text, each one's value as a Python literal
            "python2": bool,  # the source is written for it
            "choices": Choices,
            "patience": float,  # see `Choices`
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
    Execution = TypedDict("Execution", {"untrained": "list[int]", "is_whole": bool})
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
    FailureKind = Literal["data", "made-up", "import", "limit", "denied", "error"]
    Failure = TypedDict(
        "Failure",
        {
            "kind": FailureKind,
            "type": str,
            "message": str,
            "file": str,
            "where": str,
        },
    )
    PassedOver = TypedDict(
        "PassedOver", {"key": str, "where": str, "what": str, "cause": str, "order": int}
    )
    MadeUp = TypedDict(
        "MadeUp",
        {
            "passed": "list[PassedOver]",
            "ordinals": "dict[str, int]",
            "sizes": "dict[str, int]",
            "declared": "dict[str, list[int]]",
            "arrays": "list[tuple[str, int]]",
            "alternatives": int,
            "has_missed": bool,
            "shapes_model": bool,
            "is_unrepeatable": bool,
        },
    )
    # A Python script that the program would have started: its words, or else a shell's line.
    Child = TypedDict("Child", {"words": "list[str]", "line": str, "cwd": str})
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
            "made_up": MadeUp,
            "adapted": "list[tuple[str, str]]",  # what the interpreter rejects, and where
            "unrestored": "list[str]",  # variables that a checkpoint of the user's lacks
            "files": "list[str]",
            "entered": "list[tuple[str, str]]",  # the file and name of each function that ran
            "children": "list[Child]",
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
    # A result is labelled `output ...` or `gradient ...`. Its peak is None if it is not finite.
    Summary = TypedDict(
        "Summary", {"shape": "list[int]", "peak": "float | None", "hashes": "list[str]"}
    )
    Chunk = TypedDict(
        "Chunk",
        {
            "label": str,
            "number": int,
            "noise": float,
            "tolerance": float,
            "values": NotRequired[str],
        },
    )
    Measurement = TypedDict(
        "Measurement",
        {
            "results": "dict[str, Summary]",
            "exercised": "list[str]",
            "can_partition": bool,
            "skipped": str,
            "failed_assertion": str,  # one of the graph's own
            "is_partial": bool,  # the results of the largest layers were made up
            "values": str,  # of a chunk, as float32 in base 64
            "agrees": bool,
        },
        total=False,
    )

    # For a port, `{"port": ...}` holds a `Trial`, or else `offered` inputs and `is_raw`, which ask
    # for a `Description`. Moments are a mean, a deviation and a size.
    PortInput = tuple[list[int | None], str]  # shape and type
    PortWeight = TypedDict(
        "PortWeight",
        {
            "name": str,
            "node": int,
            "shape": "list[int]",  # in the layout that Keras has
            "role": str,
            "trainable": bool,
            "above": "list[int]",  # the weights that its input has been through
            "cell": str,
            "start": "list[float] | None",  # the moments of its initialiser's values
        },
    )
    Description = TypedDict(
        "Description",
        {
            "inputs": "list[PortInput]",
            "weights": "list[PortWeight]",
            "modes": "list[bool]",  # the values that `is_training` can have
            "draws": bool,  # random numbers
            "draws_each_step": bool,  # of an RNN
            "is_graph": bool,
        },
    )
    # With no `outputs` chosen, it asks for moments. Otherwise for a `Measurement`.
    Trial = TypedDict(
        "Trial",
        {
            "weights": "list[tuple[str, list[int], str]]",  # seed, shape, role
            "inputs": "list[tuple[str, list[int], str] | None]",  # seed, shape, type
            "is_training": bool,
            "scale": float,
            "offset": float,
            "with_losses": bool,
            "loss": "list[int]",  # the nodes of the statements that compute it
            "draws_each_step": bool,
            "outputs": "list[int] | None",
        },
    )
    TrialResult = TypedDict(
        "TrialResult",
        {"outputs": "list[list[float]]", "arrivals": "list[list[float] | None]", "penalty": float},
        total=False,
    )
