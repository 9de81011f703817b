"""The command line. Each command imports what it needs when it runs, so that `--help` and `status` are quick."""

import io
import signal
import sys

import typer

from typoblind.cli import init, models, records, sweeps
from typoblind.config.errors import UserError

app = typer.Typer(
    help="Does a multilingual model need typology to share between languages?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _command in (init.init, sweeps.plan, sweeps.fetch, sweeps.run, sweeps.tune, sweeps.submit):
    app.command(rich_help_panel="Sweeps")(_command)
for _reader in (records.status, records.logs, records.stop, records.report, records.ui):
    app.command(rich_help_panel="Results")(_reader)
for _user in (models.export, models.predict):
    app.command(rich_help_panel="Models")(_user)
app.command(hidden=True)(sweeps.receive)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal without λ must not cost a finished sweep its table
        sys.stdout.reconfigure(errors="backslashreplace")
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) == signal.SIG_DFL:  # under nohup, a hang-up stays ignored
            signal.signal(ending, signal.default_int_handler)
    try:
        app(prog_name="typoblind")
    except (UserError, OSError) as error:  # such as a full disk, or a bucket that refuses
        print("error:", *str(error).splitlines(), file=sys.stderr)
        sys.exit(2)
