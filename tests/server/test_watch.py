"""Logs, metrics, alert rules and the status page."""

import json
import os
import re
import shutil
import subprocess

import pytest
from harness import CHECK, ROOT, Code, keys, refused, wait_until
from selenium import webdriver
from selenium.webdriver.common.by import By

ALERTS = ROOT / "ops/monitoring/alerts.yml"


def test_http_is_off_unless_asked_for(serve):
    server = serve()
    server.process.terminate()
    assert server.process.stdout.read() == ""


def test_the_port_answers_probes_and_is_read_only(server):
    assert [server.get(path)[0] for path in ("healthz", "readyz", "", "../x")] == [
        200,
        200,
        200,
        404,
    ]
    assert server.get("metrics", method="POST")[0] == 405
    assert server.get("metrics", headers={"Host": "rebound.test"})[0] == 421
    assert server.get("metrics", headers={"Host": "localhost:9"})[0] == 200


def test_metrics_count_what_happened_and_pass_promtool(server):
    client = server.client()
    client.call("Catalog/Create", spec={"name": "tree", "max_id": {"value": 10}})
    client.call("Keys/Assign", **keys("tree", "oak", "elm"))
    client.call("Keys/Lookup", **keys("tree", "oak", "yew"))
    with refused(Code.NOT_FOUND):
        client.call("Keys/Lookup", **keys("bush", "box"))
    tree, lookup = '{name="tree",kind="dimension"}', 'method="dimkey.v1.Keys/Lookup"'
    expected = {
        f"dimkey_members{tree}": 2,
        f"dimkey_ids_left{tree}": 8,
        f"dimkey_lookups_total{tree}": 4,
        f"dimkey_hits_total{tree}": 1,
        f'dimkey_calls_total{{{lookup},outcome="ok"}}': 1,
        f'dimkey_calls_total{{{lookup},outcome="not_found"}}': 1,
        f'dimkey_request_seconds_bucket{{{lookup},le="+Inf"}}': 2,
        "dimkey_writable": 1,
        "dimkey_readable": 1,
    }
    metrics = server.metrics()
    assert {name: metrics[name] for name in expected} == expected
    text = server.get("metrics")[1]
    assert "Counters" not in text
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
    used = set(re.findall(r"dimkey_\w+", ALERTS.read_text()))
    absent = used - {name.split("{")[0] for name in metrics}
    assert absent == {
        "dimkey_certificate_expiry_timestamp_seconds",
        "dimkey_node_lag",
        "dimkey_node_silent_seconds",
    }


def test_alerts_fire_when_they_should_and_the_manual_has_each():
    subprocess.run(["promtool", "check", "rules", ALERTS], check=True)
    subprocess.run(["promtool", "test", "rules", ROOT / "tests/server/alerts_test.yml"], check=True)
    manual = (ROOT / "docs/monitoring.md").read_text()
    assert [
        name for name in re.findall(r"alert: (\w+)", ALERTS.read_text()) if name not in manual
    ] == []


def test_metrics_need_a_token_and_show_only_what_it_may_read(server):
    admin = server.client(server.client().grant("root", admin="*"))
    admin.create("payroll")
    admin.create("sales_item")
    assert [server.get("metrics", token)[0] for token in (None, "wrong")] == [401, 401]
    assert len(re.findall(r"call_refused anonymous at 127.0.0.1:\d+: /metrics", server.log)) == 2
    assert server.get("readyz")[0] == 200
    text = server.get("metrics", admin.grant("watcher", read="sales_*"))[1]
    assert ("sales_item" in text, "payroll" in text) == (True, False)


def test_logs_say_who_did_what_and_hold_no_keys_or_tokens(serve):
    server = serve("--log-format", "json", "--http", "127.0.0.1:0")
    token = server.client().grant("root", admin="*")
    admin = server.client(token)
    admin.create("badge", "TYPE_INT64")
    admin.call("Keys/Assign", **keys("badge", "8675309123"))
    with refused(Code.INVALID_ARGUMENT, "private"):
        admin.call("Keys/Assign", **keys("badge", "private"))
    with refused(Code.UNAUTHENTICATED):
        server.client(token + "0").call(CHECK)
    events = [json.loads(line) for line in server.log.splitlines()]
    assert [event["event"] for event in events] == ["started", "audit", "audit", "call_refused"]
    assert re.fullmatch(r"anonymous at \S+: granted token root: admin \*", events[1]["message"])
    assert re.fullmatch(r"token root at \S+: created dimension badge", events[2]["message"])
    shown = server.log + server.get("metrics", token)[1]
    assert [secret for secret in ("8675309123", "private", token[-64:]) if secret in shown] == []


def test_strangers_cannot_flood_the_log(server):
    client = server.client()
    client.grant("root", admin="*")
    calls = [client.start(CHECK, [b""]) for _ in range(500)]
    assert {call.code() for call in calls} == {Code.UNAUTHENTICATED}
    seconds = [line[:19] for line in server.log.splitlines() if " call_refused " in line]
    # The log's seconds and the limiter's need not start together.
    assert 0 < max(map(seconds.count, seconds)) <= 40


@pytest.fixture
def browser(tmp_path):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for switch in [
        "headless",
        "disable-gpu",
        "disable-quic",
        "no-first-run",
        "disable-background-networking",
        "disable-component-update",
        "disable-sync",
        "no-proxy-server",
        "window-size=1280,860",
    ]:
        options.add_argument(f"--{switch}")
    options.add_argument(f"--user-data-dir={tmp_path / 'profile'}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.ignore_local_proxy_environment_variables()
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def test_the_page_asks_for_a_token_then_shows_live_counters(server, browser):
    def text_of(selector):
        return browser.execute_script(
            "return document.querySelector(arguments[0]).innerText", selector
        )

    token = server.client().grant("root", admin="*")
    client = server.client(token)
    client.create("customer")
    client.call("Keys/Next", sequence="invoice", create=True, start={"value": 2**53 + 1})
    browser.get(server.url)
    for typed, selector, expected in [
        ("", "#state", "needs a token"),
        ("x\n", "#refusal", "wrong"),
    ]:
        wait_until(browser.find_element(By.ID, "token").is_displayed)
        browser.find_element(By.ID, "token").send_keys(typed)
        wait_until(lambda s=selector, e=expected: e in text_of(s))
    browser.find_element(By.ID, "token").send_keys(token + "\n")
    wait_until(lambda: text_of("#state") == "serving")
    assert "9,007,199,254,740,993" in text_of("#entries")

    client.call("Keys/Assign", **keys("customer", *map(str, range(1234))))
    wait_until(lambda: "customer\tdimension\t1,234\t1,234" in text_of("#entries"))
    for chart in ("#rate", "#latency"):
        path = browser.find_element(By.CSS_SELECTOR, f"{chart} path").get_attribute("d")
        assert min(float(y) for y in re.findall(r" ([\d.]+)h0", path)) < 160
    browser.find_element(By.ID, "filter").send_keys("INV")
    wait_until(lambda: "customer" not in text_of("#entries"))
    assert [entry for entry in browser.get_log("browser") if "401" not in entry["message"]] == []

    assert not browser.find_element(By.ID, "nodes").is_displayed()
    labels = r'{node="<i>a\"b\\</i>",self="true"}'
    figures = {"offset": 4000, "lag": 2, "silent_seconds": 0}
    browser.execute_script(
        "const [real, more] = [window.fetch, arguments[0]];"
        "window.fetch = async (...all) => new Response(await (await real(...all)).text() + more);",
        "".join(f"dimkey_node_{name}{labels} {value}\n" for name, value in figures.items()),
    )
    wait_until(lambda: '<i>a"b\\</i>\tthis one\t4,000\t2\t0 s ago' in text_of("#nodes"))

    server.stop()
    wait_until(lambda: text_of("#state") == "the server does not answer")
