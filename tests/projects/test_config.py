import json

import pytest


@pytest.mark.parametrize(
    ("key", "typed", "value"),
    [
        ("port", "8000", 8000),
        ("theme", "Dark", "dark"),
        ("defaultProvider", "codex", "codex"),
        ("providers", '{"codex": {"networkAccess": false}}', {"codex": {"networkAccess": False}}),
    ],
)
def test_a_setting_is_stored_and_reset(rauf, home, key, typed, value):
    default = rauf("config", "get", key).out
    assert rauf("config", "set", key, typed).code == 0
    assert json.loads((home / ".rauf/config.json").read_text())[key] == value
    assert rauf("config", "get", key, "--json").json["value"] == value
    assert rauf("config", "list", "--json").json[key] == value
    rauf("config", "set", key, "")
    assert rauf("config", "get", key).out == default


def test_the_root_is_stored_as_a_whole_path(rauf, home):
    rauf("config", "set", "rootDirectory", "~/bin")
    assert rauf("config", "get", "rootDirectory").out == f"{home.resolve()}/bin\n"


def test_the_list_keeps_providers_settings_off_the_screen(rauf):
    rauf("config", "set", "providers", '{"mine": {"env": {"KEY": "made-up"}}}')
    shown = rauf("config").out
    assert "mine" in shown and "made-up" not in shown


@pytest.mark.parametrize(
    ("key", "value"), [("port", "99999"), ("theme", "red"), ("rootDirectory", "~/gone"), ("x", "1")]
)
def test_a_bad_setting_is_not_stored(rauf, home, key, value):
    assert rauf("config", "set", key, value).code == 2
    assert not (home / ".rauf/config.json").exists()
