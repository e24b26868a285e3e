"""The report, in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from bw_envs import load_task
from judging import command
from logged import record
from playing import call, code

HTML = "</pre></script><img src=x onerror=document.title='run'><b id=planted>"
FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    log, output = tmp_path_factory.mktemp("log"), tmp_path_factory.mktemp("site")
    record(log, "table_lamp", "floating")
    record(log, "gallery_plinth")
    named = call("add_primitive", shape="cube", name=HTML[-60:], location=[0, 0, 0.9])
    record(log, "caster_stool", [code(f"print({HTML!r})"), named, HTML, call("submit")])
    record(log, "bar_chart", load_task("bar_chart").solution[:1])
    assert command("report", log, "--output", output).exit_code == 0
    return log, output


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not path:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def page(browser, site):
    page, problems = browser.new_page(offline=True), []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on(
        "requestfailed", lambda request: request.failure == "net::ERR_ABORTED" or problems.append(request.url)
    )
    page.goto((site[1] / "index.html").as_uri())
    yield page
    page.close()
    assert not problems


def test_the_table_sorts_and_filters(page):
    def tasks():
        return [
            text.strip()
            for text in page.locator("#episodes tbody tr:visible td:nth-child(2)").all_inner_texts()
        ]

    page.get_by_role("button", name="Score").click()
    assert tasks() == ["bar_chart", "caster_stool", "table_lamp", "gallery_plinth"]
    page.get_by_role("button", name="Score").click()
    assert tasks()[0] == "gallery_plinth"
    page.fill("#filter", "PRODUCTS lamp")
    assert tasks() == ["table_lamp"] and page.locator("svg circle").count() == 3


def test_an_episode_has_its_steps_views_and_verdicts(page):
    page.get_by_role("link", name="table_lamp", exact=True).click()
    shown = page.locator(".step:visible h3")
    assert "submit" in shown.inner_text()
    page.locator("#slider").fill("2")
    assert (
        shown.inner_text().startswith("Step 2")
        and "name='Body'" in page.locator(".step:visible .code").inner_text()
    )
    page.locator("#defects tr", has_text="floating").get_by_role("link").click()
    assert shown.inner_text().startswith("Step 1")
    page.wait_for_load_state("load")
    pictures = page.locator(".pictures img").evaluate_all("all => all.map(each => each.naturalWidth)")
    assert len(pictures) == 3 + 8 and min(pictures) > 0
    assert (page.locator("#verdicts .fail").count() > 0) and page.locator("#ratings tr").count() == 8


def test_what_a_policy_wrote_stays_text(page):
    page.get_by_role("link", name="caster_stool", exact=True).click()
    page.locator("#slider").fill("1")
    assert page.locator(".step:visible .result").inner_text().strip() == HTML
    assert "<b id=planted>" in page.locator("#defects").inner_text()
    assert page.locator("#planted").count() == 0 and page.title() != "run"


def test_other_files_are_not_written_over(site, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(ValueError, match="other files"):
        command("report", site[0], "--output", tmp_path)
    assert (tmp_path / "index.html").read_text() == "mine"
