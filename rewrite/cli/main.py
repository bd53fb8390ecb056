"""The entry point."""

import gc
import os
import signal
import sys


def main() -> None:
    gc.disable()  # a run is short, and its trees would be scanned again and again
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        _check_if_plain(sys.argv[1:])
        from rewrite.cli.commands import app

        app(prog_name="reusefix")
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()  # spares the collection at exit


def _check_if_plain(arguments: list[str]) -> None:
    """Importing typer takes longer than checking a file, so `check` as hooks call it does without.

    It returns for any other command line, and for any that is in error.
    """
    if arguments[:1] != ["check"]:
        return
    from rewrite import api
    from rewrite.cli import running

    files, output, force_exclude = [], "full", False
    words = iter(arguments[1:])
    for word in words:
        if word == "--format":
            output = next(words, "")
        elif word == "--force-exclude":
            force_exclude = True
        elif word.startswith("-"):
            return
        else:
            files.append(word)
    if output in tuple(running.Format):
        options = api.Options(force_exclude=force_exclude)
        sys.exit(running.check(files, options, running.Format(output)))
