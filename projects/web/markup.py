"""Turns Markdown and diffs, which agents write, into HTML that is inert and bounded."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Literal

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import TextLexer, get_lexer_for_filename
from pygments.util import ClassNotFound

from projects.text import head, printable

MAX_MARKDOWN_CHARACTERS = 200_000
MAX_DIFF_LINES = 3000
_LINE_CHARACTERS = 500
# Some lexers take quadratic time, so a longer hunk stays plain.
_HIGHLIGHTED_CHARACTERS = 20_000

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
# An image would be fetched unasked. Without its rule it is a link.
_MARKDOWN.disable("image")
_COMMENT = re.compile(r"^<!--.*-->$", re.MULTILINE)
_ALIGNMENT = re.compile(r'(?<=<t[hd]) style="text-align:\w+"')
_HUNK = re.compile(r"@@ -(\d{1,9})(?:,\d+)? \+(\d{1,9})")

_Kind = Literal["add", "del", "same", "note"]
_KINDS: dict[str, _Kind] = {"+": "add", "-": "del", "\\": "note"}


@dataclass
class DiffLine:
    kind: _Kind
    text: str
    old: int | None = None
    new: int | None = None


@dataclass
class DiffFile:
    name: str
    notes: list[str] = field(default_factory=list)
    hunks: list[list[DiffLine]] = field(default_factory=list)

    @property
    def added(self) -> int:
        return sum(line.kind == "add" for hunk in self.hunks for line in hunk)

    @property
    def removed(self) -> int:
        return sum(line.kind == "del" for hunk in self.hunks for line in hunk)


@lru_cache(maxsize=16)
def markdown(text: str) -> SafeString:
    html = _MARKDOWN.render(_COMMENT.sub("", printable(head(text, MAX_MARKDOWN_CHARACTERS))))
    # The policy forbids style attributes, and htmx must not follow a link that an agent wrote.
    inert = _ALIGNMENT.sub("", html).replace("<a ", '<a rel="noreferrer" target="_blank" ')
    return mark_safe(inert)


def diff_files(patch: str) -> list[DiffFile]:
    """The first `MAX_DIFF_LINES` of a patch from git, with each line's code highlighted."""
    files: list[DiffFile] = []
    old = new = 0
    for whole in patch.removesuffix("\n").split("\n", MAX_DIFF_LINES)[:MAX_DIFF_LINES]:
        line = head(printable(whole), _LINE_CHARACTERS)
        if line.startswith("diff --git ") or not files:
            files.append(DiffFile(re.split(r' "?b/', line)[-1].removesuffix('"')))
        elif start := _HUNK.match(line):
            old, new = int(start[1]), int(start[2])
            files[-1].hunks.append([DiffLine("note", line)])
        elif files[-1].hunks:
            kind = _KINDS.get(line[:1], "same")
            in_old, in_new = kind in ("del", "same"), kind in ("add", "same")
            numbers = (old if in_old else None, new if in_new else None)
            files[-1].hunks[-1].append(DiffLine(kind, line[1:], *numbers))
            old, new = old + in_old, new + in_new
        elif not line.startswith(("index ", "--- ", "+++ ")):
            files[-1].notes.append(line)
    for file in files:
        for hunk in file.hunks:
            _highlight(file.name, [line for line in hunk if line.kind != "note"])
    return files


def _highlight(name: str, lines: list[DiffLine]) -> None:
    code = "".join(f"{line.text}\n" for line in lines)
    if len(code) > _HIGHLIGHTED_CHARACTERS:
        return
    path = PurePosixPath(name)
    lexer = _lexer(f"file{path.suffix}" if path.suffix else path.name)
    coloured = highlight(code, lexer, HtmlFormatter(nowrap=True)).split("\n")[:-1]
    if len(coloured) == len(lines):
        for line, html in zip(lines, coloured, strict=True):
            line.text = mark_safe(html)


@lru_cache(maxsize=128)
def _lexer(name: str) -> Lexer:
    lexer: Lexer = TextLexer(stripnl=False)
    with suppress(ClassNotFound):
        lexer = get_lexer_for_filename(name, stripnl=False)
    return lexer


def with_code(sentence: str) -> SafeString:
    """rauf's messages put commands in backticks."""
    return mark_safe(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", escape(sentence)))
