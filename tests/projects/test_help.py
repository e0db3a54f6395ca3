import re

import pytest


def test_help_lists_every_command_with_a_summary(rauf):
    commands = {c["name"]: c["summary"] for c in rauf("help", "--json").json["commands"]}
    assert {"install", "profile", "version"} <= set(commands) and "migrate" not in commands
    shown = rauf().out
    assert "rauf loop run" in shown
    assert all(summary and summary in shown for summary in commands.values())


def test_help_explains_a_nested_command(rauf):
    assert rauf("help", "profile", "set").out == rauf("profile", "set", "--help").out
    assert "KEY VALUE" in rauf("help", "config", "set", "--json").json["help"]


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        (["instal"], "install"),
        (["detect"], "profile detect"),
        (["help", "config", "gte"], "config get"),
    ],
)
def test_an_unknown_command_gets_a_suggestion(rauf, words, meant):
    result = rauf(*words)
    assert result.code == 2 and f"Did you mean `rauf {meant}`?" in result.err


def test_the_version_is_bare_semver(rauf):
    version = rauf("version", "--json").json["version"]
    assert re.fullmatch(r"\d+\.\d+\.\d+", version) and rauf("--version").out == f"{version}\n"
