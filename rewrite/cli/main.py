"""The entry point."""

import contextlib
import gc
import os
import signal
import sys


def main() -> None:
    gc.set_threshold(300_000)  # or else the trees of a short run are scanned again and again
    for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, signal.default_int_handler)
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115 - it may have been closed
    if not sys.stdout:
        print("error: cannot write the output: it is closed", file=sys.stderr)
        sys.exit(2)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        try:
            _check_if_plain(sys.argv[1:])
            from rewrite.cli.commands import app

            app(prog_name="reusefix")
        finally:
            sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):  # as after `| head`
            sys.exit(1)
        with contextlib.suppress(OSError):
            os.write(2, f"error: cannot write the output: {error.strerror}\n".encode())
        sys.exit(2)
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

    files, output, flags = [], "full", set()
    words = iter(arguments[1:])
    for word in words:
        if word == "--format":
            output = next(words, "")
        elif word in ("--force-exclude", "--no-cache"):
            flags.add(word)
        elif word.startswith("-"):
            return
        else:
            files.append(word)
    if output in tuple(running.Format):
        gc.set_threshold(3_000_000)  # most such runs end before a collection would free anything
        options = api.Options(
            force_exclude="--force-exclude" in flags, disk_cache="--no-cache" not in flags
        )
        sys.exit(running.check(files, options, running.Format(output)))
