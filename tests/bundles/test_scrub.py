import gzip
import json

import pytest
import yaml

from suite.store.scrub import Scrubber, stand_in

HARMLESS = (
    '{"optimizer": "adam", "max_time": 1, "root": "a square root of a data set", "unit": "N/a", '
    '"html": "<a href=\\"https://example.org/home/a\\">a</a> /rooted/x samples /s", "n": 1000}'
)


def scrubber(name, labels=()):
    return Scrubber([name], ["/root" if name == "root" else f"/home/{name}"], labels)


@pytest.mark.parametrize("name", ["root", "a", "adam", "max", "data", "s", "1000", "zqowner"])
def test_a_name_goes_where_it_is_an_account_and_stays_where_it_is_a_word(name):
    home, alias = "/root" if name == "root" else f"/home/{name}", stand_in(name)
    text = f"at\n{home}/x {home} file://{home}/y /scratch/{name}/z {name}@box USER={name}"
    cleaned = f"at\n$HOME/x $HOME file://$HOME/y /scratch/{alias}/z {alias}@box USER={alias}"
    assert scrubber(name).text(text) == cleaned
    assert json.loads(scrubber(name).file("x.json", json.dumps(text).encode())) == cleaned
    assert yaml.safe_load(scrubber(name).text(f"path: {home}")) == {"path": "$HOME"}
    assert scrubber(name).text(HARMLESS) == HARMLESS


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("/Users/other/x /mnt/home/other/x", "$HOME/x $HOME/x"),
        (r"C:\Users\other\x", r"$HOME\x"),
        (r"\u002fhome\u002fother\u002fx", r"$HOME\u002fx"),
        ("https://other:secret@example.org/x", "https://example.org/x"),
        ("Zqowner's box, zqowner_tests, zqowners", "ALIAS's box, ALIAS_tests, zqowners"),
        ("data:image/png;base64,x/zqowner+/home/x=", "data:image/png;base64,x/zqowner+/home/x="),
    ],
)
def test_other_spellings(text, cleaned):
    assert scrubber("zqowner").text(text) == cleaned.replace("ALIAS", stand_in("zqowner"))


def test_a_label_that_results_are_compared_by_stays():
    assert scrubber("zqowner", ["zqowner_9000"]).text("hw=zqowner_9000") == "hw=zqowner_9000"


def test_binary_files_are_kept_sound_or_left_out():
    file, private = scrubber("zqowner").file, b"\0\x0f/home/zqowner/x"
    assert file("plot.png", b"\x89PNG\0\xff") == b"\x89PNG\0\xff"
    assert file("weights.zip", private) is None
    assert file("trace.xplane.pb", private) == b"\0\x0f" + b"x" * 13 + b"/x"
    assert gzip.decompress(file("t.json.gz", gzip.compress(b"/home/zqowner/x"))) == b"$HOME/x"
    assert file("worker.log", b"\xff /home/zqowner\r\n") == b"\xff $HOME\r\n"


def test_a_name_that_only_a_docstring_cites_is_no_common_word():
    assert scrubber("glorot").text("run by Glorot") == f"run by {stand_in('glorot')}"
