"""The `monitor` command. Each subcommand imports what it needs when it runs, so that `--help` is quick."""

import gc
import io
import logging
import signal
import sys

import typer

from monitor.cli import batch, compare, configs, decrypt_state, demo, forecast, replay, run
from monitor.common import masking
from monitor.common.wording import printable
from monitor.config import secrets
from monitor.errors import InputError, RunError

_SWITCH_SECONDS = 0.0005  # a compiled step waits this long for the interpreter, whenever another thread has it
_OBJECTS_OF_LIBRARIES = 500_000  # loading them leaves little garbage, and searching for it slows the start by a tenth
_OBJECTS_BETWEEN_COLLECTIONS = 50_000

app = typer.Typer(
    help="A streaming anomaly and forecast monitor. Start with: monitor demo",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (demo.demo, configs.init, configs.check, replay.replay, compare.compare, run.run, forecast.forecast):
    app.command()(command)
app.command()(decrypt_state.decrypt_state)
app.add_typer(batch.app, name="batch")


def main() -> None:
    sys.setswitchinterval(_SWITCH_SECONDS)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that half-written files are removed
    if isinstance(sys.stdout, io.TextIOWrapper):  # the locale's encoding may lack the letters of the user's data
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    _log_to_standard_error()
    _put_off_garbage_collection()
    status = execute(sys.argv[1:])
    gc.freeze()  # or the interpreter would search the libraries' million objects for cycles on its way out
    sys.exit(status)


def execute(arguments: list[str]) -> int:
    """Run a command line, and return its exit status."""
    try:
        app(arguments, prog_name="monitor")
    except SystemExit as ending:
        return int(ending.code or 0)
    except (InputError, RunError, OSError, MemoryError) as error:
        message = str(error) or "out of memory"  # a MemoryError has no text
        print(f"monitor: {printable(_safe(message))}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except Exception:
        logging.getLogger("monitor").exception("This is a fault in the monitor")
    return 1


def _put_off_garbage_collection() -> None:
    """Until the libraries are loaded. The first collection brings in the lasting threshold."""
    gc.set_threshold(_OBJECTS_OF_LIBRARIES)
    gc.callbacks.append(lambda phase, details: gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS))


def _safe(text: str) -> str:
    return masking.mask(secrets.redact(text))


class _SafeFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _safe(super().format(record))


def _log_to_standard_error() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_SafeFormatter("%(asctime)s %(levelname)-7s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.getLogger("monitor").setLevel(logging.INFO)
