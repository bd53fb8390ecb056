"""The commands. Exit status: 0, nothing is left; 1, findings or a diff; 2, the job was not done."""

import contextlib
import os
import sys
from dataclasses import replace
from typing import Annotated

import typer

from rewrite import __version__, api
from rewrite.cli import comparing, machine, outputs, running, terminal, text, tree
from rewrite.cli.parameters import (
    Confine,
    Confinement,
    Exclude,
    ExitZero,
    ForceExclude,
    Ignore,
    Memory,
    Merge,
    NameMapFile,
    Network,
    Output,
    Paths,
    Python,
    Run,
    Select,
    Statistics,
    StdinName,
    Timeout,
    Traceback,
    TreeFormat,
    inputs,
    option,
    pasted,
)
from rewrite.cli.running import Format

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
environments = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app.add_typer(environments, name="env", help="Make and list interpreters that have a framework.")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"reusefix {__version__}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool, option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find, repair and verify variable-reuse faults in TensorFlow and MXNet models."""


@app.command()
def check(
    paths: Paths = None,
    run: Run = None,
    python: Python = None,
    output: Output = Format.FULL,
    select: Select = None,
    ignore: Ignore = None,
    exclude: Exclude = None,
    force_exclude: ForceExclude = False,
    exit_zero: ExitZero = False,
    statistics: Statistics = False,
    stdin_filename: StdinName = None,
    traceback: Traceback = None,
    timeout: Timeout = 120,
    memory: Memory = None,
    allow_network: Network = False,
    confinement: Confine = Confinement.OVERLAY,
    no_cache: Annotated[
        bool, option("--no-cache", help="Analyse unchanged files again, and store nothing.")
    ] = False,
) -> None:
    """Report faults. Runs none of your code unless --run is given."""
    raise typer.Exit(running.check(*inputs(locals()), output, statistics, exit_zero))


@app.command()
def fix(
    paths: Paths = None,
    diff: Annotated[bool, option("--diff", help="Show the repairs and write nothing.")] = False,
    run: Run = None,
    python: Python = None,
    intent: Annotated[
        api.Intent | None, option("--intent", help="The answer to findings that need a choice.")
    ] = None,
    interactive: Annotated[
        bool, option("--interactive", "-i", help="Ask about findings that need a choice.")
    ] = False,
    no_verify: Annotated[
        bool, option("--no-verify", help="Build nothing, and write the repairs unverified.")
    ] = False,
    name_map: NameMapFile = None,
    pull_request: Annotated[
        str | None,
        option("--report", metavar="FILE", help="Write the text of a pull request, in Markdown."),
    ] = None,
    output: Output = Format.FULL,
    select: Select = None,
    ignore: Ignore = None,
    exclude: Exclude = None,
    force_exclude: ForceExclude = False,
    exit_zero: ExitZero = False,
    statistics: Statistics = False,
    stdin_filename: StdinName = None,
    traceback: Traceback = None,
    timeout: Timeout = 120,
    budget: Annotated[
        float | None,
        option(
            "--budget",
            metavar="SECONDS",
            min=0.1,
            help="The limit for the whole run.  [default: 300, or 2.5 times --timeout]",
        ),
    ] = None,
    memory: Memory = None,
    allow_network: Network = False,
    confinement: Confine = Confinement.OVERLAY,
) -> None:
    """Write the repairs that building the graph before and after has verified."""
    files, options = inputs(locals())
    with (
        running.errors(),
        running.showing_what_is_known(output),
        terminal.progress(
            spinner=not interactive
            and confinement is Confinement.OVERLAY
            and sys.platform == "linux"
        ) as progress,
    ):
        if interactive and (options.buffers or not sys.stdin.isatty()):
            raise api.ReusefixError(
                "--interactive needs a terminal; in a script, answer with --intent"
            )
        chooser = terminal.choose if interactive else None
        options = replace(
            options,
            intent=intent,
            verify=not no_verify,
            budget=budget,
            choose=chooser,
            progress=progress,
        )
        further = outputs.contents(name_map, pull_request, options.verify)
        if diff or options.buffers:
            api.apply(api.Report(), further(report := api.verify(files, options)))
        else:
            report = api.fix(files, options, outputs=further)
        if diff and (folder := api.patch_folder(report)) != os.path.realpath("."):
            terminal.warn("note", f"the patch reaches outside this folder; apply it in {folder}")
        payload = api.diff(report) if diff else _fixed_stdin(report, options)
    if payload is not None and (output in (Format.FULL, Format.CONCISE) or not diff):
        with contextlib.redirect_stdout(sys.stderr):
            running.show(
                report,
                output,
                statistics,
                "can be repaired" if diff else "repaired",
                with_diffs=False,
            )
        sys.stderr.flush()
        sys.stdout.buffer.write(payload)
    else:
        try:
            running.show(report, output, statistics, "repaired")
            sys.stdout.flush()
        except OSError:
            if report.changes and not diff:
                terminal.warn("note", "the repairs were written, though their report is lost")
            raise
    raise typer.Exit(
        max(running.status(report, exit_zero), diff and bool(report.changes) and not exit_zero)
    )


def _fixed_stdin(report: api.Report, options: api.Options) -> bytes | None:
    for name, given in options.buffers.items():
        path = os.path.realpath(name)
        if set(report.changes) - {path}:
            raise api.ReusefixError("the repair spans other files than stdin; use --diff")
        assert isinstance(given, bytes)
        return report.changes[path].after if report.changes else given
    return None


@app.command()
def graph(
    paths: Paths = None,
    run: Run = None,
    python: Python = None,
    output: Annotated[
        TreeFormat, option("--format", "--output-format", help="How to print.  [default: text]")
    ] = TreeFormat.TEXT,
    scope: Annotated[
        list[str] | None,
        option("--scope", metavar="PATTERN", help="Show only these scopes, as in 'tower/*/conv'."),
    ] = None,
    shared: Annotated[
        bool, option("--shared", help="Show only what is shared, or collides.")
    ] = False,
    expand: Annotated[bool, option("--expand", help="Do not fold repeated blocks.")] = False,
    exclude: Exclude = None,
    timeout: Timeout = 120,
    memory: Memory = None,
    allow_network: Network = False,
    confinement: Confine = Confinement.OVERLAY,
) -> None:
    """Print the scopes and variables, and who shares them. With --run, from a build."""
    files, options = inputs(locals())
    with running.errors(), terminal.progress(spinner=bool(run)) as progress:
        models = api.variables(files, replace(options, progress=progress))
    for model in (model for model in models if model.cut_short):
        terminal.warn("warning", f"{text.relative(model.entry)}: {model.cut_short}")
    models = [tree.narrowed(model, scope or (), shared) for model in models]
    if output is TreeFormat.JSON:
        print(machine.models_as_json(models))
    else:
        lines = [line for model in models for line in tree.tree(model, folds=not expand)]
        nothing = "No such variables." if scope or shared else "No variables."
        terminal.show(lines[:-1] or [(nothing, "")], sys.stdout)


@app.command()
def compare(
    old: Annotated[str, typer.Argument(help="A folder, a script or a git revision.")],
    new: Annotated[str, typer.Argument(help="The other version.")],
    run: Run = None,
    python: Python = None,
    old_run: Annotated[
        str | None, option("--old-run", metavar="COMMAND", help="For OLD, in place of --run.")
    ] = None,
    old_python: Annotated[
        str | None, option("--old-python", metavar="PATH", help="For OLD, in place of --python.")
    ] = None,
    strict_initializers: Annotated[
        bool,
        option(
            "--strict-initializers",
            help="In a port, also count how embeddings and RNN weights are initialized.",
        ),
    ] = False,
    name_map: NameMapFile = None,
    output: Annotated[
        TreeFormat, option("--format", "--output-format", help="How to print.  [default: text]")
    ] = TreeFormat.TEXT,
    timeout: Timeout = 120,
    memory: Memory = None,
    allow_network: Network = False,
    confinement: Confine = Confinement.OVERLAY,
) -> None:
    """Build two versions, and say if they are the same model: status 0, 1, or 2 for unknown."""
    options = inputs(locals())[1]
    with running.errors(), terminal.progress(spinner=False) as progress:
        outputs.require_writable(name_map)
        options = replace(options, progress=progress)
        found = api.compare(
            old,
            new,
            options,
            old_run=old_run,
            old_python=old_python,
            strict_initializers=strict_initializers,
        )
        api.apply(api.Report(), outputs.name_map_file(name_map, found))
    for note in found.notes:
        terminal.warn("note", note)
    if output is TreeFormat.JSON:
        print(comparing.as_json(found))
    else:
        terminal.show(comparing.lines(found), sys.stdout)
    raise typer.Exit(comparing.STATUS[found.verdict])


@app.command()
def checkpoint(
    old: Annotated[
        str, typer.Argument(help="A TensorFlow checkpoint's prefix or folder, or a .params file.")
    ],
    new: Annotated[str, typer.Argument(help="The checkpoint to write.")],
    name_map: Annotated[
        str, option("--name-map", metavar="FILE", help="What `fix --name-map` wrote.")
    ],
    python: Python = None,
    merge: Annotated[
        Merge | None, option("--merge", help="The value of copies that differ and become one.")
    ] = None,
    partial: Annotated[
        bool, option("--partial", help="Leave out variables that OLD has no value for.")
    ] = False,
    force: Annotated[bool, option("--force", help="Replace NEW if it exists.")] = False,
) -> None:
    """Convert a checkpoint, so that the repaired model restores it."""
    with running.errors(), terminal.progress(spinner=True) as progress:
        progress(f"Converting {old}")
        plan = api.convert_checkpoint(
            old, new, name_map, python=python, merge=merge, partial=partial, force=force
        )
    moved = [(f"{name} <- {', '.join(s)}", "") for name, s in plan.items() if s != [name]]
    summary = f"Wrote {new}: {len(plan)} tensors, of which {len(moved)} under a new name or merged."
    if os.path.realpath(os.path.dirname(new)) in map(os.path.realpath, (old, os.path.dirname(old))):
        terminal.warn(
            "warning", "the folder still holds the old checkpoint; restore the new one by name"
        )
    terminal.show([*moved, (summary, "bold")], sys.stdout)


@app.command()
def explain(
    rule: Annotated[str | None, typer.Argument(help="A code or a name, as in a finding.")] = None,
    traceback: Traceback = None,
) -> None:
    """Print a rule's page, or list the rules. With --traceback, the page for that error."""
    error = pasted(traceback)
    with running.errors():
        if error is not None:
            print(text.for_error(api.rules_for(error)))
        elif rule:
            print(api.explain(rule))
        else:
            print("\n".join(f"{known.code}  {known.name}" for known in api.RULES))


@app.command()
def lsp() -> None:
    """Serve an editor on stdio. Runs your code only for "Verify and apply"."""
    from rewrite.lsp.server import serve

    serve()


@environments.command("create")
def create_environment(
    name: Annotated[str, typer.Argument(help="tf1.15, tf1.15-py2, tf2 or mxnet.")],
) -> None:
    """Make a cached environment, which builds then find by themselves."""
    with running.errors(), terminal.progress(spinner=True) as progress:
        python = api.create_environment(name, progress)
    print(python)


@environments.command("list")
def list_environments() -> None:
    """Show the interpreters that builds choose from, in order of preference."""
    for found in api.interpreters():
        versions = ", ".join(
            f"{name} {version}" for name, version in sorted(found.frameworks.items())
        )
        print(f"{found.found_as:12}{versions or 'no framework':34}{found.path}")
