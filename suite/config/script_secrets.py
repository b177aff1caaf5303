"""Finds the passwords and tokens among a command's arguments."""

import re
from collections.abc import Iterator, Mapping, Sequence

from suite.core.script import MASK

_ALWAYS_SECRET = re.compile(
    r"(pass(word|wd|phrase)|secret|credentials?|authorization|(^|_)(pass|auth)|_pwd)$"
    r"|(api|access|secret|private|licen[cs]e|account|auth|wandb|comet)_?key$"
)
# In training, a token is more often a piece of text, and a key the name of a column.
_MAYBE_SECRET = re.compile(r"(token|(^|_)(key|sig|signature))$")
_TEXT_TOKEN = re.compile(
    r"(^|_)(pad|[be]o[stm]|unk|mask|sep|cls|start|end|stop|special|image|placeholder|initializer)_"
)
_LEAST_KEY_CHARS = 16
_LEAST_VARIABLE_CHARS = 8
_VALUE = r"""(?P<value>"[^"]+"|'[^']+'|[^\s"'&;,}]+)"""
# Inside one argument: a shell's line, a URL's query, JSON or a header.
_NAMED = re.compile(
    rf"""(?=(?<![\w.-])(?P<name>[\w.-]{{1,100}}+)(?:["']?\s?[=:]\s?|(?P<gap>\s))(?:Bearer |Basic )?{_VALUE})"""
)
_RECOGNISABLE = re.compile(
    r"://[^/\s:@]*:([^/\s]+)@"
    r"|(?<![\w-])((?:hf_|gh[pousr]_|AKIA|ASIA)[A-Za-z0-9]{16,}|(?:sk-|github_pat_|glpat-|xox[abp]-)[\w-]{20,})"
)


def mask_secrets(
    arguments: Sequence[str], environment: Mapping[str, str]
) -> tuple[list[str], list[str]]:
    """The arguments with each secret masked, and the secrets, with those of `environment`."""
    known = [
        value
        for name, value in environment.items()
        if len(value) >= _LEAST_VARIABLE_CHARS and value[0] != "/" and _is_secret(name, value)
    ]
    masked, secrets = [], set(known)
    for before, word in zip(["", *arguments], arguments, strict=False):
        found = {*_secrets_in(before, word), *(value for value in known if value in word)}
        secrets |= found
        for secret in sorted(found, key=len, reverse=True):
            word = word.replace(secret, MASK)
        masked.append(word)
    return masked, sorted(secrets)


def _secrets_in(before: str, word: str) -> Iterator[str]:
    if re.fullmatch(r"--?[\w.-]+", before) and word[:1] not in "-" and _is_secret(before, word):
        yield word
    name, _, value = word.partition("=")
    if re.fullmatch(r"[+\w.-]+", name) and value and _is_secret(name, value):
        yield value
    for found in _NAMED.finditer(word):
        value = found["value"].strip("\"'")
        is_pair = not found["gap"] or (found["name"][0] == "-" and value[:1] != "-")
        if is_pair and value and _is_secret(found["name"], value):
            yield value
    yield from (found[1] or found[2] for found in _RECOGNISABLE.finditer(word))


def _is_secret(name: str, value: str) -> bool:
    name = re.sub(r"[-.]", "_", name.lower())
    if value.lower() in ("true", "false", "none", "null"):
        return False
    if _ALWAYS_SECRET.search(name):
        # A bare number after --first-pass or --auth is a setting.
        return not (value.isdecimal() and name.endswith(("pass", "auth")))
    if not _MAYBE_SECRET.search(name) or _TEXT_TOKEN.search(name):
        return False
    if name.endswith("token"):
        return not re.fullmatch(r"[\d.e-]{1,9}", value)
    return len(value) >= _LEAST_KEY_CHARS and bool(re.search(r"\d", value))
