"""Every page, in a real browser."""

import re

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from tools.checkers import AXE

SERIOUS = """async () => (await axe.run({resultTypes: ["violations"]})).violations
    .filter(rule => ["serious", "critical"].includes(rule.impact))
    .flatMap(rule => rule.nodes.map(node => `${rule.id}: ${node.html.slice(0, 120)}`))"""
WIDE, PHONE = {"width": 1400, "height": 900}, {"width": 375, "height": 700}


def test_a_page_loads_whole_and_asks_nothing_of_any_other_site(tab, site, each_page):
    faults = []

    def refuse(route):
        faults.append(f"an outside request: {route.request.url}")
        route.abort()

    tab.route(lambda url: not url.startswith(site), refuse)
    tab.on("pageerror", lambda error: faults.append(error.message))
    tab.on("response", lambda reply: reply.status < 400 or faults.append(f"missing: {reply.url}"))
    tab.goto(site + each_page)  # waits for "load": the network can be idle before parsing ends
    tab.wait_for_load_state("networkidle")
    assert faults == []
    assert tab.locator(".math:not(:has(.katex)), .katex-error").all_inner_texts() == []


@pytest.mark.parametrize(
    ("scheme", "screen"),
    [("light", WIDE), ("dark", WIDE), ("dark", PHONE)],
    ids=["light", "dark", "phone"],
)
def test_a_page_fits_the_screen_and_passes_axe(tab, site, each_page, scheme, screen):
    tab.emulate_media(color_scheme=scheme)
    tab.set_viewport_size(screen)
    tab.goto(site + each_page)
    tab.evaluate("document.fonts.ready")
    assert tab.locator(f"body.quarto-{scheme}").count() == 1
    assert tab.evaluate("document.documentElement.scrollWidth") <= screen["width"]
    tab.add_script_tag(path=AXE)
    assert tab.evaluate(SERIOUS) == []


@pytest.mark.parametrize(("name", "start"), [("PDF", b"%PDF"), ("Source", b"\x1f\x8b")])
def test_a_download_in_the_sidebar_shows_its_name(tab, site, name, start):
    tab.goto(site + "chapters/01-engine.html")
    link = tab.get_by_label(f"Download {name}")
    assert link.evaluate("link => getComputedStyle(link, '::after').content") == f'"{name}"'
    assert tab.request.get(link.evaluate("link => link.href")).body().startswith(start)


def test_the_first_key_offers_to_skip_to_the_text(tab, site):
    tab.goto(site + "chapters/01-engine.html")
    tab.keyboard.press("Tab")
    expect(tab.locator(":focus")).to_have_text("Skip to the text")
    assert tab.locator(":focus").bounding_box()["width"] > 100
    tab.keyboard.press("Enter")
    tab.keyboard.press("Tab")
    expect(tab.locator("main :focus")).to_be_visible()


def test_the_copy_button_shows_without_a_pointer_and_hides_no_code(tab, site):
    tab.set_viewport_size(PHONE)
    tab.goto(site + "chapters/01-engine.html")
    block = tab.locator(".code-copy-outer-scaffold").first
    icon = block.locator(".code-copy-button > .bi")
    assert "url(" in icon.evaluate("icon => getComputedStyle(icon, '::before').backgroundImage")
    button, code = (block.locator(part).bounding_box() for part in ("button", "code"))
    assert button["y"] + button["height"] <= code["y"] + 2


def test_no_figure_is_described_by_a_shade_that_the_dark_theme_reverses(book, each_page):
    main = BeautifulSoup((book / each_page).read_bytes(), "html.parser").main
    shade = r"\b(?:black|white|dark|darker|darkest|lighter|lightest|pale|paler)\b"
    described = [each.get("alt") or each.text for each in main.select("figcaption, img")]
    assert [text for text in described if re.search(shade, text, re.I)] == []
    assert re.findall(rf"{shade} (?:line|curve|dot|point|bar|band|cell|square)", main.text) == []


def test_the_switch_darkens_the_page_and_its_figures(tab, site):
    tab.goto(site + "chapters/01-engine.html")
    tab.locator(".quarto-color-scheme-toggle").click()
    assert tab.locator("body.quarto-dark").count() == 1
    expect(tab.locator("main img").first).not_to_have_css("filter", "none")
