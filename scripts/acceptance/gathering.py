"""Downloads the wheels that a target machine lacks. This is the one part that uses a network."""

import subprocess
import sys
import tempfile
from pathlib import Path

from acceptance import ROOT
from acceptance.wheels import needs

CONSTRAINTS = ROOT / "docker/constraints.txt"
_GLIBC_MINOR = 28  # PyTorch's own wheels need glibc 2.28


def resolve(python: str, processor: str, present: list[str]) -> list[str]:
    """Pins for all that the check needs, at the tested versions, less `present` and their needs."""
    with tempfile.TemporaryDirectory() as folder:
        excludes = Path(folder, "present.txt")
        excludes.write_text("\n".join(present))
        command = [
            *(sys.executable, "-m", "uv", "pip", "compile", "-", "--quiet"),
            *("--no-header", "--no-annotate", "--constraints", str(CONSTRAINTS)),
            *("--excludes", str(excludes), "--python-version", python),
            *("--python-platform", f"{processor}-manylinux_2_{_GLIBC_MINOR}"),
        ]
        return subprocess.check_output(
            command, input="\n".join(map(str, needs())), text=True
        ).split()


def download(pins: list[str], python: str, processor: str, folder: Path) -> None:
    """Puts one wheel of each pin into `folder`, building those that are published only as source."""
    pip = [sys.executable, "-m", "pip", "--quiet"]
    platforms = [f"manylinux_2_{minor}" for minor in range(_GLIBC_MINOR, 4, -1)]
    target = [f"--platform={name}_{processor}" for name in (*platforms, "manylinux2014")]
    target += [f"--python-version={python}", "--implementation=cp"]
    subprocess.run([*pip, "download", "--no-deps", *target, f"--dest={folder}", *pins], check=True)
    for source in [path for path in folder.iterdir() if path.suffix != ".whl"]:
        subprocess.run([*pip, "wheel", "--no-deps", f"--wheel-dir={folder}", source], check=True)
        source.unlink()


def tree_bytes() -> int:
    """The size of the files that git tracks, or would track."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(command, cwd=ROOT, text=True).split("\0")
    return sum(path.stat().st_size for name in names if (path := ROOT / name).is_file())
