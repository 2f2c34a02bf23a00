"""The HTML report in a real Chromium."""

import random
from functools import cache
from importlib.util import find_spec

import pytest
from msgspec.structs import replace

from oloproof_action.history.trend import trend_of
from oloproof_action.records import Case, CaseRequests, Criterion, RequestDifference, Requests, Touch
from oloproof_action.report import html
from support.browser import chromium, evaluate_in_firefox
from support.comments import TRAPS
from support.past_runs import past_run
from support.results import CORRECT, NO_BREAKS, POLITE, confirmed, decided, numbered, said
from support.scenarios import concluded, result_of
from support.tools import need, require

pytestmark = pytest.mark.heavy

TAB, ENTER = "\ue004", "\ue007"


@pytest.fixture(scope="module")
def one_chromium(offline_module, tmp_path_factory):
    require(find_spec("selenium"), "selenium")
    with chromium(need("chromium"), need("chromedriver"), tmp_path_factory.mktemp("browser")) as browser:
        yield browser


@pytest.fixture
def browser(one_chromium):
    one_chromium.emulate()
    yield one_chromium
    assert one_chromium.driver.get_log("browser") == []  # no script error, and nothing refused by the policy


@cache
def large():
    """3,000 cases in four slices, of which the last 1,592 broke."""
    kinds = ["auth", "refunds", "shipping", "sizes"]
    cases = [
        Case(f"{kinds[n % 4]}-{n:02}", f"Question {n} about my parcel", metadata={"category": kinds[n % 4]})
        for n in range(3_000)
    ]
    broke = said("Within 14 days."), said("Within 40 days.", correct=0)
    return confirmed(decided(cases, {case.id: broke for case in cases[-1_592:]}))


def changed(base, head, criterion=CORRECT):
    return decided(numbered(1), {"c0": (said(base), said(head, correct=0))}, [criterion])


def controls(browser):
    return [browser.find(f"#{name}").get_attribute("value") for name in ("search", "outcome", "slice")]


def test_filters_survive_a_reload_and_can_be_sent(browser):
    browser.open(large())
    browser.choose("outcome", "broke")
    browser.choose("slice", "category=refunds")
    browser.find("#search").send_keys("question 298")
    expected = ["question 298", "broke", "category=refunds"], ["refunds-2981", "refunds-2985", "refunds-2989"]
    assert (controls(browser), browser.texts(".id")) == expected
    browser.driver.refresh()
    assert (controls(browser), browser.texts(".id")) == expected
    browser.visit(browser.driver.current_url)
    assert (controls(browser), browser.texts(".id")) == expected


def test_back_undoes_one_filter_at_a_time_in_the_controls_and_in_the_list(browser):
    browser.open(large())
    browser.choose("outcome", "broke")
    browser.find("#search").send_keys("auth")
    assert browser.texts("#count") == ["398 of 3,000 cases."]
    browser.back()
    assert (controls(browser), browser.texts("#count")) == (["", "broke", ""], ["1,592 of 3,000 cases."])
    browser.back()
    assert (controls(browser), browser.texts("#count")) == (["", "", ""], ["3,000 of 3,000 cases."])


def test_an_opened_case_has_an_address_on_any_page(browser):
    browser.open(large())
    browser.choose("page", 21)
    browser.click(".case:nth-child(60) > summary")
    opened = browser.texts(".case[open] .id")
    browser.visit(browser.driver.current_url)
    assert browser.texts(".case[open] .id") == opened == ["sizes-467"]
    assert browser.in_view(".case[open] > summary")


def test_the_address_of_an_unknown_case_says_so(browser):
    browser.open(changed("a", "b"), "#case=gone")
    assert browser.texts("#unknown") == ["This list has no case “gone”."]


def test_the_last_of_1592_broken_cases_is_one_choice_away(browser):
    browser.open(large(), "#outcome=broke")
    browser.click("#page option:last-child")
    assert browser.texts(".id")[-1] == "sizes-2999"
    assert not browser.find("#next").is_enabled()


def test_every_id_of_the_summary_leads_to_its_case_whatever_the_filters(browser):
    browser.open(result_of("critical_fail"), "#outcome=added")
    open_every_fold(browser)
    assert not [id for id in browser.texts("main :not(a) > code") if id[0] == "c" and id[1:].isdigit()]
    for id in ("c2", "c17", "c107"):
        browser.click(f'a[href="#case={id}"]')
        assert browser.texts(".case[open] .id") == [id] and browser.in_view(".case[open] > summary")
    browser.click('a[href="#slice=category%3Dsizes"]')
    assert browser.texts("#count") == ["50 of 200 cases."]


@pytest.mark.parametrize(
    ("search", "first", "marks"),
    [
        ("auth-04 ", "auth-04", ["auth-04"]),
        ("PARCEL 2999", "sizes-2999", ["2999", "2999", "parcel"]),
        ("category=shipping", "shipping-1410", ["category=shipping"]),
        ('"40 days"', "auth-1408", ["40 days"]),
    ],
)
def test_a_search_finds_and_highlights_ids_words_slices_and_phrases(browser, search, first, marks):
    browser.open(large())
    browser.find("#search").send_keys(search)
    assert (browser.texts(".id")[0], browser.texts(".case:first-child mark")) == (first, marks)


def test_cards_are_compact_until_opened(browser):
    browser.open(changed("word " * 500, "other " * 500))
    assert browser.find(".case").size["height"] < 70
    browser.click(".case > summary")
    assert browser.find(".case").size["height"] > 300


def test_each_repeat_opens_with_its_own_verdict_and_reason_at_its_own_address(browser):
    head = [said("wrong", correct=0), said("right", correct=1), said("worse", correct=0)]
    browser.open(decided(numbered(1), {"c0": (said("right"), head)}, repeats=3), "#case=c0")
    assert browser.texts(".sides .quiet") == ["Base, repeat 1", "Head, repeat 1"]
    browser.click('[data-repeat="Head, repeat 3"] > summary')
    browser.visit(browser.driver.current_url)
    assert browser.texts(".repeat[open] pre") == ["worse"]
    assert browser.texts(".repeat[open] .verdict") == ["correct fail · correct saw head 3"]


def test_json_is_laid_out_under_a_diff_of_its_graded_field(browser):
    base, head = {"id": 1, "answer": "Yes.\nIn 14 days."}, {"id": 2, "answer": "Yes.\nIn 40 days."}
    browser.open(changed(base, head, Criterion("correct", field="answer")), "#case=c0")
    assert browser.texts(".sides pre")[1::2] == [
        "Yes.\nIn 40 days.",
        '{\n  "id": 2,\n  "answer": "Yes.\\nIn 40 days."\n}',
    ]


def test_a_conversation_is_shown_as_turns(browser):
    turns = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    browser.open(decided([Case("c0", turns)], {}), "#case=c0")
    assert browser.texts(".turns li > *") == ["user", "Hi", "assistant", "Hello"]


def words(size, changed_at=()):
    drawn = random.Random(0).choices(["we", "can", "refund", "your", "order", "today"], k=size)
    return " ".join("never" if place in changed_at else word for place, word in enumerate(drawn))


def lines(sixty_first):
    return "\n".join(sixty_first if n == 61 else f"line {n}" for n in range(1, 121))


@pytest.mark.parametrize(
    ("base", "head", "added"),
    [
        (words(700), words(700, {5, 350, 690}), ["never"] * 3),
        (words(100_000), words(100_000, {60_000}), ["never"]),
        (
            "商品は到着後に返品できます。" * 3,
            "商品は到着後に返品できます。" * 2 + "商品は到着後に交換できます。",
            ["交換"],
        ),
        (lines("line 61"), lines("line sixty"), ["sixty"]),
    ],
    ids=["700 words", "100,000 words", "Japanese", "line 61"],
)
def test_only_the_change_is_marked_and_it_is_in_view(browser, base, head, added):
    browser.open(changed(base, head), "#case=c0")
    assert browser.texts("ins") == added
    assert browser.in_view("ins:last-of-type")


def test_a_folded_stretch_unfolds_to_the_whole_answer(browser):
    browser.open(changed(lines("line 61"), lines("line sixty")), "#case=c0")
    while browser.texts(".unfold"):
        browser.click(".unfold")
    assert browser.texts(".sides pre") == [lines("line 61"), lines("line sixty")]


def test_changes_stay_marked_under_forced_colours(browser):
    browser.emulate(forced_colors="active")
    browser.open(changed("in 14 days", "in 40 days"), "#case=c0")
    marks = [browser.find(tag).value_of_css_property("text-decoration-line") for tag in ("del", "ins")]
    assert marks == ["line-through", "underline"]


def test_broke_means_what_the_headline_counts_and_the_legend_says_so(browser):
    answers = {"c0": (said(), said(correct=0)), "c1": (said(), said(polite=0))}
    browser.open(confirmed(decided(numbered(3), answers, [CORRECT, POLITE])))
    assert "1 case broke" in browser.texts("h1")[0]
    assert dict(zip(browser.texts("#legend dt"), browser.texts("#legend dd"), strict=True))[
        "broke"
    ].startswith("Its repeats show")
    browser.choose("outcome", "broke")
    assert browser.texts(".id") == ["c0"]
    browser.choose("outcome", "advisory: worse")
    assert browser.texts(".id") == ["c1"]


def test_the_outcome_filter_follows_the_criterion(browser):
    answers = {"c0": (said(), said(correct=0)), "c1": (said(), said(polite=0))}
    rules = [NO_BREAKS, NO_BREAKS | {"id": "manners", "metric": "polite"}]
    browser.open(confirmed(decided(numbered(3), answers, [CORRECT, POLITE], rules)), "#outcome=broke")
    assert browser.texts(".id") == ["c0", "c1"]
    browser.choose("criterion", "polite")
    assert browser.texts(".id") == ["c1"]


@pytest.mark.parametrize("width", [320, 700])
def test_nothing_lies_beyond_the_edge_of_a_small_screen(browser, width):
    browser.emulate(width)
    browser.open(result_of("several_rules"), "#case=c6")
    open_every_fold(browser)
    rightmost = """return Math.max(...[...document.querySelectorAll("td, pre, select, input, button, svg")]
        .map((node) => node.getBoundingClientRect().right))"""
    assert browser.run(rightmost) <= width
    assert browser.run("return document.documentElement.scrollWidth") <= width


def test_a_case_can_be_found_and_opened_by_keyboard_alone(browser):
    browser.open(large())
    browser.press("/sizes-2999")
    for _ in range(8):
        if not browser.run("return document.activeElement.matches('.case > summary')"):
            browser.press(TAB)
    browser.press(ENTER)
    assert (browser.texts(".case[open] .id"), browser.texts("ins")) == (["sizes-2999"], ["40"])
    assert "case=sizes-2999" in browser.driver.current_url


def test_traps_stay_text_and_each_one_s_link_finds_its_case(browser):
    cases = [Case(trap, trap, metadata={"category": trap}) for trap in [*TRAPS, "a+b&c=d#e%20", "__proto__"]]
    browser.open(concluded(cases, lambda case, side: f"{case.id} {side}", {case.id for case in cases}))
    links = browser.run("""return [...document.querySelectorAll('.sections a[href^="#case="]')]
        .map((link) => [link.hash, link.textContent])""")
    assert len(links) == len(cases)
    for address, id in links:
        browser.run("location.hash = arguments[0]", address)
        browser.settle()
        assert browser.texts(".case[open] .id") == [id]
    assert (browser.driver.title, browser.texts("img, a:not([href^='#'])")) == ("FAIL · Oloproof", [])


def test_a_report_that_is_packed_for_its_size_opens_at_its_address(browser, monkeypatch):
    monkeypatch.setattr(html, "_LARGE", 0)
    browser.open(changed("返品 in 14 days", "交換 in 14 days"), "#case=c0")
    browser.wait_for_cases()
    assert "交換" not in browser.file.read_text(encoding="utf-8")
    assert browser.texts(".case[open] ins") == ["交換"]


def test_the_page_switches_between_light_and_dark(browser):
    browser.open(changed("a", "b"))
    light = browser.find("body").value_of_css_property("background-color")
    browser.click("#theme")
    assert browser.find("body").value_of_css_property("background-color") != light


def with_trend(commits, criteria=("label",)):
    """c1 begins to fail at the second commit, and c2 and the holdout's c3 at the fourth."""
    runs = []
    for n in range(commits):
        run = past_run(n, [1.0, float(n < 1), float(n < 3), float(n < 3)], hidden=[3])
        metrics = {name: replace(run.metrics["label"], name=name) for name in criteria}
        runs.append(
            replace(run, metrics=metrics, grades=dict.fromkeys(criteria, run.grades["label"]), rules=[])
        )
    return replace(decided(numbered(3), {}), trend=trend_of(runs, "main"))


def open_every_fold(browser):
    browser.run("document.querySelectorAll('.sections details').forEach((node) => (node.open = true))")


def test_the_trend_names_and_links_the_cases_that_began_to_fail_at_each_commit(browser):
    browser.open(with_trend(4))
    open_every_fold(browser)
    assert browser.texts("td[data-heading='Began to fail']") == ["c1", "c2, 1 in the holdout"]
    assert browser.texts("tr:has(a[href='#case=c2']) td[data-heading='Commit']") == ["0000003 Change 3"]
    browser.click("td a[href='#case=c2']")
    assert browser.texts(".case[open] .id") == ["c2"]


@pytest.mark.parametrize(("commits", "width"), [(4, 320), (4, 800), (16, 320), (200, 1200)])
def test_the_charts_name_their_commits_in_the_tables_order_and_fit(browser, commits, width):
    browser.emulate(width)
    browser.open(with_trend(commits, [f"a_long_criterion_{n}" for n in range(5)]))
    open_every_fold(browser)
    labels = browser.run("""return [...document.querySelectorAll(".trend:first-child .commit")]
        .map((node) => [node.getBoundingClientRect(), node.textContent])
        .map(([box, name]) => [box.left, box.right, name])""")
    lefts, rights, names = zip(*sorted(labels), strict=True)
    assert list(names) == [name for name in browser.texts("td[data-heading='Commit'] code") if name in names]
    assert len(names) == min(commits, 16)
    assert all(right <= left + 1 for right, left in zip(rights, lefts[1:], strict=False))
    assert browser.run("return document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize(("head", "sign"), [("yes\n", "↵"), ("yes ", "·"), (" yes", "·")])
def test_white_space_that_differs_is_marked(browser, head, sign):
    browser.open(changed("yes", head), "#case=c0")
    drawn = browser.run(
        "return getComputedStyle(document.querySelector('.sides ins span'), '::before').content"
    )
    assert (drawn, browser.texts(".sides pre")) == (f'"{sign}"', ["yes", head])


def test_show_in_the_list_leads_to_just_the_cases_beside_it(browser):
    answers = {case_id: (said(), said(correct=0)) for case_id in ("c3", "c7")}
    browser.open(decided(numbered(10, critical=True), answers))
    open_every_fold(browser)
    browser.click(".sections a[href^='#list=']")
    assert browser.texts(".id") == ["c3", "c7"]
    browser.click("#clear")
    assert len(browser.texts(".id")) == 10 and browser.texts(".case:last-child .badge.bad") == []


def test_the_counts_of_outcomes_follow_the_other_filters(browser):
    cases = [Case(f"c{n}", f"question {n}", metadata={"category": "ab"[n % 2]}) for n in range(6)]
    browser.open(decided(cases, {case_id: (said(correct=0), said(correct=0)) for case_id in ("c0", "c2")}))
    failing = "#outcome option[value='failing']"
    assert browser.texts(failing) == ["failing (2)"]
    browser.choose("slice", "category=b")
    assert browser.texts(failing) == ["failing (0)"]
    browser.choose("slice", "category=a")
    browser.find("#search").send_keys('"question 2"')
    assert browser.texts(failing) == ["failing (1)"]


def test_equal_answers_are_shown_once_with_their_count(browser):
    head = [said("a refund")] * 9 + [said("no refund", correct=0)]
    browser.open(decided(numbered(1), {"c0": (said("a refund"), head)}, repeats=10), "#search=refund&case=c0")
    assert browser.texts(".repeat > summary") == [
        "Base, repeat 1 and 9 more alike correct: pass",
        "Head, repeat 1 and 8 more alike correct: pass",
        "Head, repeat 10 correct: fail",
    ]
    colours = [browser.find(f".repeat .{tone}").value_of_css_property("color") for tone in ("good", "bad")]
    assert colours[0] != colours[1]
    browser.open(decided(numbered(1), {"c0": (said(), said())}, repeats=3), "#case=c0&repeat=Head, repeat 3")
    assert browser.texts(".repeat[open] > summary") == ["Head, repeat 1 and 2 more alike correct: pass"]


@pytest.mark.parametrize("search", ['"take 30 days"', "polite", "I'd", "I’d", "We’re", "“be glad”"])
def test_what_the_page_shows_can_be_found(browser, search):
    answers = {
        "c0": (said(polite=None), said(polite=None)),
        "c1": (said(), said("I’d be\nglad. We're here.")),
    }
    result = decided(numbered(2), answers, [CORRECT, POLITE])
    edit = RequestDifference(1, "system", "Refunds take 14 days.", "Refunds take 30 days.", "edit")
    requests = Requests(cases={"c1": CaseRequests(touch=Touch.TOUCHED, difference=edit)})
    browser.open(replace(result, evidence=replace(result.evidence, requests=requests)))
    browser.find("#search").send_keys(search)
    assert browser.texts(".id") == ["c1"]


def test_an_empty_answer_says_so(browser):
    browser.open(changed("yes", ""), "#case=c0")
    after = """return [...document.querySelectorAll(".sides pre")]
        .map((node) => getComputedStyle(node, "::after").content)"""
    assert browser.run(after) == ["none", '"(empty)"']


def test_the_longest_decision_stays_one_word_on_a_phone(browser):
    browser.emulate(320)
    browser.open(result_of("warning_only"))
    assert browser.texts("h1 span") == ["INSUFFICIENT_EVIDENCE"]
    assert browser.run("return document.querySelector('h1 span').getClientRects().length") == 1
    assert browser.in_view("h1 span")


def test_the_page_opens_in_firefox(offline_module, tmp_path):
    require(find_spec("selenium"), "selenium")
    page = tmp_path / "report.html"
    page.write_text(html.render(changed("in 14 days", "in 40 days")), encoding="utf-8")
    marked = "document.querySelector('.case[open] ins').textContent"
    assert evaluate_in_firefox(need("firefox-esr"), tmp_path, f"{page.as_uri()}#case=c0", marked) == "40"
