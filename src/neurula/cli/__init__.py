"""The command line: a thin layer over the Python calls.

Commands import the engine only when they run, so that `--help` is instant.
"""

import sys
import warnings

import typer

from neurula.cli import analyzing, listing, reproducing, running, shipping
from neurula.cli.output import say
from neurula.core.errors import InputError
from neurula.experiments.interrupts import STATUS, exit_promptly, sigterm_interrupts

app = typer.Typer(
    help="Evolve small neural controllers for Gymnasium tasks. Try: neurula evolve Foraging",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command()(running.evolve)
app.command()(running.resume)
app.command()(running.evaluate)
app.command()(shipping.replay)
app.command()(analyzing.analyze)
app.command()(analyzing.compare)
app.command()(shipping.export)
app.command()(reproducing.reproduce)
app.command("list")(listing.list_plugins)


def main() -> None:
    """Run a command. The exit status is 0 if done, 2 for bad input and 130 if interrupted."""
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    signalled = exit_promptly()
    try:
        with sigterm_interrupts():
            app(prog_name="neurula")
    except BaseException as error:
        cause = error  # Typer turns Ctrl-C into an exit, and libraries turn it into other errors.
        while cause.__context__ and not hasattr(cause, "__notes__"):
            cause = cause.__context__
        if signalled.is_set() or isinstance(cause, KeyboardInterrupt):
            say("Interrupted.", *getattr(cause, "__notes__", ()))
            sys.exit(STATUS)
        if isinstance(error, InputError):
            say(f"Error: {error}", *getattr(error, "__notes__", ()))
            sys.exit(2)
        raise
