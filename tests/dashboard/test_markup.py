from django.utils.html import conditional_escape
from hypothesis import given
from hypothesis import strategies as st

from projects.web.markup import MAX_DIFF_LINES, diff_files, markdown, with_code

PATCH = """diff --git a/old name.py b/new name.py
similarity index 90%
index 1..2 100644
--- a/old name.py
+++ b/new name.py
@@ -7,2 +7,2 @@ def f():
 keep
--- a comment of SQL
+x = "<b>"
\\ No newline at end of file
diff --git a/logo.png b/logo.png
Binary files a/logo.png and b/logo.png differ
"""


def test_markdown_is_rendered():
    assert markdown("**a** `b`") == "<p><strong>a</strong> <code>b</code></p>\n"


def test_markdown_is_inert():
    html = markdown(
        "<script>x</script> ![a](https://example.invalid/a.png) [b](javascript:x())\n\n|a|\n|-:|"
    )

    assert "&lt;script&gt;" in html and "<table>" in html
    assert not any(part in html for part in ("<script", "<img", 'href="javascript', "style="))


def test_a_message_has_code_and_no_other_markup():
    assert with_code("Run `a <b>` <i>") == "Run <code>a &lt;b&gt;</code> &lt;i&gt;"


def test_a_diff_is_numbered_and_highlighted():
    code, image = diff_files(PATCH)

    lines = code.hunks[0][1:4]
    assert (code.name, code.added, code.removed) == ("new name.py", 1, 1)
    assert [(line.old, line.new) for line in lines] == [(7, 7), (8, None), (None, 8)]
    assert '<span class="s2">' in lines[2].text and "&lt;b&gt;" in lines[2].text
    assert image.notes == ["Binary files a/logo.png and b/logo.png differ"]


def test_a_huge_diff_is_cut():
    (file,) = diff_files("diff --git a/a.js b/a.js\n@@ -0,0 +1 @@\n" + f"+{'x' * 900}\n" * 5000)

    assert len(file.hunks[0]) < MAX_DIFF_LINES
    assert max(len(line.text) for line in file.hunks[0]) < 500


@given(st.text(), st.sampled_from(["py", "html", "md", "unknown"]))
def test_no_text_escapes_a_diff(text, suffix):
    (file,) = diff_files(f"diff --git a/f b/f.{suffix}\n@@ -1 +1 @@\n+{text}<script>")

    assert not any("<script" in conditional_escape(line.text) for line in file.hunks[0])
