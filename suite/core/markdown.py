"""Users' text in Markdown, where it must stay text."""

import html
import re
from collections.abc import Sequence

from suite.core.text import printable

# An underscore inside a word means nothing to Markdown, and reads better unescaped.
_MARKUP = re.compile(r"[\\`*\[\]|~]|(?<![^\W_])_|_(?![^\W_])|^[#+-]")
_AUTOLINK = re.compile(r":(?=//)|(?<=www)\.|@", re.IGNORECASE)


def escaped(text: object) -> str:
    """Stays text: no tag, link, image, emphasis or table cell can come of it."""
    plain = html.escape(printable(text), quote=False)
    plain = _MARKUP.sub(lambda mark: f"&#{ord(mark[0])};", plain)
    return _AUTOLINK.sub(lambda mark: f"&#{ord(mark[0])};", plain)


def bullets(lines: Sequence[str]) -> str:
    """A list, escaped."""
    return "\n".join(f"- {escaped(line)}" for line in lines)
