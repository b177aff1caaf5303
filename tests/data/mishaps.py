"""python -m tests.data.mishaps KIND COUNT FOLDER stages the specs in FOLDER, with a mishap each time.

Every attempt is a forked process with an empty cache. After it, whatever passes for whole must equal
what an undisturbed attempt leaves, and a second attempt must finish the job.
"""

import hashlib
import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import traceback
from collections import Counter
from contextlib import nullcontext
from functools import partial
from itertools import count
from pathlib import Path

import rich.progress  # noqa: F401 - imported once, for all the attempts
import safetensors.numpy  # noqa: F401

from suite.core.errors import Refusal
from suite.core.spec import TrialSpec
from suite.data import cache
from suite.data.files import download
from suite.data.image import feeds  # noqa: F401
from suite.data.prepare import stage
from suite.data.text import language_model, published, trained  # noqa: F401

DONE, REFUSED, KILLED = 0, 2, -signal.SIGKILL
KIND, COUNT, FOLDER = sys.argv[1], int(sys.argv[2]), Path(sys.argv[3])
SPECS = [TrialSpec.read(file) for file in sorted(FOLDER.glob("spec*.json"))]


def start(before=lambda: None, after=lambda: None):
    if process := os.fork():
        return process
    status, sys.stderr = DONE, open(os.devnull, "w")  # noqa: SIM115
    try:
        before()
        for spec in SPECS:
            stage(spec)
        after()
    except Refusal:
        status = REFUSED
    except BaseException:
        traceback.print_exc(file=sys.__stderr__)
        status = 1
    os._exit(status)


def finish(process):
    return os.waitstatus_to_exitcode(os.waitpid(process, 0)[1])


def passing_for_whole():
    names = [path.name for path in cache.entries_dir().glob("*") if path.suffix in ("", ".staged")]
    entries = {name: cache.find(name) or cache.find_by_alias(name) for name in names}
    return {
        name: (entry.facts, {file.name: digest(file) for file in entry.directory.iterdir()})
        for name, entry in entries.items()
        if entry
    }


def digest(file):
    return file.name == "manifest.json" or hashlib.sha256(file.read_bytes()).hexdigest()


def die_at(moment, moments):
    """A moment is any line of the cache or the download, and any opening of a file in the cache."""

    def tick():
        if next(moments) == moment:
            os.kill(os.getpid(), signal.SIGKILL)

    def trace(frame, *_):
        code = frame.f_code
        if code.co_filename not in (cache.__file__, download.__file__) or "<" in code.co_name:
            return None
        tick()
        return trace

    sys.addaudithook(lambda event, what: event == "open" and ".partial" in str(what[0]) and tick())
    sys.settrace(trace)


def some_of(values):
    return random.Random(0).sample(values, min(COUNT, len(values)))


def kills():
    moments, file = count(), FOLDER / "moments"
    finish(start(partial(die_at, -1, moments), lambda: file.write_text(str(next(moments)))))
    for moment in some_of(range(int(file.read_text()))):
        yield lambda moment=moment: [finish(start(partial(die_at, moment, count())))]


def short_files():
    """No file may reach the size of one that is needed."""
    sizes = {file.stat().st_size for file in cache.entries_dir().rglob("*")} - {0}
    for size in some_of(sorted(sizes)):
        limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (size - 1, size - 1))
        yield lambda limit=limit: [finish(start(limit))]


def full_disks():
    """Needs a mount namespace of its own."""

    def attempt(pages):
        mount = ["mount", "-t", "tmpfs", "tmpfs", cache.cache_dir(), "-o"]
        cache.cache_dir().mkdir(exist_ok=True)
        subprocess.run([*mount, f"size={4 * pages}k"], check=True)
        status = finish(start())
        subprocess.run([*mount, "remount,size=64m"], check=True)
        return [status]

    files = [file for file in cache.entries_dir().rglob("*") if file.is_file()]
    for pages in some_of(range(1, sum(-(-file.stat().st_size // 4096) for file in files))):
        yield partial(attempt, pages)


def crowds(before=lambda: None):
    for _ in range(COUNT):
        yield lambda: list(map(finish, [start(before) for _ in range(4)]))


def crowds_without_locks():
    return crowds(partial(setattr, cache, "_wait_for", lambda _lock: nullcontext()))


def main():
    assert finish(start()) == DONE
    whole, statuses = passing_for_whole(), Counter()
    for attempt in globals()[KIND]():
        shutil.rmtree(cache.entries_dir())
        statuses.update(attempt())
        for name, found in passing_for_whole().items():
            assert found == whole[name], f"{name} passes for whole"
        assert finish(start()) == DONE
        assert passing_for_whole() == whole
        assert not any(path.is_dir() for path in cache.entries_dir().glob("*.partial"))
    print(json.dumps({"entries": len(whole), "statuses": statuses}))


main()
