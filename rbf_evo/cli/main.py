"""The entry point: runs one subcommand, and turns any failure into one line."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from .output import say
from .parser import UsageError, parse

# Their messages are written for users. Any other error is shown with its type.
_EXPLAINED = (ValueError, OSError, ImportError, RuntimeError, MemoryError)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    try:
        arguments = parse(argv)
    except UsageError as error:
        return _fail(str(error), 2)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
            # Only now, so that --help does not wait for NumPy and numba.
            import_module(f".{arguments.command}", __package__).run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        resumes = arguments.command in ("fit", "compare") and arguments.out is not None
        return _fail("interrupted" + "; run the same command again to resume" * resumes, 130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again at exit.
        return _fail("the output was closed before all was written", 141)
    except Exception as error:
        if arguments.traceback:
            raise
        return _fail(_explanation(error), 1)
    return 0


def _explanation(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, _EXPLAINED) and str(error):
        return str(error)
    return f"{type(error).__name__}: {error} (--traceback shows where)"


def _fail(message: str, status: int) -> int:
    say(f"rbf-evo: {message}")
    return status
