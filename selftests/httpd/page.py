#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The page in Chromium, served from a guest with the real module.

It leaves screenshots in the build folder, under screenshots/.
"""
import os
import shutil
import unittest

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

import tap
from served import ServedGuest
from service import ENV, Case
from waiting import wait_for

TWEET = "1541815603606036481"
ULID = "01ARYZ6S41TSV4RRFFQ69G5FAV"
UUID7 = "017f22e2-79b0-7cc3-98c4-dc0c0c07398f"
DISCORD = "867793854505943041"
# A bad network for the page. An answer to a path that starts with network.slow is held until
# network.release(). A request for network.broken fails; "?broken" starts so for decode.
# network.forged answers in the service's place, and network.patience shortens the page's time-out.
NETWORK = """{
    const real = fetch, held = [];
    window.network = {slow: null, broken: null, held,
                      release: () => held.splice(0).reverse().forEach((go) => go())};
    window.fetch = async (path, options) => {
        const slow = network.slow && path.startsWith(network.slow);
        if (network.broken && path.startsWith(network.broken)) throw new TypeError("no network");
        if (path.startsWith(network.forged?.path)) return new Response(...network.forged.answer);
        const signal = network.patience && AbortSignal.timeout(network.patience);
        const response = await real(path, {...options, signal});
        const body = await response.json();
        if (slow) await new Promise((go) => held.push(go));
        return Object.assign(response, {json: () => body});
    };
    if (location.search === "?broken") network.broken = "decode";
}"""
# What sticks out of the screen or of its own box, and labels that break inside a word.
CUT_OFF = """
    const breaksWord = (node) => [...node.childNodes].some((text) =>
        [...text.data?.matchAll(/[A-Za-z]+/g) ?? []].some((word) => {
            const range = new Range();
            range.setStart(text, word.index);
            range.setEnd(text, word.index + word[0].length);
            return range.getClientRects().length > 1;
        }));
    return [...document.querySelectorAll("html, body *")].filter((node) =>
        node.getBoundingClientRect().right > arguments[0] ||
        node.matches("html, #id, th, td, button") && node.scrollWidth > node.clientWidth ||
        node.id === "id" && node.scrollHeight > node.clientHeight ||
        node.matches("button, small, label, th, dt, h1, h2, a") && breaksWord(node)
    ).map((node) => node.id || node.textContent)"""


def start_browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                 "--disable-background-networking", "--disable-component-update", "--disable-sync",
                 "--disable-dev-shm-usage", "--no-proxy-server",
                 "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"):
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    started = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
    unittest.addModuleCleanup(started.quit)
    return started


def setUpModule():
    global browser, guest, OPEN, GUARDED
    guest = ServedGuest(ports=2)
    unittest.addModuleCleanup(guest.close)
    OPEN, GUARDED = guest.ports
    browser = start_browser()
    browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": NETWORK})
    guest.shell("insmod /snowflake.ko dc=1 worker=4; echo sesame >/tmp/tokens")
    guest.serve(0, "snowflake-httpd --listen 127.0.0.1:$PORT")
    guest.serve(1, "snowflake-httpd --listen 127.0.0.1:$PORT --token-file /tmp/tokens")


def js(script, *arguments):
    return browser.execute_script(script, *arguments)


def find(name):
    return browser.find_element(By.ID, name)


def press(*keys):
    ActionChains(browser).send_keys(*keys).perform()


def shows(name, text):
    wait_for(f"{text!r} in #{name}", lambda: text in find(name).text)


def fields():
    return dict(js(
        "return [...document.querySelectorAll('#fields tr')]"
        ".map((row) => [row.cells[0].textContent, row.cells[2].textContent])"))


def bar():
    return find("bar").get_attribute("textContent")


def paste(text):
    js("arguments[0].focus(); arguments[0].select()", find("id"))
    browser.execute_cdp_cmd("Input.insertText", {"text": text})


def value(name):
    return find(name).get_property("value")


def marked():
    return js("return [...document.querySelectorAll('[aria-invalid=true]')].map((box) => box.id)")


def focused():
    return js("return document.activeElement.id || document.activeElement.textContent")


def hold(count):
    wait_for("the held answers", lambda: js("return network.held.length") == count)


def release():
    """Delivers the held answers, the oldest last, and lets the page act on them."""
    js("network.slow = null; network.release(); return new Promise((go) => setTimeout(go))")


def clipboard():
    """Pastes into the page's own box."""
    js("arguments[0].value = ''; arguments[0].focus()", find("id"))
    ActionChains(browser).key_down(Keys.CONTROL).send_keys("v").key_up(Keys.CONTROL).perform()
    return value("id")


def entries():
    return js("return [...document.querySelectorAll('#recent button')].map((b) => b.textContent)")


def in_view(node):
    return js("const {top, bottom} = arguments[0].getBoundingClientRect();"
              "return top >= 0 && bottom <= innerHeight", node)


def forge(path, body, status):
    js("network.forged = {path: arguments[0], answer: [arguments[1], {status: arguments[2]}]}",
       path, body, status)


def screenshot(name):
    folder = tap.BUILD / "screenshots"
    folder.mkdir(exist_ok=True)
    browser.save_screenshot(str(folder / f"{name}.png"))


class Page(Case):
    def visit(self, port=None, width=1280, scheme="light", link="", height=1250, font=16,
              state="ready · dc 1 · worker 4"):
        browser.execute_cdp_cmd("Page.setFontSizes", {"fontSizes": {"standard": font}})
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 500})
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})
        browser.get("about:blank")
        browser.get(f"http://127.0.0.1:{port or OPEN}/{link}")
        shows("state", state)

    def tearDown(self):
        # Chromium also logs each 4xx and 5xx, as "network".
        self.assertEqual([entry for entry in browser.get_log("browser")
                          if entry["source"] != "network" and entry["level"] == "SEVERE"], [])

    def test_makes_each_kind_by_keyboard(self):
        self.visit()
        screenshot("desktop-empty")
        for layout, shape in [("twitter", r"^\d{19}$"), ("ulid", r"^[0-9A-Z]{26}$"),
                              ("uuid7", r"^[0-9a-f-]{14}7[0-9a-f-]{21}$")]:
            press(Keys.TAB, Keys.ENTER)
            shows("read-as", f"read as {layout}")
            made = value("id")
            self.assertRegex(made, shape)
            if layout == "twitter":
                self.assertEqual((fields()["dc"], fields()["worker"]), ("1", "4"))
                self.assertEqual(bar(), f"{int(made):064b}")
                screenshot("desktop")
        self.assertEqual(len(entries()), 3)
        fetched = js(
            "return performance.getEntriesByType('resource').map((entry) => entry.initiatorType)")
        self.assertEqual(set(fetched), {"fetch"})

    def test_neighbouring_ids_stay_distinct_in_javascript_only_as_strings(self):
        self.visit()
        script = """return fetch("internal/ids", {method: "POST", body: arguments[0]})
            .then((response) => response.json()).then(({ids}) => [new Set(ids).size, ids])"""
        distinct, ids = js(script, '{"count": 100, "format": "string"}')
        self.assertEqual(distinct, 100)
        self.assertIn(1, [int(high) - int(low) for low, high in zip(ids, ids[1:])])
        self.assertLess(js(script, '{"count": 100}')[0], 100)

    def test_decodes_and_copies_without_losing_a_digit(self):
        self.visit()
        paste(f' "{TWEET}",\n')
        shows("time", "2022-06-28 16:07:40.105 UTC")
        self.assertEqual((bar(), fields()["sequence"]), (f"{int(TWEET):064b}", "1"))
        colours = js(
            "return [...document.getElementById('bar').children]"
            ".map((cell) => getComputedStyle(cell).borderBottomColor)")
        self.assertEqual([colours.count(each) for each in dict.fromkeys(colours)],
                         [1, 41, 5, 5, 12])
        press(Keys.TAB, Keys.ENTER)
        shows("copy", "Copied")
        self.assertEqual(clipboard(), TWEET)

    def test_copies_where_there_is_no_clipboard_api(self):
        self.visit(link=f"#id={ULID.lower()}")
        shows("read-as", "ulid")
        js("navigator.clipboard.writeText = null")
        find("copy").click()
        shows("copy", "Copied")
        self.assertEqual((focused(), clipboard()), ("copy", ULID))

    def test_finds_the_id_in_a_url_and_links_only_that(self):
        self.visit()
        paste(f"see https://x.com/secret/status/{TWEET}?s=20")
        shows("about", f"id {TWEET}")
        self.assertEqual(js("return location.hash"), f"#id={TWEET}&layout=twitter")
        paste("hunter2")
        shows("decode-error", "digit")
        self.assertEqual((js("return location.hash"), marked()), ("", ["id"]))

    def test_a_hundred_ids(self):
        self.visit(height=700)
        find("make-ulid").click()
        shows("made-count", "1 id")
        for count in "0", "10001", "1.5", "1e2", "":
            js("arguments[0].value = arguments[1]", find("count"), count)
            find("make-snowflake").click()
            self.assertEqual((marked(), focused()), (["count"], "count"), count)
        press("100", Keys.ENTER)
        shows("made-count", "100 ids")
        shows("read-as", "twitter")
        wait_for("the list", lambda: in_view(find("recent")))
        self.assertTrue(in_view(browser.switch_to.active_element))
        ids = entries()
        self.assertEqual((len(set(ids)), marked()), (100, []))
        screenshot("hundred")
        find("copy-all").click()
        shows("copy-all", "Copied")
        press(Keys.TAB, Keys.DOWN, Keys.ENTER)
        wait_for("the id's box", lambda: in_view(find("id")))
        self.assertEqual((value("id"), in_view(browser.switch_to.active_element)), (ids[1], True))
        js("document.querySelector('#recent [tabindex=\"0\"]').focus()")
        press(Keys.TAB)
        self.assertEqual((focused(), clipboard().split("\n")), ("API", ids))

    def test_slow_decode_shows_nothing_stale(self):
        self.visit(link=f"#id={TWEET}")
        shows("read-as", "twitter")
        js("network.slow = 'decode'")
        paste(ULID)
        hold(1)
        self.assertEqual([find(name).is_displayed() for name in ("pending", "fields", "time")],
                         [True, False, False])
        find("copy").click()
        self.assertEqual(find("copy").text, "Copy")
        paste(UUID7)
        hold(2)
        release()
        self.assertEqual((find("read-as").text, find("pending").text), ("read as uuid7", ""))

    def test_late_id_does_not_replace_a_paste(self):
        self.visit()
        js("network.slow = 'internal'")
        find("make-snowflake").click()
        shows("make-status", "Making")
        hold(1)
        paste(ULID)
        release()
        shows("read-as", "ulid")
        self.assertEqual((value("id"), len(entries()), find("make-status").text), (ULID, 1, ""))

    def test_link_survives_a_failed_decode_which_is_tried_again(self):
        link = f"#id={DISCORD}&layout=discord"
        self.visit(link=f"?broken{link}")
        shows("decode-error", "does not answer")
        self.assertEqual((js("return location.hash"), marked()), (link, []))
        js("network.broken = null")
        shows("read-as", "discord")
        self.assertFalse(find("decode-error").is_displayed())

    def test_link_reads_the_same_on_a_host_with_another_layout(self):
        other = self.serve(env=ENV | {"SNOWFLAKE_LAYOUT": "41,3,7,12@2021-01-01"})
        self.visit(other.port, state="no device")
        paste(str(5 << 22 | 6 << 19))
        shows("time", "2021-01-01 00:00:00.005")
        self.visit(link=js("return location.hash"))
        shows("time", "2021-01-01 00:00:00.005")
        self.assertEqual(fields()["dc"], "6")

    def test_foreign_id_gets_a_warning_and_the_other_readings(self):
        self.visit(link=f"#id={TWEET}&layout=twitter")
        shows("read-as", "twitter")
        self.assertFalse(find("doubt").is_displayed())
        paste(DISCORD)
        shows("doubt", "assumes the layout twitter")
        self.visit()
        paste(DISCORD)
        shows("doubt", "assumes the layout twitter")
        screenshot("doubt")
        (button,) = find("readings").find_elements(By.XPATH, "button[contains(., 'discord')]")
        self.assertIn("2021-07-22", button.text)
        button.click()
        shows("headline", "read as discord")
        self.assertEqual((find("doubt").is_displayed(), focused()), (False, "layout"))
        paste(str(2**62))
        shows("doubt", "in the future")
        find("make-snowflake").click()
        shows("read-as", "twitter")
        self.assertFalse(find("doubt").is_displayed())

    def test_bad_custom_layout_marks_its_own_box(self):
        for link in f"#id={TWEET}", "":
            self.visit(link=link)
            find("layout").send_keys("custom")
            for keys, cause in ("x", "epoch"), (Keys.BACKSPACE * 30, "Type the layout"):
                find("custom").send_keys(keys)
                wait_for("the mark", lambda: marked() == ["custom"])
                shows("decode-error", cause)
                self.assertEqual((find("result").is_displayed(), focused()), (False, "custom"))

    def test_entry_of_the_list_comes_into_view_on_a_phone(self):
        self.visit(width=390, height=600)
        find("make-snowflake").click()
        shows("read-as", "twitter")
        js("scrollTo(0, 1e6)")
        top = "return arguments[0].getBoundingClientRect().top"
        self.assertLess(js(top, find("time")), 0)
        js("document.querySelector('#recent button').click()")
        wait_for("the scroll", lambda: 0 <= js(top, find("time")) < 500)
        self.assertTrue(in_view(find("id")))
        for link in browser.find_elements(By.CSS_SELECTOR, "footer a"):
            self.assertGreaterEqual(min(link.size.values()), 44)

    def test_a_site_names_the_layout_and_a_choice_holds_for_one_id(self):
        self.visit()
        paste(f"https://discord.com/users/{DISCORD}")
        shows("time", "2021-07-22")
        self.assertFalse(find("doubt").is_displayed())
        find("layout").send_keys("twitter")
        shows("doubt", "uses the layout discord")
        for text in f"https://x.com/a/status/{TWEET}", TWEET:
            for chosen_for in DISCORD, "":
                self.visit(link=f"#id={chosen_for}")
                find("layout").send_keys("discord")
                paste(text)
                shows("read-as", "discord" if (text, chosen_for) == (TWEET, "") else "twitter")
        paste(DISCORD)
        shows("doubt", "assumes the layout twitter")

    def test_a_layout_chosen_first_lasts_while_the_id_is_typed(self):
        self.visit()
        find("layout").send_keys("discord")
        find("id").send_keys(DISCORD[:9])
        shows("read-as", "discord")
        find("id").send_keys(DISCORD[9:])
        shows("time", "2021-07-22")

    def test_a_link_shows_what_its_sender_saw(self):
        def follow(name, text):
            shows(name, text)
            seen = find(name).text
            self.visit(link=js("return location.hash"))
            shows(name, seen)

        self.visit()
        paste(DISCORD)
        follow("doubt-text", "assumes the layout twitter")
        follow("doubt-text", "assumes the layout twitter")
        paste("2.1364E+18")
        follow("decode-error", "digits")
        paste(f"order {TWEET}")
        shows("read-as", "twitter")
        find("layout").send_keys("ulid")
        wait_for("the link", lambda: "ulid" in js("return location.hash"))
        self.visit(link=js("return location.hash"))
        wait_for("the error", lambda: marked() == ["id"])
        self.visit(link=f"#id={TWEET}")
        find("layout").send_keys("custom")
        find("custom").send_keys("x")
        follow("decode-error", "epoch")

    def test_the_other_boxes_do_not_spoil_an_id_that_needs_none(self):
        self.visit(link=f"#id={TWEET}&layout=41 10 12@2020-01-01")
        shows("decode-error", "comma")
        self.visit(link=f"#id={ULID}&layout=41,10")
        shows("read-as", "ulid")
        find("encoding").send_keys("base36")
        paste(f"https://x.com/someone12345/status/{TWEET}")
        shows("about", f"id {TWEET}")

    def test_a_service_that_is_stopped_or_behind_a_502(self):
        self.visit()
        forge("", "<html>Bad Gateway</html>", 502)
        shows("cause", "502")
        shows("remedy", "snowflake-httpd is running")
        service = self.serve()
        self.visit(service.port, state="no device")
        service.stop()
        shows("state", "unreachable")
        shows("remedy", "snowflake-httpd is running")

    def test_a_hang_shows_at_the_first_failure_while_the_user_clicks(self):
        service = self.serve()
        self.visit(service.port, state="no device")
        with service.paused():
            js("network.patience = 500; document.getElementById('make-ulid').click();"
               "network.patience = null; document.getElementById('make-ulid').click()")
            shows("make-error", "does not answer")
            self.assertEqual(find("state").text, "unreachable")
        shows("state", "no device")

    def test_three_clicks_on_a_slow_link_and_a_cut_answer(self):
        for count in 1, 5:
            self.visit()
            js("network.slow = 'internal'; arguments[0].value = arguments[1]", find("count"), count)
            for _ in range(3):
                find("make-snowflake").click()
            hold(3)
            release()
            self.assertEqual((len(set(entries())), find("make-status").text), (3 * count, ""))
        js("network.slow = 'status'")
        forge("internal", '{"ids": ["15418', 200)
        find("make-snowflake").click()
        shows("make-error", "cut off")
        release()
        shows("make-status", "did not arrive")

    def test_the_future_goes_when_the_clock_is_corrected(self):
        self.visit()
        find("make-snowflake").click()
        shows("read-as", "twitter")
        guest.shell("date -s '-1 hour'")
        try:
            shows("doubt", "in the future")
        finally:
            guest.shell("date -s '+1 hour'")
        wait_for("no doubt", lambda: find("time").text and not find("doubt").is_displayed())

    def test_age_keeps_up(self):
        self.visit()
        find("make-snowflake").click()
        shows("read-as", "twitter")
        self.addCleanup(guest.shell, "date -s '-3 hours'")
        guest.shell("date -s '+3 hours'")
        shows("age", "3 hours ago")

    def test_local_is_said_to_be_for_development(self):
        if os.path.exists("/dev/snowflake"):
            self.skipTest("optional: local refuses to open on a host with the module")
        self.visit(self.serve(env=ENV | {"SNOWFLAKE_DEVICE": "local"}).port, state="ready")
        shows("warnings", "for development")

    def test_layouts_and_links(self):
        self.visit(link=f"#id={TWEET}")
        shows("read-as", "read as twitter")
        find("layout").send_keys("discord")
        shows("read-as", "read as discord")
        self.assertIn("process", fields())
        browser.refresh()
        shows("read-as", "read as discord")
        self.visit(link=f"#id={5 << 22:x}&encoding=hex&layout=41,10,12@2021-01-01")
        shows("time", "2021-01-01 00:00:00.005 UTC")
        self.assertTrue(find("custom").is_displayed())

    def test_bad_input_is_explained_and_markup_stays_text(self):
        self.visit(link=f"#id={TWEET}")
        shows("read-as", "read as twitter")
        paste("2.1364E+18")
        shows("decode-error", "digits")
        self.assertFalse(find("result").is_displayed())
        paste("1" * 40000)
        shows("decode-error", "too long")

        markup = "<img src=x onerror=document.title='owned'>"
        paste(markup)
        shows("decode-error", "no id")
        self.assertEqual(value("id"), markup)
        self.visit(link=f"#id=1&layout={markup}")
        shows("decode-error", "layout")
        self.assertEqual(value("custom"), markup)
        self.assertEqual((browser.title, browser.find_elements(By.TAG_NAME, "img")),
                         ("snowflake", []))

    def test_nothing_is_cut_off_on_a_phone(self):
        for port, width, scheme, font in [(GUARDED, 320, "light", 16), (OPEN, 390, "dark", 16),
                                          (OPEN, 360, "light", 32)]:
            self.visit(port, width, scheme, font=font, height=80 * font)
            if port == OPEN:
                find("make-snowflake").click()
                shows("made-count", "1 id")
            for text, layout in (ULID, "ulid"), (UUID7, "uuid7"), (TWEET, "twitter"):
                paste(text)
                shows("read-as", f"read as {layout}")
                self.assertEqual(js(CUT_OFF, width), [], (width, layout))
            screenshot(f"phone-{width}")

    def test_token(self):
        self.visit(GUARDED)
        find("make-ulid").click()
        shows("make-error", "Enter a token")
        press("wrong", Keys.ENTER)
        shows("make-error", "not valid")
        screenshot("token")
        press(Keys.BACKSPACE * 5, "sesame", Keys.ENTER)
        shows("read-as", "read as ulid")
        find("make-snowflake").click()
        shows("read-as", "read as twitter")
        self.assertFalse(find("make-error").is_displayed())
        self.assertNotIn("sesame", browser.current_url)

    def test_outage_shows_its_remedy_and_its_error_clears(self):
        self.visit(scheme="dark")
        guest.shell("snowflakectl revoke")
        try:
            shows("state", "unconfigured")
            shows("remedy", "start snowflaked")
            self.assertNotIn("worker", find("state").text)
            find("make-uuid7").click()
            shows("read-as", "read as uuid7")
            find("make-snowflake").click()
            shows("make-error", "No worker id is set; not issuing ids.")
            shows("generator", "1 unconfigured")
        finally:
            guest.shell("snowflakectl set --dc 1 --worker 4")
        shows("make-status", "Ready again")
        self.assertEqual([find(name).text for name in ("make-error", "trouble")], ["", ""])
        self.assertEqual(focused(), "make-snowflake")

    def test_clock_set_back_an_hour(self):
        self.visit()
        guest.shell("snowflakectl next; date -s '-1 hour'")
        self.addCleanup(guest.shell, "date -s '+1 hour'")
        shows("cause", "clock rolled back")
        find("make-snowflake").click()
        shows("generator", "1 clock behind")
        self.assertRegex(find("problem").text, r"5\d min.* behind .* ids resume at 20")
        self.assertIn("--rewind", find("remedy").text)
        screenshot("refusing")


tap.main()
