import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from projects.install import blocks
from projects.install.blocks import with_block, without_blocks, without_managed_text
from projects.install.templates import render, template

PIECES = [b"\n", b"\r\n", b"\r", b"\xef\xbb\xbf", b"\xff", b" ", b"text", b"see <!-- rauf:end -->"]
originals = st.none() | st.binary() | st.lists(st.sampled_from(PIECES)).map(b"".join)
kinds = st.sampled_from([(name, b) for name, managed in blocks.BLOCKS.items() for b in managed])
BLOCK = b"<!-- rauf:start -->\nours\n<!-- rauf:end -->\n"


@settings(max_examples=300)
@given(originals, kinds)
def test_a_block_comes_out_without_a_trace(original, kind):
    name, block = kind
    installed = with_block(original, block, "one\ntwo")
    updated = with_block(installed, block, "three")

    assert installed.startswith(original or b"")
    assert updated == with_block(original, block, "three")
    assert without_blocks(updated, block) == original
    assert without_managed_text(name, updated) == (original or b"")


@given(originals, originals)
def test_a_block_amid_the_users_text_is_replaced_in_place(before, after):
    before, after = (before or b"") + b"\n", after or b""
    original = before + BLOCK + after
    installed = with_block(with_block(original, blocks.CLAUDE, "new"), blocks.AGENTS, "more")

    assert installed.startswith(before + BLOCK.replace(b"ours", b"new") + after)
    assert without_managed_text("CLAUDE.md", installed) == without_managed_text(
        "CLAUDE.md", original
    )


def test_lines_on_both_sides_of_a_block_stay_apart():
    edited = with_block(b"*.log", blocks.IGNORES, "ours") + b"dist/\n"
    assert without_managed_text(".gitignore", edited) == b"*.log\ndist/\n"


def test_a_crlf_file_gets_a_crlf_block():
    assert b"\n" not in with_block(b"a\r\n", blocks.CLAUDE, "b\nc").replace(b"\r\n", b"")


@pytest.mark.parametrize(
    "data",
    [
        BLOCK + BLOCK,
        b"<!-- rauf:start -->\nmine\n",
        b"<!-- rauf:end -->\nmine\n<!-- rauf:start -->\n",
        BLOCK.replace(b"ours", b"<!-- rauf:agents:start -->") + b"<!-- rauf:agents:end -->\n",
    ],
)
def test_broken_blocks_count_as_the_users_text(data):
    assert without_managed_text("CLAUDE.md", data) == data


def test_other_files_hold_no_managed_text():
    assert without_managed_text("README.md", BLOCK) == BLOCK


def test_a_value_is_never_expanded_again():
    variables = {"a": r"{{b}} \1", "b": "B", "empty": None}
    assert render("{{a}} {{b}}{{empty}} {{other}}", variables) == r"{{b}} \1 B {{other}}"


@pytest.mark.parametrize("name", ["RAUF.md", "REVIEW.md", "block.md", "progress.md", "brief.md"])
def test_an_echoed_template_is_no_signal(name):
    assert not [line for line in template(name).splitlines() if line.strip().startswith("RAUF_")]
