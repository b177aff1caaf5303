"""Picks a command, or the training job. Everything heavy is imported later, by whoever needs it."""

import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from suite import __version__
from suite.commands import COMMANDS
from suite.core import messages, stopping
from suite.core.errors import Refusal, disk_full_reason, is_disk_full, suggestion
from suite.core.privacy import forbid_outside_contact
from suite.core.text import doing, printable

_MODULES = {"list": "list_", "import": "import_"}
# What a command says if it has been silent for some seconds. The others read the store.
_DOING = {
    **dict.fromkeys(("train", "measure", "prepare", "list_"), "Checking the request"),
    "plan": "Loading PyTorch, and tracing a training step",
    "doctor": "Checking the machine, and loading each framework",
    "import_": "Reading the files, and adding their runs to the store",
    "export": "Packing the runs",
    "report": "Reading the results, and drawing the report",
}

_HELP = """\
suite: a training benchmark for choosing hardware

usage: suite [key=value ...]           train, measure and store one trial
       suite -m key=a,b [key=c,d ...]  sweep over every combination
       suite COMMAND [--help]

examples:
  suite                                          ResNet-18 on bundled digits, in about a minute
  suite model=resnet50 hw=a100 precision=fp16    a reference model, to its target
  suite -m framework=lightning,keras repeats=3   a sweep, with a table at its end

keys:
  model dataset hw precision framework protocol launcher sweep    values: suite list
  batch_size threads compile seed repeats target max_time experiment system dataset.path ...
  --cfg job shows them all; --config-dir DIR adds your own files; --json prints only JSON

commands:
{commands}

Results go to MLFLOW_TRACKING_URI, or else to ./mlruns. Prepared data goes to SUITE_CACHE, or else
to your cache folder. SUITE_PRICES names your price file. Results that the store cannot take
wait on disk, beside it or in SUITE_PENDING, for the next command.
Exit status: 0 when every trial completed, 1 when any did not, 2 when the request was refused,
3 when a result waits on disk and is not in the store yet."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs one command line, by default this process's, and returns its exit status."""
    forbid_outside_contact()
    messages.ignore_stderr_write_errors()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label may not fit the locale
    try:
        stopping.listen()
        status = _dispatch(list(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
        return status
    except Refusal as refusal:
        print(f"suite: {printable(refusal, keep_newlines=True)}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("suite: stopped", file=sys.stderr)
        return 1
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        if not is_disk_full(error):
            raise
        print(f"suite: {printable(disk_full_reason(error.filename))}", file=sys.stderr)
        return 1


def _dispatch(arguments: list[str]) -> int:
    if "_ARGCOMPLETE" in os.environ:  # a shell is completing a line, which a parser answers
        from suite.commands.completing import typed_command

        arguments = typed_command()
    first = arguments[0] if arguments else ""
    if first in COMMANDS:
        return _run(_MODULES.get(first, first), arguments[1:])
    if first == "help" or {"-h", "--help"} & set(arguments):
        print(
            _HELP.format(commands="\n".join(f"  {name:12}{job}" for name, job in COMMANDS.items()))
        )
        return 0
    if "--version" in arguments:
        print(f"suite {__version__}")
        return 0
    if first and first[0] not in "-~" and "=" not in first:
        raise Refusal(f"There is no command '{first}'. {suggestion(first, COMMANDS)}")
    return _run("train", arguments)


def _run(module: str, arguments: list[str]) -> int:
    with doing(_DOING.get(module, "Reading the results")):
        return int(import_module(f"suite.commands.{module}").main(arguments))
