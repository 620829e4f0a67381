import html
import json
import os
import re
import shutil
import subprocess

import pytest

from support.bags import drive_messages, write_bag
from support.cli import figures
from support.fields import field, scenario

PLANTED = "<img src=x onerror=alert(1)>{{7*7}}"
PROBE = """<iframe src="report.html" style="width:%dpx;height:800px;border:0" onload="
  const page = this.contentDocument;
  document.body.textContent = JSON.stringify({
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    images: [...page.images].map(image => image.naturalWidth),
    drawn: [...page.querySelectorAll('path')].filter(path => path.getBBox().width > 100).length,
    requests: this.contentWindow.performance.getEntriesByType('resource').length,
    text: page.body.innerText})"></iframe>"""


def in_chromium(folder, width):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    (folder / "probe.html").write_text(PROBE % width)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync allow-file-access-from-files dump-dom"
    flags += " no-sandbox" * (os.geteuid() == 0)
    command = [
        chromium,
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={folder / 'profile'}",
    ]
    dom = subprocess.check_output(
        [*command, (folder / "probe.html").as_uri()], text=True, timeout=120
    )
    page = json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))
    assert page["overflow"] <= 0
    assert page["requests"] == 0
    assert page["images"]
    assert all(page["images"])
    return page


@pytest.fixture(scope="module")
def drive_report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    bag = write_bag(folder / PLANTED, drive_messages(scenario(on=field(3, 1.5), speed=3)))
    figures("run", bag, "--crop", "peanut", "--out", folder / "out")
    return folder / "out"


@pytest.mark.parametrize("width", [360, 1280])
def test_a_drive_s_report_stands_alone_fits_the_screen_and_keeps_names_as_text(drive_report, width):
    page = in_chromium(drive_report, width)
    assert page["drawn"] >= 6
    order = (
        PLANTED,
        "herbicide saved",
        "The drive",
        "would have landed",
        "Fractal",
        "Holds",
        "worst frames",
    )
    places = [page["text"].index(words) for words in order]
    assert places == sorted(places)


def test_an_evaluation_s_report_shows_the_errors(tmp_path, dataset):
    figures("evaluate", dataset, "--crop", "peanut", "--against", "peanut", "--out", tmp_path)
    text = in_chromium(tmp_path, 360)["text"]
    assert "crop called weed" in text
    assert "better on 0 and worse on 0 of 4" in text
