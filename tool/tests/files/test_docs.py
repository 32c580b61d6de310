"""The manual against the tool, and against itself."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from build_tree import SOURCE
from help_text import flags_of, verbs
from support import require

DOCS = SOURCE / "docs"
MANUAL = sorted((DOCS / "man").glob("*.md"))
PAGES = [SOURCE / "README.md", *sorted(DOCS.rglob("*.md"))]


def name_of(page):
    return page.name


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def links(page):
    text = re.sub(r"`[^`]*`", "", prose(page))
    targets = re.findall(r"\]\(([^)]*)\)", text) + re.findall(r'\bsrc(?:set)?="([^"]*)"', text)
    return [target for target in targets if "://" not in target]


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def option_rows(page):
    """Each row's flags, and the page that it leaves their description to."""
    section = re.search(r"^## Options\n(.*?)^## ", prose(page), re.DOTALL | re.MULTILINE)
    rows = re.findall(r"^\| (`-.*?) \| (?:As in \[.*?\]\(([^#)]*))?", section[1] if section else "", re.MULTILINE)
    return [(set(re.findall(r"`(-[\w-]+)", flags)), home) for flags, home in rows]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_link_leads_somewhere(page):
    def is_sound(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))
    assert [link for link in links(page) if not is_sound(link)] == []


def test_the_readme_links_to_every_guide():
    linked = {link.partition("#")[0] for link in links(SOURCE / "README.md")}
    assert {f"docs/{page.name}" for page in DOCS.glob("*.md")} - linked == set()


def test_the_pages_that_the_code_names_exist():
    sources = [path for folder in ("libanalyze", "testprogs", "tool") for path in (SOURCE / folder).rglob("*")
               if path.suffix in (".c", ".h", ".js", ".py")]
    named = {(source.name, page) for source in sources
             for page in re.findall(r"\bdocs/[\w/-]+\.md", source.read_text())}
    assert named and [(source, page) for source, page in named if not (SOURCE / page).exists()] == []


@pytest.mark.parametrize("sources, pattern, pages", [
    ("libanalyze/include/hitmap/layout.h", r"#define (HITMAP_\w*[A-Z])\(", "layout-tables"),
    ("libanalyze/rules/kinds.c", r'\n    \{"([a-z-]+)"', "man/hitmap-check"),
    ("tool/render/*json.c", r'"([a-z][a-z_0-9]*)"', "json fixes perf-c2c man/hitmap-*"),
], ids=["macros", "rules", "json"])
def test_what_a_script_can_rely_on_is_documented(sources, pattern, pages):
    names = {name for source in SOURCE.glob(sources) for name in re.findall(pattern, source.read_text())}
    text = "".join(page.read_text() for each in pages.split() for page in DOCS.glob(f"{each}.md"))
    code = " ".join(re.findall(r"```.*?```|`[^`]*`", text, re.DOTALL))
    assert names and names - set(re.findall(r"[\w-]+", code)) == set()


def test_every_verb_has_a_page_that_is_built_and_listed():
    names = {f"hitmap-{verb}" for verb in verbs()}
    built = set(re.findall(r"^  '(hitmap.*)',$", (DOCS / "man/meson.build").read_text(), re.MULTILINE))
    assert {page.stem for page in MANUAL} == built == names | {"hitmap"}
    assert set(re.findall(r"^\| \[(.*)\(1\)\]", prose(DOCS / "man/hitmap.md"), re.MULTILINE)) == names


@pytest.mark.parametrize("page", [page for page in MANUAL if page.stem != "hitmap"], ids=name_of)
def test_a_page_has_the_flags_of_its_verb_and_no_others(page):
    rows = option_rows(page)
    assert sorted(flag for flags, _ in rows for flag in flags) == sorted(flags_of(page.stem.removeprefix("hitmap-")))
    for flags, home in rows:
        if home:
            assert flags <= {flag for own, further in option_rows(page.parent / home) if not further for flag in own}


@pytest.mark.parametrize("page", MANUAL, ids=name_of)
def test_a_page_is_sound_roff_with_all_of_its_text(page):
    require("lowdown", "mandoc", "man")
    roff = Path(f"{page.stem}.1")
    subprocess.run([DOCS / "man/to-roff.sh", "lowdown", "1.0", page, roff], check=True)
    subprocess.run(["mandoc", "-Tlint", "-Wwarning", roff], check=True)
    shown = subprocess.run(["man", "--warnings", "-l", roff], capture_output=True, text=True, check=True,
                           env={"PATH": "/usr/bin:/bin", "LC_ALL": "C.UTF-8", "MANWIDTH": "80"})
    assert shown.stderr == ""
    assert re.search(rf"^NAME\n +{page.stem} - \w", shown.stdout, re.MULTILINE)
    assert not re.search(r"\]\(|`|^ *[|:] |\|$", shown.stdout, re.MULTILINE), "Markdown shows through"

    # Whatever is to be typed can be copied from the terminal.
    text = "".join(shown.stdout.split())
    code = re.findall(r"^```\w*\n(.*?)^```|`([^`]+)`", page.read_text(), re.DOTALL | re.MULTILINE)
    assert [block or span for block, span in code if "".join((block or span).split()) not in text] == []


def test_installing_without_lowdown_says_what_is_left_out():
    require("meson")
    shutil.copytree(DOCS / "man", "man")
    Path("meson.build").write_text("project('pages')\nsubdir('man')\n")
    Path("machine").write_text("[binaries]\nlowdown = 'absent'\n")
    for command in (["setup", "build", "--native-file", "machine", "--prefix", Path.cwd()], ["install", "-C", "build"]):
        done = subprocess.run(["meson", *command], capture_output=True, text=True, check=True)
        assert "manual pages are left out, since lowdown is missing" in done.stdout
