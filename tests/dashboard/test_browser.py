import json

from playwright.sync_api import expect

from loops.records.runs import run_ids
from tests.support.project import item


def test_a_hand_edit_shows_and_spares_what_the_user_is_doing(site, tab):
    shop = site.project()
    items = [item(f"{n:03}") for n in range(1, 46)]
    shop.set_items(*items)
    tab.goto("/projects/shop/backlog")
    tab.get_by_label("Select item 040").check()
    tab.locator("#item-041 a").select_text()
    scrolled = tab.evaluate("scrollY")

    items[43]["title"] = "Edited by hand"
    shop.set_items(*items)

    expect(tab.locator("#item-044")).to_contain_text("Edited by hand")
    assert tab.evaluate("[scrollY, String(getSelection())]") == [scrolled, "Item 041"]
    assert scrolled > 0
    tab.get_by_role("button", name="P1").click()
    expect(tab.locator("#bulk tbody tr").first).to_contain_text("Item 040")
    assert [key for key, stored in shop.items().items() if stored["priority"] == 1] == ["040"]


def test_an_open_form_cannot_overwrite_a_newer_edit(site, tab):
    shop = site.project()
    shop.set_items(item("001"))
    tab.goto("/projects/shop/items/001")
    tab.keyboard.press("e")
    tab.get_by_label("Title").fill("Mine")
    shop.set_items(item("001", "Theirs"))
    expect(tab.locator("h2.subject")).to_contain_text("Theirs")

    tab.keyboard.press("Enter")

    expect(tab.get_by_role("alert")).to_contain_text("has changed since you opened it")
    expect(tab.get_by_label("Title")).to_have_value("Mine")
    assert shop.items()["001"]["title"] == "Theirs"
    tab.get_by_role("button", name="load the new version").click()
    expect(tab.get_by_label("Title")).to_have_value("Theirs")


def test_filtering_sorting_and_deleting(site, tab):
    shop = site.project()
    shop.set_items(item("001", "Red apple"), item("002", "Pear"), item("003", "Green apple"))
    tab.goto("/projects/shop/backlog")
    tab.keyboard.press("/")
    tab.keyboard.type("apple")
    expect(tab.locator("td.main a")).to_have_text(["Red apple", "Green apple"])
    tab.get_by_role("link", name="Title").click()
    expect(tab.locator("td.main a")).to_have_text(["Green apple", "Red apple"])

    tab.get_by_label("Select all").check()
    tab.get_by_role("button", name="Delete").click()

    expect(tab.get_by_text("No item matches")).to_be_visible()
    assert list(shop.items()) == ["002"]


def test_an_upload_is_previewed_and_then_imported(site, tab, tmp_path):
    shop = site.project()
    (tmp_path / "todo.md").write_text("- [ ] One\n- [ ] Two\n")
    tab.goto("/projects/shop/backlog/import")
    tab.get_by_label("File").set_input_files(tmp_path / "todo.md")
    tab.get_by_role("button", name="Preview").click()
    expect(tab.locator(".preview")).to_contain_text("2 new items")
    assert shop.items() == {}

    tab.get_by_role("button", name="Import 2 items").click()

    expect(tab.locator("#bulk td.main a")).to_have_text(["One", "Two"])


def test_saving_settings_changes_only_what_was_edited(site, tab):
    shop = site.project()
    shop.set_verify("cd web\nmake check")
    tab.goto("/projects/shop/settings")
    shop.set_options(sessionTimeout=5)
    tab.get_by_label("Model").fill("small")
    tab.get_by_label("Sweep automatically").check()
    tab.get_by_label("Sweep after").fill("soon")
    tab.get_by_role("button", name="Save the settings").click()
    expect(tab.locator("#id_sweep_min_age_days_error")).to_contain_text("valid integer")

    marker = shop.read_json(".rauf.json")
    assert marker["profile"]["verify"] == "cd web\nmake check"
    wanted = {"sessionTimeout": 5, "model": "small", "autoSweep": True}
    assert wanted.items() <= marker["options"].items()


def test_the_theme_applies_at_once_and_is_stored(site, tab):
    tab.goto("/settings")
    tab.get_by_label("Theme").select_option("dark")
    tab.get_by_role("button", name="Save the settings").click()

    expect(tab.locator("html")).to_have_css("color-scheme", "dark")
    assert json.loads((site.home / "config.json").read_text())["theme"] == "dark"


def test_every_page_fits_a_phone_and_runs_no_markup(site, tab):
    hostile = "<img src=x onerror=alert(1)><script>alert(1)</script>" + "long" * 40
    shop = site.project()
    shop.set_agent(f"echo '{hostile}' | tee new.html; echo RAUF_DONE")
    shop.set_items(
        item("001", hostile, description=hostile, acceptanceCriteria=[hostile]),
        item("002", hostile, status="blocked", blockedReason=hostile, needsHuman=True),
        item("003", hostile, dependsOn=["001", "002"]),
    )
    shop.write(".rauf/progress.md", hostile)
    shop.run()
    (run,) = run_ids(shop.layout)
    own = ["", "items/001", "items/002", "runs", f"runs/{run}", "notes", "settings", "backlog"]
    own += [f"backlog/{name}" for name in ("board", "graph", "forecast", "archive", "plan")]
    shared = ["/", "/search?q=img", "/settings", "/install", "/new"]
    tab.set_viewport_size({"width": 360, "height": 740})

    for path in (*shared, *(f"/projects/shop/{name}" for name in own)):
        assert tab.goto(path).ok, path
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360, path
        assert tab.locator("main :is(img, script)").count() == 0, path
