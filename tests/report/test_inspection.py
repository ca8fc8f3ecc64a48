"""The inspection report, in a real browser."""

import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

import heatlens
from heatlens.detect.indications import Region, measure
from heatlens.inspection import Inspection
from heatlens.io.labels import CLASS_NAMES, NOT_INSPECTED, PALETTE
from heatlens.maps import Map
from heatlens.report.inspection import report_html
from heatlens.report.result import Curve, Detectable
from heatlens.simulation import demo_scene, simulate

HOSTILE = "</style></title>\"'><img src=x onerror=alert(1)><script>alert(2)</script>{{ 7 * 7 }}"
TIMES = np.geomspace(0.1, 40, 20)


def disc(shape, number, x, y, radius, name="subsurface", pixel_mm=0.5):
    window = tuple(
        slice(max(at - radius, 0), min(at + radius + 1, side)) for at, side in zip((y, x), shape, strict=True)
    )
    rows, columns = np.ogrid[window]
    region = Region(window, np.hypot(columns - x, rows - y) <= radius)
    known = {"snr": 25.0, "contrast": 0.1, "pixel_mm": pixel_mm, "diameter_interval_px": (1.8 * radius, 2.2 * radius)}
    depths = {"depth_mm": 1.25, "depth_interval_mm": (1.1, 1.4)} if pixel_mm else {}
    return replace(measure(name, region, np.ones(shape, bool), **known, **depths), id=number)


def made(shape=(120, 160), count=4, radius=4, names=("subsurface",), pixel_mm=0.5, **changes):
    """Return a result with `count` round indications at random places."""
    rng = np.random.default_rng(1)
    places = sorted(rng.integers(0, shape, (count, 2)).tolist())
    found = [disc(shape, n, x, y, radius, names[n % len(names)], pixel_mm) for n, (y, x) in enumerate(places, 1)]
    ramp = np.broadcast_to(np.linspace(0, 100, shape[1], dtype=np.float32), shape)
    facts = {"name": "plate.seq", "format": "FLIR", "frames": 400, "rows": shape[0], "columns": shape[1], "fps": 10.0}
    result = Inspection(
        verdict="indications",
        reasons=("Some were found.",),
        classes=np.zeros(shape, np.uint8),
        class_names=CLASS_NAMES,
        maps=(Map("rise", "Rise", "K", ramp), Map("slope", "Slope", "", rng.normal(size=shape).astype(np.float32))),
        recording=facts | {"unit": "degC", "complete": True, "metadata": {}},
        settings={"pixel_mm": pixel_mm},
        time_unit="s",
        indications=tuple(found),
        curves={one.id: Curve(TIMES, TIMES**-0.4, TIMES**-0.5) for one in found},
        detectable=(Detectable(1, 0.5, 4, 2), Detectable(4, 1, None, None)),
        deepest_mm=0.5,
    )
    return replace(result, **changes)


def hostile():
    result = made(names=(HOSTILE, "W" * 500), class_names=CLASS_NAMES | {3: HOSTILE}, warnings=(HOSTILE,))
    metadata = {HOSTILE: HOSTILE, "long": "x" * 100_000} | {f"key {n}": n for n in range(500)}
    recording = result.recording | {"name": HOSTILE + "\udcff\u202e" + "n" * 200, "metadata": metadata}
    return replace(result, recording=recording, settings=result.settings | {"reference": HOSTILE, "model": HOSTILE})


CASES = {
    "plain": made,
    "no indications": lambda: made(count=0, verdict="none-found"),
    "no millimetres": lambda: made(pixel_mm=None, time_unit="frames", deepest_mm=None, detectable=()),
    "no curves": lambda: made(curves={}),
    "crowded": lambda: made((256, 320), 300, verdict="reject", reasons=tuple(f"Reason {n}." for n in range(300))),
    "tiny": lambda: made((16, 16), 3, 2),
    "covered": lambda: made((16, 16), 2, 30),
    "large": lambda: made((1024, 1280), 12, 3, pixel_mm=0.02),
    "wide": lambda: made((16, 1280), 120),
    "tall": lambda: made((1280, 16), 120),
    "hostile": hostile,
    "unheated": lambda: heatlens.inspect(np.random.default_rng(0).normal(20, 0.02, (60, 40, 50)), fps=10),
}


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome", "chrome", "msedge")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("no Chromium, Chrome or Edge is on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser, tmp_path):
    """Open a result's saved report. The test fails if the page asks for anything, complains or opens a dialog."""
    page, troubles = browser.new_page(viewport={"width": 1100, "height": 900}), []
    page.on("request", lambda request: request.url.endswith("/report.html") or troubles.append(request.url))
    page.on("console", lambda message: troubles.append(message.text))
    page.on("pageerror", lambda error: troubles.append(error.message))
    page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))

    def open_report(content):
        file = tmp_path / "report.html"
        file.write_text(content if isinstance(content, str) else report_html(content), encoding="utf-8")
        page.goto(file.as_uri())
        return page

    yield open_report
    page.close()
    assert troubles == []


@pytest.fixture(scope="module")
def inspected():
    return heatlens.inspect(simulate(demo_scene()).recording, pixel_mm=0.8, material="gfrp")


def boxes(page, selector):
    """Return (left, top, right, bottom) of each element that shows."""
    script = """all => all.map(one => one.getBoundingClientRect()).filter(box => box.width)
        .map(box => [box.left, box.top, box.right, box.bottom])"""
    return np.array(page.eval_on_selector_all(selector, script)).reshape(-1, 4)


def seen(page, tmp_path, selector="#picture-0"):
    page.locator(selector).screenshot(path=tmp_path / "seen.png")
    with Image.open(tmp_path / "seen.png") as image:
        return np.asarray(image.convert("RGB")).astype(int)


@pytest.mark.parametrize("case", CASES)
def test_every_case_fits_the_screen_with_clear_labels(show, case):
    result = CASES[case]()
    page = show(result)
    assert not re.search(r"\b(None|nan|inf)\b", page.inner_text("body"))
    assert page.locator("#indications tbody tr").count() == len(result.indications)
    assert page.locator("#curves figure").count() == len(result.curves)
    for width in (1100, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        labels, (drawing,) = boxes(page, ".label rect"), boxes(page, "#drawing")
        assert len(labels) == len(result.indications)
        assert (labels[:, :2] >= drawing[:2] - 1).all() and (labels[:, 2:] <= drawing[2:] + 1).all()
        overlap = (labels[:, None, :2] < labels[:, 2:]).all(axis=2)
        assert (overlap & overlap.T).sum() == len(labels)  # each with itself alone

        (picture,) = boxes(page, "#picture-0")
        zoom = (picture[2] - picture[0]) / result.classes.shape[1]
        for one in result.indications:
            corner = [one.region.window[1].start, one.region.window[0].start]
            places = (np.argwhere(one.region.mask)[:, None, ::-1] + corner + 0.5) * zoom + picture[:2]
            assert not ((places > labels[:, :2]) & (places < labels[:, 2:])).all(axis=2).any()


def test_the_table_matches_result_json(show, inspected, tmp_path):
    inspected.save(tmp_path / "out")
    saved = json.loads((tmp_path / "out" / "result.json").read_text(encoding="utf-8"))
    page = show((tmp_path / "out" / "report.html").read_text(encoding="utf-8"))
    rows = page.eval_on_selector_all("#indications tbody tr", "all => all.map(r => [...r.cells].map(c => c.innerText))")
    assert len(rows) >= 9
    for (number, name, *cells), one in zip(rows, saved["indications"], strict=True):
        assert (int(number), name) == (one["id"], one["class"])
        keys = "diameter_mm diameter_low_mm diameter_high_mm depth_mm depth_low_mm depth_high_mm x_mm y_mm length_mm"
        values = [*(one[key] for key in [*keys.split(), "width_mm", "area_mm2"]), 100 * one["contrast"], one["snr"]]
        written = re.findall(r"-?[\d.]+", " ".join(cells).replace("−", "-"))
        for text, value in zip(written, [value for value in values if value is not None], strict=True):
            assert float(text) == pytest.approx(
                value, abs=0.51 * 10 ** -len(text.partition(".")[2]) + 1e-4 * abs(value)
            )
    assert saved["reasons"][0] in page.locator("main > :first-child").inner_text()
    assert heatlens.__version__ in page.inner_text("footer")


def test_maps_switch_by_mouse_and_keyboard(show, inspected, tmp_path):
    page, pictures = show(inspected), set()
    for index, one in list(enumerate(inspected.maps))[:4]:
        page.locator(".choices label").nth(index).click()
        assert page.locator(".viewer figcaption .map:visible b").all_inner_texts() == [one.title]
        assert page.locator("#drawing .map:visible").count() == page.locator(".colour-bar:visible").count() == 1
        pictures.add(seen(page, tmp_path, "#drawing").tobytes())
    assert len(pictures) == 4
    page.keyboard.press("ArrowDown")
    assert page.inner_text(".viewer figcaption .map:visible b") == inspected.maps[4].title
    page.uncheck("#show-outlines")
    assert page.locator(".outline:visible, .label:visible").count() == 0


@pytest.mark.parametrize("shape", [(120, 160), (1024, 1280)])
def test_the_colour_bar_reads_the_picture(show, tmp_path, shape):
    result = made(shape, 0)
    page = show(replace(result, maps=(result.maps[0], replace(result.maps[0], name="slope"))))
    page.locator(".choices label").nth(1).click()
    picture, bar = seen(page, tmp_path, "#picture-1"), seen(page, tmp_path, ".colour-bar:visible")
    ticks, (box,) = page.locator(".colour-bar:visible span"), boxes(page, ".colour-bar")
    assert ticks.count() >= 3
    for text, tick in zip(ticks.all_inner_texts(), boxes(page, ".colour-bar span"), strict=True):
        on_bar = bar[len(bar) // 2, round((tick[0] + tick[2]) / 2 - box[0])]
        assert np.abs(picture[100, round(float(text) / 100 * picture.shape[1])] - on_bar).max() < 12


@pytest.mark.parametrize("shape", [(120, 160), (40, 900)])
def test_outlines_rulers_and_scale_bar_agree(show, shape):
    page = show(made(shape, 0, indications=(disc(shape, 1, 100, 20, 15),)))
    (picture,), (outline,), (bar,) = (boxes(page, name) for name in ("#picture-0", ".outline", ".scale-bar"))
    pixel = (picture[2] - picture[0]) / shape[1]
    assert (outline[:2] + outline[2:]) / 2 == pytest.approx(picture[:2] + pixel * np.array([100.5, 20.5]), abs=1)
    length, unit = page.inner_text(".scale-bar").split()
    assert (bar[2] - bar[0], unit) == (pytest.approx(float(length) / 0.5 * pixel, abs=1), "mm")
    for axis, ruler in enumerate((".across span", ".down span")):
        ticks, values = boxes(page, ruler), np.array(page.locator(ruler).all_inner_texts(), float)
        assert ticks[:, axis::2].mean(axis=1) == pytest.approx(picture[axis] + (values / 0.5 + 0.5) * pixel, abs=1)


def test_what_was_not_inspected_is_hatched_and_counted(show, tmp_path):
    classes = np.zeros((120, 160), np.uint8)
    classes[:, :40] = NOT_INSPECTED
    page = show(made(count=0, classes=classes, not_inspected={"saturated or dead": 4800}))
    stripes = np.ptp(seen(page, tmp_path)[5:-5, 5:-5, 0], axis=0) > 40
    assert stripes[: len(stripes) // 5].all() and not stripes[len(stripes) // 4 + 5 :].any()
    assert page.inner_text("#not-inspected tbody").split() == ["Saturated", "or", "dead", "4,800", "25.0", "%"]
    assert "any size could be missed" in page.inner_text("#detectable")


def test_an_unheated_part_is_not_said_to_have_no_flaws(show):
    page = show(CASES["unheated"]())
    assert page.inner_text("#verdict h2") == "Inconclusive"
    assert page.locator(".tiles").count() == 0
    assert "missed at any depth" in page.inner_text("#coverage")
    assert "lamps" in page.inner_text("#advice")


def test_hostile_text_stays_text(show):
    page = show(hostile())
    assert page.locator("script, img").count() == 0
    assert page.inner_text(".subtitle").startswith(HOSTILE + "\ufffd\ufffd")
    assert page.inner_text("#warnings li") == HOSTILE
    assert page.inner_text("#record").count(HOSTILE) == 4
    assert HOSTILE[:50] in page.inner_text("#indications")


def test_a_models_own_classes_have_the_colours_of_the_class_map(show):
    page = show(made(count=2, names=("void", "crack"), class_names=CLASS_NAMES | {3: "crack", 4: "void"}))
    strokes = page.eval_on_selector_all(".outline", "all => all.map(one => getComputedStyle(one).stroke)")
    assert strokes == ["rgb({}, {}, {})".format(*PALETTE[code]) for code in (3, 4)]
    assert page.locator(".legend bdi").all_inner_texts() == ["crack", "void"]


def test_no_reason_is_lost(show):
    page = show(CASES["crowded"]())
    assert page.locator("#verdict li, #more-reasons li").all_inner_texts() == [f"Reason {n}." for n in range(300)]


def test_it_prints_on_a4_with_every_map(show, inspected):
    page = show(inspected)
    pdf = page.pdf(prefer_css_page_size=True)
    sheets = np.array(re.findall(rb"/MediaBox \[0 0 ([\d.]+) ([\d.]+)\]", pdf), float)
    assert 3 <= len(sheets) <= 6 and np.allclose(sheets, (595, 842), atol=1)
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 673, "height": 1001})  # A4 within its margins
    assert page.evaluate("document.documentElement.scrollWidth") <= 673
    assert boxes(page, "#part")[0, 3] < 1001
    assert page.locator("#gallery figure:visible").count() == len(inspected.maps)
    assert not page.is_visible(".controls")


def test_a_notebook_shows_it_and_keeps_its_own_style(show):
    page = show(f"<!DOCTYPE html><h2>Notebook</h2>{hostile()._repr_html_()}")
    report = page.frame_locator("iframe")
    assert report.locator("#verdict h2").inner_text() == "Indications found"
    report.locator(".choices label").nth(1).click()
    assert report.locator(".viewer figcaption .map:visible b").inner_text() == "Slope"
    assert page.eval_on_selector("h2", "one => getComputedStyle(one).borderBottomWidth") == "0px"
