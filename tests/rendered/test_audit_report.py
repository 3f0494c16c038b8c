"""The audit's HTML report in Chromium, at phone, desktop and print widths."""

import base64
import re

import numpy as np
import pandas as pd
import pytest

from nbcode.audit import as_html, audit

GET_CONTENT_WIDTH = """() => Math.max(...[...document.querySelectorAll("main *")].map(
    element => element.getBoundingClientRect().left + element.scrollWidth))"""


@pytest.fixture(scope="module", params=[2, 4, 6], ids="{} classes".format)
def page(request, tmp_path_factory):
    rng = np.random.default_rng(0)
    y = rng.integers(request.param, size=400)
    numbers = np.tile(rng.normal(y, size=(8, 400)), (3, 1)) + rng.normal(0, 0.2, (24, 400))
    table = pd.DataFrame(1e6 * numbers.T).add_prefix(
        "average_monthly_spend_in_dollars_over_period_"
    )
    table["copy_" * 12] = table.iloc[:, 0]
    table["kind"] = [f"{label}_a_class_with_a_long_unbroken_name" for label in y]
    table.to_csv(path := tmp_path_factory.mktemp("audit") / "customers.csv", index=False)
    return as_html(audit(path, "kind"))


@pytest.mark.parametrize(("width", "media"), [(375, "screen"), (1280, "screen"), (680, "print")])
def test_summary_fits_the_first_screen_and_the_page_is_legible(tab, page, width, media):
    tab.set_viewport_size({"width": width, "height": 667})
    tab.emulate_media(media=media)
    tab.set_content(page)
    next_step_box = tab.locator("p", has_text="Next:").bounding_box()
    assert next_step_box["y"] + next_step_box["height"] < 560  # viewport height of a small phone
    assert tab.evaluate(GET_CONTENT_WIDTH) <= width
    images = tab.eval_on_selector_all("img", "all => all.map(e => [e.currentSrc, e.width])")
    assert len(images) == 2
    for source, displayed_width in images:
        svg = base64.b64decode(source.partition(",")[2]).decode()
        min_font_size = min(map(float, re.findall(r"font(?:-size)?:[^;\"]*?([\d.]+)px", svg)))
        svg_width = float(re.search(r'viewBox="0 0 ([\d.]+)', svg)[1])
        assert min_font_size * displayed_width / svg_width >= 11
