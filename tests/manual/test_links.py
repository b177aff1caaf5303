import re
import subprocess
from urllib.parse import unquote

import pytest
import yaml

from suite import cli
from tests.manual.pages import PAGES, ROOT, tokens


def links(page):
    """The file and the anchor of each link or picture that stays in this tree."""
    for token in tokens(page):
        picture = token.type == "html_block" and re.search(r'<img src="(.*?)"', token.content)
        address = picture[1] if picture else token.attrs.get("href") or token.attrs.get("src")
        if address and "://" not in address:
            path, _, anchor = unquote(address).partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them."""
    every = tokens(page)
    titles = (every[n + 1].content for n, t in enumerate(every) if t.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_arrives(page):
    broken = [
        (str(target), anchor)
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_every_page_is_within_two_links_of_the_readme():
    near = {target for target, _ in links(PAGES[0]) if target in PAGES}
    assert set(PAGES[1:]) - near - {target for page in near for target, _ in links(page)} == set()


def test_the_pages_that_code_names_exist():
    search = [
        "grep",
        "-rhoIE",
        r"(^|[ \"`])docs/[a-z/-]+\.md",
        "suite",
        "conf",
        "scripts",
        "docker",
    ]
    named = subprocess.run(search, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert {name for name in re.findall(r"docs/\S+", named) if not (ROOT / name).exists()} == set()


def test_the_configuration_chapter_has_every_key_and_command():
    code = (t.content for t in tokens(ROOT / "docs/configuration.md") if t.type == "code_inline")
    described = {re.split(r"[ .=]", text)[0] for text in code}
    keys = set(yaml.safe_load((ROOT / "conf/config.yaml").read_text())) - {"defaults", "hydra"}
    assert {*keys, *cli.COMMANDS} - described == set()


def test_every_warning_is_explained():
    raising = r'(?:Caveat\(\s*|yield \(?\s*|caveats\[)"([a-z_]+)"(?:,\s*[f"m]|\] =)'
    sources = (path.read_text() for path in (ROOT / "suite").rglob("*.py"))
    codes = {code for source in sources for code in re.findall(raising, source)}
    pages = (ROOT / f"docs/reference/{name}.md" for name in ("results", "importing"))
    explained = {t.content for page in pages for t in tokens(page) if t.type == "code_inline"}
    assert {"toy_workload", "energy_unknown", "subset"} <= codes
    assert codes - explained == set()
