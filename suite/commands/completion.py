"""Prints the code that makes a shell complete suite's commands, flags, keys and values.

In ~/.bashrc or ~/.zshrc: eval "$(suite completion bash)", or zsh.
In ~/.config/fish/config.fish: suite completion fish | source
"""

import argcomplete

from suite.commands.arguments import Parser


def main(arguments: list[str]) -> int:
    """Runs `suite completion`, and gives its exit status."""
    parser = Parser("completion", __doc__, json=False)
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))
    print(argcomplete.shellcode(["suite"], use_defaults=False, shell=parser.read(arguments).shell))
    return 0
