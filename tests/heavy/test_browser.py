"""The HTML report in a real Chromium, with 10,000 cases."""

from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec

import pytest

from oloproof_action.records import Case
from oloproof_action.report import html
from support.comments import TRAPS
from support.scenarios import concluded, result_of, with_ending
from support.tools import need, require

pytestmark = pytest.mark.heavy


@pytest.fixture
def browser(offline, tmp_path):
    require(find_spec("selenium"), "selenium")
    webdriver = import_module("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = need("chromium")
    for flag in ("headless", "no-sandbox", "disable-gpu", f"user-data-dir={tmp_path / 'profile'}"):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    with webdriver.Chrome(options, webdriver.ChromeService(need("chromedriver"))) as driver:
        yield Browser(driver, tmp_path / "report.html")
        assert driver.get_log("browser") == []  # no script error, and nothing that the page's policy refused


class Browser:
    def __init__(self, driver, file):
        self.driver, self.file = driver, file

    def open(self, result):
        self.file.write_text(html.render(result), encoding="utf-8")
        self.driver.get(self.file.as_uri())

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((node) => node.textContent)"
        return self.driver.execute_script(script, selector)

    def choose(self, name, value):
        self.find(f'#{name} option[value="{value}"]').click()


def test_a_reader_narrows_ten_thousand_cases_to_one(browser):
    cases = [Case(f"c{n}", f"question {n}", metadata={"category": f"k{n % 4}"}) for n in range(10_000)]
    broken = {f"c{n}" for n in range(9_000, 10_000, 5)}

    def answer(case, side):
        return f"Return it within {40 if side == 'head' and case.id in broken else 14} days, please."

    browser.open(concluded(cases, answer, broken))
    assert browser.texts("#count") == ["10,000 of 10,000 cases."]
    assert browser.texts(".id")[:2] == ["c9000", "c9005"]
    browser.find("#more").click()
    assert len(browser.texts(".id")) == 100
    browser.choose("outcome", "broke")
    assert browser.texts("#count") == ["200 of 10,000 cases."]
    browser.choose("slice", "category=k1")
    assert browser.texts("#count") == ["50 of 10,000 cases."]
    browser.find("#search").send_keys("QUESTION 9985")
    assert (browser.texts(".id"), browser.texts("del"), browser.texts("ins")) == (["c9985"], ["14"], ["40"])
    assert not browser.find("#more").is_displayed()


def test_the_outcome_filter_follows_the_criterion(browser):
    result = result_of("several_rules")
    metrics = {**result.metrics, "polite": replace(result.metrics["polite"], regressed=["c9"])}
    browser.open(with_ending(result, overview=replace(result.overview, metrics=metrics)))
    browser.choose("outcome", "broke")
    assert browser.texts(".id") == ["c6", "c9"]
    browser.choose("criterion", "polite")
    assert browser.texts(".id") == ["c9"]


def test_traps_stay_text_in_light_and_dark(browser):
    cases = [Case(trap, trap, metadata={"category": trap}) for trap in TRAPS]
    browser.open(concluded(cases, lambda case, side: f"{case.id} {side}", set(TRAPS)))
    assert "<img src=x onerror=alert(1)>" in browser.texts(".id")
    assert (browser.driver.title, browser.texts("img, a")) == ("FAIL · Oloproof", [])
    light = browser.find("body").value_of_css_property("background-color")
    browser.find("#theme").click()
    assert browser.find("body").value_of_css_property("background-color") != light
