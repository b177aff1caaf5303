"""Reads a command of the manual as the program would, without letting it start work."""

from pathlib import Path
from unittest.mock import patch

from suite import cli
from suite.commands.arguments import Parser
from suite.config.request import read_request
from suite.config.script import read_script_request
from tests.manual.pages import ROOT, is_placeholder


class Parsed(Exception):
    pass


def name_of(command):
    first = command.arguments[0] if command.arguments else ""
    return first if first in cli.COMMANDS else "train"


def options_of(arguments):
    """What the command's own parser makes of them. None if it has none to ask, as for --help."""
    read = Parser.read

    def stop(parser, words):
        raise Parsed(read(parser, words))

    try:
        with patch.object(Parser, "read", stop), patch("suite.core.stopping.listen"):
            status = cli.main(arguments)
    except Parsed as parsed:
        return parsed.args[0]
    except SystemExit as stopped:
        status = stopped.code
    assert not status, "the program refuses it"
    return None


def stated(words):
    """Any text serves as a path or a repository, so only other placeholders must go."""
    free_text = ("path", "repo")
    return [w for w in words if w.partition("=")[0].endswith(free_text) or not is_placeholder(w)]


def request_of(name, options, arguments=()):
    """None when it rests on a --config-dir that only the reader has."""
    config_dir = options.config_dir and ROOT / options.config_dir
    if config_dir and not Path(config_dir).is_dir():
        return None
    if name == "measure":
        script = arguments[arguments.index("--") + 1 :]
        return read_script_request(stated(options.overrides), script, {}, multirun=options.multirun)
    multirun = options.multirun or name != "train"
    return read_request(stated(options.overrides), multirun=multirun, config_dir=config_dir)
