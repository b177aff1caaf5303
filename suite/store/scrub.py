"""Takes home folders, user names and secrets out of what leaves the machine, and breaks no file doing so."""

import getpass
import gzip
import hashlib
import os
import re
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from suite.core.paths import CONF_DIR
from suite.store.secrets import Secrets

HOME = "$HOME"  # a bare ~ would be null in YAML
# Accounts that name no person.
_STOCK_ACCOUNTS = "root admin user guest test ubuntu debian centos ec2-user azureuser jovyan runner"
_SLASH = r"(?:/|\\/|\\u002[fF])"  # as JSON may escape it
_PART = r"[\w.@+-]+"
# Not the slash of 'and/or', of '</a>' or of a URL's host; but one after '\n' in JSON, or '-I'.
_PATH_START = r"(?:(?<![\w.<\\])|(?<=\\[nt]|-[IL]))"
_PATH = rf"{_PATH_START}(?:{_SLASH}{_PART})++"
_WINDOWS_HOME = r"\b[A-Za-z]:(?:\\\\?|/)Users(?:\\\\?|/)[\w.-]+"
# Encoded pictures, in which any short word occurs by chance.
_OPAQUE = re.compile(r"(base64,\s*+(?:[\w+/=]++\n?)++)")
_PROSE = re.compile(r'^ *"{3}.*?"{3}|(?<!\S)# [^\n]*', re.DOTALL | re.MULTILINE)
_SHORT_CHARS = 2000
_MAX_GUNZIPPED_BYTES = 512 * 2**20


def local_names() -> set[str]:
    """The current user's account names, from the environment, the system and the home folder."""
    names = {os.environ.get(key, "") for key in ("USER", "LOGNAME", "USERNAME", "SUDO_USER")}
    with suppress(KeyError, OSError):
        names.add(getpass.getuser())
    names |= {
        Path(home).name for home in local_homes() if Path(home).parent.name in ("home", "Users")
    }
    with suppress(ImportError, KeyError):
        import pwd

        names.add(pwd.getpwuid(os.getuid()).pw_name)
    return names - {""}


def local_homes() -> set[str]:
    """The current user's home folder, as given and with links resolved. Never the root folder."""
    with suppress(RuntimeError):
        return {str(Path.home()), str(Path.home().resolve())} - {"/"}
    return set()


@cache
def _own_words() -> frozenset[str]:
    """What suite's own code says, such as adam or max: a user so named must not rename a key.

    Comments and docstrings do not count, since they cite people and never reach a result.
    """
    paths = [*Path(__file__).parents[1].rglob("*.py"), *CONF_DIR.rglob("*.yaml")]
    texts = (_PROSE.sub("", path.read_text("utf-8")) for path in paths)
    return frozenset(word for text in texts for word in _words(text))


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.lower()))


def stand_in(name: str) -> str:
    """Keeps two people's labels apart, and is too short to tell who they are."""
    return f"user{hashlib.sha256(os.fsencode(name)).hexdigest()[:3]}"


class Scrubber:
    """A name is always replaced where it stands for an account: in a path, or before an @.

    Elsewhere it is replaced unless it is a common word, or one of the `labels` that results are
    compared by.
    """

    def __init__(
        self,
        names: Iterable[str],
        homes: Iterable[str],
        labels: Iterable[str] = (),
        secrets: Secrets | None = None,
    ):
        self._secrets = secrets or Secrets()
        self._names, self._homes = set(names), sorted(homes, key=len, reverse=True)
        common = _own_words() | _words(" ".join(labels))
        telling = {
            name
            for name in self._names - set(_STOCK_ACCOUNTS.split())
            if len(name) > 2 and re.search(r"[^\W\d]", name) and name.lower() not in common
        }
        self._telling = {name.lower(): name for name in telling}
        any_name = _any_of(self._names)
        self._account = re.compile(
            rf"(?<![\w.-])({any_name})(?=@[A-Za-z])"
            rf"|((?:\b(?:USER|LOGNAME|USERNAME)=|pytest-of-|torchinductor_))({any_name})(?![\w-])"
        )
        self._word = re.compile(
            rf"(?:(?<![^\W_])|(?<=\\[nt])|(?<=\\u00[0-9a-f]{{2}}))(?:{_any_of(telling)})(?![^\W_])",
            re.IGNORECASE,
        )
        # Whole, since it may hold spaces. A home such as /root is left to the rule for paths.
        deep = (home for home in self._homes if home.count("/") > 1)
        spelled = "|".join(_SLASH.join(map(re.escape, home.split("/"))) for home in deep) or "(?!)"
        self._home = re.compile(rf"{_PATH_START}(?:{spelled})(?![\w-]|\.\w)|{_WINDOWS_HOME}")
        self._paths = re.compile(rf"https?://[^\s\"'<>\\]*+|({_PATH})")
        # Whatever is replaced holds one of these words, in some letter case.
        last_parts = (home.rstrip("/").rpartition("/")[2] for home in self._homes)
        self._signs = {
            sign.lower() for sign in ("home", "users", "root", *self._names, *last_parts)
        }
        # The runs of a store repeat most of their keys, labels and lines.
        self._short_text = lru_cache(maxsize=2**16)(self._text)
        self._line = lru_cache(maxsize=2**12)(self._plain)

    def text(self, text: str) -> str:
        """The text, without names, home folders and secrets."""
        return self._short_text(text) if len(text) <= _SHORT_CHARS else self._text(text)

    def _text(self, text: str) -> str:
        text = self._secrets.text(text)
        if not self._has_a_sign(text):
            return text
        parts = _OPAQUE.split(text)
        parts[::2] = map(self._lines, parts[::2])
        return "".join(parts)

    def _has_a_sign(self, text: str) -> bool:
        """Many times quicker than the patterns, which most lines then need not meet."""
        return any(map(text.lower().__contains__, self._signs))

    def _lines(self, text: str) -> str:
        return "\n".join(
            (self._line if len(line) <= _SHORT_CHARS else self._plain)(line)
            if self._has_a_sign(line)
            else line
            for line in text.split("\n")
        )

    def value(self, value: Any) -> Any:
        """The texts in JSON-like data."""
        if isinstance(value, dict):
            return {self.text(key): self.value(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.value(item) for item in value]
        return self.text(value) if isinstance(value, str) else value

    def file(self, name: str, data: bytes) -> bytes | None:
        """None for a file that names the user, and that could not be changed safely."""
        if name.endswith(".gz"):
            with suppress(zlib.error):
                reader = zlib.decompressobj(wbits=31)
                inner = reader.decompress(data, _MAX_GUNZIPPED_BYTES)
                if not reader.eof or reader.unused_data:
                    return None
                cleaned = self.file(name.removesuffix(".gz"), inner)
                return None if cleaned is None else gzip.compress(cleaned, mtime=0)
        if b"\0" not in data and not name.endswith((".pb", ".pdf")):
            text = self.text(data.decode(errors="surrogateescape"))
            return text.encode(errors="surrogateescape")
        if self._secrets.is_in(data):
            return None
        # In compressed data, three or four given letters occur by chance.
        private = [f"{home}/" for home in self._homes]
        private += [name for name in self._telling.values() if len(name) > 4]
        pattern = rf"/(?:home|Users)/[\w.-]+|{_any_of(private)}"
        masked = re.sub(os.fsencode(pattern), lambda found: b"x" * len(found[0]), data)
        # A profiler's protocol buffer stores lengths and no checksums, so it survives masking.
        return masked if masked == data or name.endswith(".pb") else None

    def _plain(self, text: str) -> str:
        text = self._home.sub(lambda _: HOME, text)
        text = self._paths.sub(lambda found: self._path(found[1]) if found[1] else found[0], text)
        if any(name in text for name in self._names):
            text = self._account.sub(lambda m: (m[2] or "") + stand_in(m[1] or m[3]), text)
        if any(name in text.lower() for name in self._telling):
            text = self._word.sub(lambda m: stand_in(self._telling.get(m[0].lower(), m[0])), text)
        return text

    def _path(self, path: str) -> str:
        # An empty text, then each slash and the name after it.
        pieces = re.split(f"({_SLASH})", path)
        parts, start = pieces[2::2], ""
        is_home = f"/{parts[0].rstrip('.')}" in (*self._homes, "/root")
        below = next((i + 2 for i, p in enumerate(parts[:-1]) if p in ("home", "Users")), None)
        if depth := 1 if is_home else below:
            start, pieces = HOME, ["", *pieces[2 * depth + 1 :]]
        elif len(parts) == 1:  # as likely a unit, as in 'samples /s'
            return path
        return start + "".join(stand_in(p) if p in self._names else p for p in pieces)


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"
