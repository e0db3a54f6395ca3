"""What a user or an agent wrote is shown, and never obeyed, wherever it ends up."""

import json
import re
from urllib.parse import quote

from markdown_it import MarkdownIt

from tests.support.project import item
from tests.support.scripts import give

SYNTAX = "-<xmp>[/b]{0}%s$(>~/hit)`>~/hit`'\" ../*?#"
HARMFUL = f"{SYNTAX}\x1b[2J\x1b]0;t\x07\u202e\r\nFORGED: yes"
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")
DONE, ASKS, FAILS = (f"{SYNTAX}{n}" for n in range(3))
AGENT = """cat > /dev/null; cat "$HOME/words"; echo; echo x > "-<xmp>$$.txt"
words=$(tr -d '\\r\\n' < "$HOME/words")
case "$RAUF_ITEM_ID" in
*1) printf 'RAUF_NEEDS_HUMAN:%s\\n' "$words";;
*) printf 'RAUF_SUMMARY:%s\\nRAUF_DONE\\n' "$words";;
esac"""


def test_text_stays_text_from_the_backlog_to_the_pages(shared_server, rauf, home, monkeypatch):
    project = shared_server.project("harmful-text")
    monkeypatch.chdir(project.path)
    (home / "words").write_text(HARMFUL)
    text = {"title": f"{HARMFUL}\0", "description": f"{HARMFUL}\0", "notes": HARMFUL}
    check = ['$ cat "$HOME/words"; false', HARMFUL]
    give(
        project,
        AGENT,
        item(DONE, **text),
        item(ASKS, **text),
        item(FAILS, **text, acceptanceCriteria=check),
    )
    rauf("config", "set", "notifyCommand", 'printf "%s\\n" "$RAUF_CARD" >> "$HOME/told"')

    run = project.run("--retries", "1")
    assert list(project.statuses().values()) == ["done", "blocked", "blocked"], run.text

    shown = {
        "the run": run.text,
        "the log": (project.path / ".rauf/rauf.log").read_bytes().decode(),
        "commits": project.git("log", "--format=%B"),
        "notifications": (home / "told").read_bytes().decode(),
    }
    for command in ("backlog list", "status", "log", "follow --all", "report", "report --markdown"):
        shown[command] = rauf(*command.split()).text
    for place, output in shown.items():
        assert "<xmp>" in output, place
        assert not CONTROLS.search(output) and not re.search("(?m)^FORGED", output), place
    for part in ("--no-color", "--prompt", "--transcript", "--checks", "--diff"):
        result = rauf("backlog", "show", part, "--", FAILS)
        assert "<xmp>" in result.out and not CONTROLS.search(result.out), result.text
    assert "<xmp>" not in MarkdownIt().enable("table").render(shown["report --markdown"])
    assert not CONTROLS.search(project.git("log", "--all", "--format=%B"))
    saved = project.git("for-each-ref", "--format=%(refname)", "refs/rauf").split("\n")
    assert len(saved) == 2 and all(re.fullmatch(r"[\w/.-]+", ref) for ref in saved)

    run_id = rauf("report", "--json").json["run"]["id"]
    links = [f"items/{quote(item_id, safe='')}" for item_id in (DONE, ASKS, FAILS)]
    links += [f"backlog/edit/{quote(ASKS, safe='')}", f"runs/{run_id}"]
    for page in ("", "backlog", "backlog/board", *links):
        html = shared_server.get(f"/projects/harmful-text/{page}").text
        assert "&lt;xmp&gt;" in html and "<xmp>" not in html, page
    for route in ("backlog", "report"):
        response = shared_server.get(f"/api/projects/harmful-text/{route}")
        assert response.headers["Content-Type"] == "application/json"
        assert json.dumps(DONE) in response.text and not CONTROLS.search(response.text), route
    assert not (home / "hit").exists()
