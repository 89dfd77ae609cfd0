"""The manual's examples run, its commands exist, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
import typer

from affectscope.engine.cli.main import build_app

ROOT = Path(__file__).resolve().parents[1]
PAGES = {
    page.name: page for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")]
}
EXAMPLE = re.compile(r"<!-- run -->\n+```(console|python)\n(.*?)```", re.DOTALL)
COMMANDS = typer.main.get_command(build_app()).commands


def text_of(name):
    return PAGES[name].read_text("utf-8")


def commands_in(text):
    lines = re.findall(r"^\$ affectscope (.+)", text.replace("\\\n", " "), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


@pytest.mark.parametrize("name", sorted(name for name in PAGES if EXAMPLE.search(text_of(name))))
def test_a_pages_examples_run(name, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    variables = {}
    for language, example in EXAMPLE.findall(text_of(name)):
        if language == "python":
            exec(compile(example, name, "exec"), variables)
            continue
        assert commands_in(example)
        for words in commands_in(example):
            outcome = cli(*words)
            assert outcome.returncode == 0, (words, outcome.stderr)


@pytest.mark.parametrize("name", sorted(PAGES))
def test_every_command_shown_has_the_options_shown(name):
    for command, *words in commands_in(text_of(name)):
        if not command.startswith("-"):
            known = {o for p in COMMANDS[command].params for o in (*p.opts, *p.secondary_opts)}
            shown = {word.partition("=")[0] for word in words if word.startswith("--")}
            assert shown <= known | {"--help"}, command


def test_every_command_is_listed():
    listed = set(re.findall(r"^\| `([a-z]+)", text_of("commands.md"), re.MULTILINE))
    assert {name for name, command in COMMANDS.items() if not command.hidden} <= listed


@pytest.mark.parametrize("name", sorted(PAGES))
def test_links_lead_to_files(name):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", text_of(name))
    assert [target for target in targets if not (PAGES[name].parent / target).exists()] == []
