import json
import socket
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from support.advice import PLANTED, case, check
from support.bags import drive_messages, write_bag
from support.cli import ROOT, call, figures, refusal
from support.fields import scenario
from weed_perception.advice.advisor import advise, as_text
from weed_perception.advice.field import FieldSummary
from weed_perception.advice.products import read_products
from weed_perception.advice.prose import is_harmless
from weed_perception.settings import Advice

EXAMPLE = ROOT / "config/products.example.csv"
TABLE = read_products(EXAMPLE)
FIELD = FieldSummary("peanut", {"Fat_Hen": 9, "unknown": 1}, {"weed": 0.1}, {"weed": 1.3}, 100, 20)
GOOD = {"reason": "It controls fat hen and is safe on the crop.", "score": 2}


@contextmanager
def mock_server(reply):
    """`reply` gives a status and chunks of the body. Yields the address and the requests."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            status, chunks = reply(requests[-1])
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            with suppress(ConnectionError):
                for chunk in chunks:
                    self.wfile.write(chunk)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


def saying(answer):
    body = {"choices": [{"message": {"content": json.dumps(answer)}}]}
    return lambda request: (200, [json.dumps(body).encode()])


def dripping(request):
    return 200, (time.sleep(0.1) or b" " for _ in range(600))


@given(st.integers(0, 10**6))
def test_code_alone_gives_just_the_eligible_products_and_their_amounts(seed):
    check(advise(*case(seed), Advice()), *case(seed))


def test_the_few_names_from_a_model_that_does_not_know_the_field_are_not_believed():
    advice = advise(TABLE, replace(FIELD, species={"Fat_Hen": 9, "unknown": 50}), Advice())
    assert [product["name"] for product in advice["products"]] == ["Mythical Spot"]
    assert advice["species"] == {"unknown": 59}


def test_nothing_eligible_is_an_answer_and_asks_no_server():
    with mock_server(saying({})) as (url, requests):
        for field in replace(FIELD, crop="bean"), replace(FIELD, species={}, cover={"weed": 0}):
            advice = advise(TABLE, field, Advice(server=url))
            assert "No product in the table is eligible" in as_text(advice)
            assert len(advice["ineligible"]) == len(TABLE)
    assert requests == []


def test_the_model_ranks_and_explains_and_gets_pictures_only_if_it_takes_them():
    answer = saying({"A": GOOD, "B": GOOD | {"score": 5}})
    field = replace(FIELD, pictures=[np.zeros((40, 40, 3), np.uint8)] * 2)
    with mock_server(lambda r: (500, []) if "image_url" in r else answer(r)) as (url, requests):
        advice = advise(TABLE, field, Advice(server=f"{url}/v1/"))
    assert [p["name"] for p in advise(TABLE, field, Advice())["products"]] == [
        "Mythical Spot",
        "Examplex",
    ]
    assert [(p["name"], p["reason"]) for p in advice["products"]] == [
        (name, GOOD["reason"]) for name in ("Examplex", "Mythical Spot")
    ]
    assert [request.count("data:image/jpeg") for request in requests] == [2, 0]
    assert "1.3" in requests[1] and "Examplex" not in requests[1]


@pytest.mark.parametrize(
    "reason",
    [
        "Use glyphosate instead of this.",
        "Ranger would be a better choice.",
        "Roundup would be a better choice.",
        "This is good, but Total Control is better.",
        "It works best at 3 L/ha on this field.",
        "It works best at three litres a hectare.",
        "Apply double the usual rate here.",
        "It is best with some nonesuchine.",
        "It is also safe on maize in this field.",
        "It is good.\x1b[2J It is safe.",
        *PLANTED,
    ],
)
def test_an_answer_that_names_another_product_or_rate_is_discarded(reason):
    with mock_server(saying({"A": GOOD, "B": GOOD | {"reason": reason}})) as (url, _):
        advice = advise(TABLE, FIELD, Advice(server=url))
    assert advice["products"] == advise(TABLE, FIELD, Advice())["products"]
    assert "discarded" in advice["notes"][0]


def test_a_product_named_in_plain_words_is_caught_by_the_table():
    assert is_harmless("The clear field is better.", [], [])
    assert not is_harmless("The clear field is better.", [], ["Clear-Field"])


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (dripping, "within 2 s"),
        (lambda request: (200, [b"<html>"]), "not a chat completion"),
        (lambda request: (200, [b'{"choices": []}']), "not a chat completion"),
        (lambda request: (200, [b"x" * 10**6]), "over 200000 bytes"),
        (lambda request: (307, []), "status 307"),
        (saying({"A": GOOD, "B": GOOD, "Killzall": GOOD}), "not about the products"),
        (saying({"A": GOOD, "B": GOOD | {"rate": "9 L/ha"}}), "schema"),
        (saying([1]), "not about the products"),
    ],
)
def test_a_server_that_fails_costs_only_the_prose(reply, words):
    with mock_server(reply) as (url, requests):
        advice = advise(TABLE, FIELD, Advice(server=url, timeout=2))
    assert advice["products"] == advise(TABLE, FIELD, Advice())["products"]
    assert words in advice["notes"][0]
    assert len(requests) == 1


def test_a_server_that_is_down_is_reported_and_no_proxy_is_asked(monkeypatch):
    with socket.socket() as unheard, mock_server(saying({})) as (proxy, requests):
        unheard.bind(("127.0.0.1", 0))
        for name in "http_proxy", "all_proxy":
            monkeypatch.setenv(name, proxy)
        monkeypatch.setenv("no_proxy", "")
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        assert "cannot be reached" in advise(TABLE, FIELD, Advice(server=url))["notes"][0]
    assert requests == []


def test_advice_on_a_run_joins_its_report(tmp_path, dataset):
    run, table = tmp_path / "run", tmp_path / "products.csv"
    table.write_text(EXAMPLE.read_text().replace("Examplex", r"<b>\1</section>"))
    cover = figures("run", dataset, "--crop", "peanut", "--out", run)["cover"]["weed"]
    command = "advise", run, "--products", table, "--weeds", "Fat Hen", "--hectares", 10
    advice = figures(*command)
    assert advice["species"]["unknown"] > 10
    assert 1 < advice["fractal_dimension"]["weed"] < 2
    assert advice["products"][1]["amount"] == pytest.approx(1.5 * 10 * cover)
    assert "--force" in refusal(*command)
    assert "2. <b>" in call(*command, "--force").stdout
    page = (run / "report.html").read_text()
    assert page.count("<h2>Advice") == page.count(r"&lt;b&gt;\1") == 1
    assert "finished run" in refusal("advise", tmp_path, "--products", table)
    figures("run", dataset, "--crop", "peanut", "--out", run, "--force")
    assert not (run / "advice.json").exists()


def test_amounts_follow_the_ground_that_a_drive_sprays(tmp_path):
    write_bag(tmp_path / "bag", drive_messages(scenario(speed=3.0)))
    drive = figures("run", tmp_path / "bag", "--crop", "peanut", "--out", run := tmp_path / "run")
    command = "advise", run, "--products", EXAMPLE, "--force"
    assert figures(*command)["area_m2"] == drive["sprayed_m2"] > 0
    assert "): 0.0000" in call(*command).stdout
    share = drive["sprayed_m2"] / (0.48 * drive["distance"])
    assert figures(*command, "--hectares", 5)["products"][0]["amount"] == pytest.approx(10 * share)


def test_seedlings_in_a_run_are_named_and_decide_the_advice(tmp_path, data):
    for number, file in enumerate(sorted((data / "seedlings/test/Charlock").iterdir())[:12]):
        Image.open(file).resize((384, 384), Image.Resampling.BICUBIC).save(
            tmp_path / f"{number}.png"
        )
    figures("run", tmp_path, "--crop", "fallow", "--out", tmp_path / "run")
    advice = figures("advise", tmp_path / "run", "--products", EXAMPLE)
    assert max(advice["species"].keys() - {"unknown"}, key=advice["species"].get) == "Charlock"
    assert [product["name"] for product in advice["products"]] == ["Makebelieve Total"]
