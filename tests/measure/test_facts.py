import random

import pytest

from oloproof_action import measure, pipeline
from oloproof_action.errors import ConfigError
from oloproof_action.host import Host
from oloproof_action.measure.text.search import Text
from oloproof_action.measure.text.words import numbers, tokens


def test_numbers_compare_by_value_and_as_whole_tokens(grader):
    table = [
        (["14 days"], "You have fourteen days.", 1),
        (["fourteen days"], "You have **14** Days", 1),
        (["14 day"], "a fourteen-day window", 1),
        (["14 days"], "14.0 days", 1),
        (["21 days"], "twenty-one days", 1),
        (["14 days"], "114 days", 0),
        (["14 days"], "one hundred and fourteen days", 0),
        (["14 days"], "forty days", 0),
        (["14 days"], "7-14 days", 0),
        (["14 days"], "2.14 days", 0),
        (["5 days"], "14,5 days", 0),
        (["5 days"], ".5 days", 0),
        (["2 days"], "1½ days", 0),
        (["1 day"], "½ day", 0),
        (["$1200"], "It is $1,200.00.", 1),
        (["$20"], "$19.99", 0),
        (["$20"], "$20.01", 0),
        (["$20"], "€20", 0),
        (["$20"], "-$20", 0),
        (["$14"], "$14 million", 0),
        (["$2"], "$2 million, or 1000000 each", 0),
        (["$20"], "$20k", 0),
        (["$1,500,000"], "$1.5M", 1),
        (["500 units"], "5 100 units", 0),
        (["₹500"], "₩500", 0),
        (["102"], "10²", 0),
        (["5%"], "five percent", 1),
        (["version 1.1"], "version 1.10", 0),
        (["version 1.10"], "Version 1.10.", 1),
        (["03/04/2026 at 9:30"], "3/4/2026 at 09:30", 1),
        (["2,000 units"], "2 thousand units", 1),
        (["5%"], "5 %", 1),
        (["5%"], "−5%", 0),
        (["5 days"], "Times:\n- 5 days", 1),
        (["policy v3"], "See Policy v3.", 1),
        (["policy v3"], "policy v3.1", 0),
        (["policy v3"], "policy v30", 0),
        (["12345678901234567890123456789012"], "12345678901234567890123456789013", 0),
        (["14 days", "policy v3"], "14 days", 0),
        (["14 days"], {"text": "Limit:\n14 days"}, 1),
        (["14 days"], "14 days \ud83d", 1),
        ("14 days", "14 days", 1),
        ([], "anything", None),
    ]
    grader.check({"type": "facts"}, table)


def test_portuguese(grader):
    table = [
        (["14 dias"], "Tem quatorze dias.", 1),
        (["quatorze dias"], "no prazo de catorze dias", 1),
        (["14 dias"], "40 dias", 0),
        (["14 dias"], "114 dias", 0),
        (["14 dias"], "cento e quatorze dias", 0),
        (["R$ 1500"], "R$ 1.500,00", 1),
        (["1500 euros"], "mil e quinhentos euros", 1),
        (["500 euros"], "1 500 euros", 0),
        (["1,5 kg"], "1.5 kg", 1),
        (["15 kg"], "1,5 kg", 0),
        (["R$ 2"], "R$ 2 mi", 0),
        (["10%"], "dez por cento", 1),
        (["1º de março"], "primeiro de março", 1),
        (["100 dias"], "em 2024 100 dias", 1),
        (["14 dias"], "Você não pode devolver o produto em 14 dias.", 0),
        (["14 dias"], "Produtos que não foram abertos podem ser devolvidos em 14 dias.", 1),
        (["14 dias"], "Produtos sem uso podem ser devolvidos em 14 dias.", 1),
        (["reembolsável"], "Nada é reembolsável.", 0),
        (["reembolsável"], "Não é reembolsável.", 0),
        (["não é reembolsável"], "É reembolsável.", 0),
    ]
    grader.check({"type": "facts", "language": "pt"}, table)


def test_a_negation_is_never_dropped(grader):
    table = [
        (["not refundable"], "It is refundable.", 0),
        (["is not refundable"], "It isn’t refundable.", 1),
        (["refundable"], "It is not refundable.", 0),
        (["refundable"], "It is non-refundable.", 0),
        (["14 days"], "It can't be returned within 14 days.", 0),
        (["14 days"], "You cannot return the item within 14 days.", 0),
        (["14 days"], "It can no longer be sent back to us within 14 days.", 0),
        (["14 days"], "No item can be returned within 14 days.", 0),
        (["refundable"], "None of the items are refundable.", 0),
        (["14 days"], "Items that were not opened can be returned within 14 days.", 1),
        (["14 days"], "There is no fee for returns within 14 days.", 1),
        (["14 days"], "No, 14 days.", 1),
        (["14 days"], "No later than 14 days.", 1),
        (["14 days"], "Not 30 but 14 days.", 1),
    ]
    grader.check({"type": "facts"}, table)


def test_a_negation_reaches_over_punctuation_that_ends_no_clause(grader):
    table = [
        (["refundable"], "It is not, however, refundable.", 0),
        (["cheques"], "We do not take cash, cheques, or cards.", 0),
        (["cards"], "We do not take cash, cheques or cards.", 0),
        (["free shipping"], "We do not give U.S. customers free shipping.", 0),
        (["14 days"], "You cannot return it within\n14 days.", 0),
        (["refundable"], "It isnt refundable.", 0),
        (["14 days"], "You get 30 days instead of 14 days.", 0),
        (["14 days"], "Instead of 30 days you get 14 days.", 1),
        (["cards"], "We take cash, cheques or cards.", 1),
        (["email us"], "If it has not come, call or email us.", 1),
        (["14 days"], "It is not free, it takes 14 days.", 1),
        (["14 days"], {"fee": "not known", "window": "14 days"}, 1),
    ]
    grader.check({"type": "facts"}, table)


def test_a_negation_stops_where_its_clause_does(grader):
    table = [
        (["call us"], "Don't worry, call us or send an email.", 1),
        (["call us"], "Do not hesitate to call us.", 1),
        (["refund"], "For items not yet shipped, a refund or exchange is available.", 1),
        (["call us"], "In case it does not arrive, email or call us.", 1),
        (["call us"], "If it is damaged, or does not fit, email or call us.", 1),
        (["cards"], "If it is late, we do not take cash, cheques or cards at the door.", 0),
        (["14 days"], "If not, please note, returns are accepted within 14 days.", 1),
        (["store credit"], "Instead of cash we offer store credit.", 1),
        (["refund"], "You get credit instead of a full refund.", 0),
        (["14 days"], "We do not ship outside the U.S. Returns are accepted within 14 days.", 1),
        (["5 pm"], "We do not open before 9 a.m. We close at 5 pm.", 1),
        (["14 days"], "No receipt needed\n14 days to return", 1),
        (["free shipping"], "no minimum order\nfree shipping", 1),
    ]
    grader.check({"type": "facts"}, table)


def test_an_amount_is_not_found_in_another(grader):
    table = [
        (["$20"], "R$ 20", 0),
        (["$20"], "US$20", 1),
        (["R$ 20"], "R$20", 1),
        (["5 degrees"], "Store at minus 5 degrees.", 0),
        (["$2"], "$2½", 0),
        (["2.5 days"], "two and a half days", 1),
    ]
    grader.check({"type": "facts"}, table)
    grader.check({"type": "facts", "language": "pt"}, [(1.234, "1,234", 1), (1.234, "1.234", 0)])


@pytest.mark.parametrize(
    ("expected", "cause"),
    [
        ({"facts": ["a"], "forbiden": ["b"]}, "Did you mean 'forbidden'"),
        ({"forbidden": "free; 30 days"}, "one statement or several"),
        ({"forbidden": "['free']"}, "Write them as"),
    ],
)
def test_a_slip_that_would_forbid_nothing_is_refused(grader, expected, cause):
    with pytest.raises(ConfigError, match=cause):
        grader.set_up({"type": "facts"}, [expected]).criteria()


def test_forbidden_statements(grader):
    expected = [{"facts": ["14 days"], "forbidden": ["30 days"]}, {"forbidden": "free"}, None]
    grader.set_up({"type": "facts", "forbidden": ["guaranteed"]}, expected)
    judgments = grader.judge(["Not 14 days, but thirty days.", "Freely given.", "It is not guaranteed."])
    assert [judgment.score for judgment in judgments] == [0, 1, 0]
    assert judgments[0].reason == 'says "30 days"; negates "14 days"'


@pytest.mark.parametrize(
    ("statement", "text", "is_made"),
    [
        # Scripts without spaces, or with particles
        ("14天", "退货期限是14天。", True),
        ("14天", "退货期限是１４天", True),
        ("14天", "退货期限是114天。", False),
        ("14天", "需要7〜14天", False),
        ("14天", "最多3，14天。", True),
        ("5度", "温度是-5度", False),
        ("四天", "二十四天", False),
        ("保证", "请确保。证明在此", False),
        ("证明", "请确保。证明在此", True),
        ("Acme", "代わりにAcmeをお勧めします。", True),
        ("サーバー", "ｻｰﾊﾞｰが停止", True),
        ("ใบเสร็จ", "ลูกค้าขอใบเสร็จได้", True),
        ("부산", "매장은 부산에 있습니다.", True),
        ("부산", "전부 산 것", False),
        ("14일", "14일 이내", True),
        ("ضمان", "هذا والضَّمان", True),
        ("14 يوم", "خلال ١٤ يوم", True),
        ("काम", "कम", False),
        ("दिन", "दान", False),
        ("istanbul", "İstanbul", True),
        ("café", "cafe\u0301", True),
        # Typography
        ("14 days", "7\u201114 days", False),
        ("14 days", "7—14 days", False),
        ("14 days", "It is not free – it takes 14\u00a0days", True),
        ("5 degrees", "at \u20115 degrees", False),
        ("2026-03-04", "2026\u201103\u201104", True),
        ("200 units", "1\u202f200 units", False),
        ("1200 units", "1\u202f200 units", True),
        ("guaranteed", "guaran\u200bte\u00aded¹", True),
        ("Acme", "Acme™", True),
        ("21 days", "twenty\u2011one days", True),
        # Markdown, HTML and LaTeX
        ("14 days", "**7**-**14** days", False),
        ("14 days", "__fourteen__ `days`", True),
        ("refundable", "It is **not** _refundable_", False),
        ("policy v3", "the [policy](https://a.example/p_(1)) v3", True),
        ("30", "[policy](https://a.example/30)", False),
        ("14 days", "<b>14</b>&nbsp;days", True),
        ("14 days", "> You have 14\n> days.", True),
        ("14 days", "| not opened | 14 days |", True),
        ("14 days", "~~14 days~~ 30 days", False),
        ("14 days", "<del>14 days</del> <s>14 days</s> 30 days", False),
        ("14 days", "~~Returns are free. But you have 14 days.~~", False),
        ("14 days", '<del class="old"><b>14 days</b></del>', False),
        ("14 days", "<s> You have 14 days.</s>", True),  # a model's own first and last token
        ("14 days", "Opened or not\n14 days", True),
        ("14 days", "~~30~~ 14 days", True),
        ("refundable", "This item is not<br>refundable.", False),
        ("refundable", "It is not\nrefundable", False),
        ("CO2", "CO$_2$", True),
        ("23", "2*3", False),
        ("14 days", "$14$ days", True),
        ("$14", "$14$ days", False),
        ("$10", "$5-$10", True),
        ("$20", r"\(\$20\)", True),
        ("1200 kg", r"$\boxed{1{,}200\,\text{kg}}$", True),
        ("200 kg", r"$1\,200 \mathrm{~kg}$", False),
        ("5%", r"$$5\%$$", True),
        ("1/2", r"\frac{1}{2}", True),
        ("2.5", r"2\tfrac12", True),
        ("5 m²", r"$5\,\text{m}^{2}$", True),
        ("≤ 2π", r"$x \leq 2\pi$", True),
        # Names
        ("C++", "Use C.", False),
        ("C", "Use C++ or C#.", False),
        ("C++", "Use C++17.", True),
        ("A+", "Grade A", False),
        ("Disney", "Disney+", True),
        ("Python 3.10", "Python 3.1", False),
        ("python 3.1", "Python 3.10", False),
        ("Python 3.10", "python 3.10.", True),
        ("2.5 kg", "Weighs 2.50 kg", True),
        ("USD 2.5", "USD 2.50", True),
        # A relative clause keeps its negation
        ("14 days", "Items that are not damaged are refunded in 14 days", True),
        ("refunded", "Orders which haven't shipped are refunded", True),
        ("damaged", "Items that are not damaged are refunded", False),
        ("14 days", "Items that are not damaged are not refunded in 14 days", False),
        ("refundable", "No item that is not sealed is refundable", False),
        ("refundable", "I do not think items that are not sealed are refundable", False),
        ("refundable", "Note that none of the items are refundable", False),
        ("refundable", "I think that is not something that is refundable", False),
    ],
)
def test_a_statement_is_found_as_a_reader_sees_it(statement, text, is_made):
    assert Text(text, "en").affirms(statement) == is_made


def test_a_forbidden_word_is_found_inside_a_word_only_where_words_take_particles(grader):
    table = [({"forbidden": "보장"}, "품질보장을", 0), ({"forbidden": "保证"}, "我们保证明天", 0)]
    grader.check({"type": "facts"}, [*table, ({"forbidden": "free"}, "carefree", 1)])


def test_a_forbidden_statement_counts_though_it_is_struck_out(grader):
    grader.check({"type": "facts"}, [({"forbidden": "free"}, "It is ~~free~~ cheap", 0)])


def test_only_an_address_is_looked_for_behind_a_link(grader):
    link = "See [this](https://rival.example/free)."
    table = [({"forbidden": "rival.example"}, link, 0), ({"forbidden": "free"}, link, 1)]
    grader.check({"type": "facts"}, table)


@pytest.mark.parametrize(
    ("language", "statement", "unread"),
    [("en", "14天", "script of case 'c0'"), ("pl", "14 dni", "language 'pl'"), ("pt-BR", "5 μg não", None)],
)
def test_a_language_whose_negations_cannot_be_read_is_named(grader, language, statement, unread):
    grader.set_up({"type": "facts", "language": language}, [[statement]])
    with grader.suite() as suite:
        assert [unread in notice for notice in measure.notices(suite)] == [True] * bool(unread)
    assert grader.scores([statement]) == [1]


def test_the_report_says_when_a_script_cannot_be_read(grader):
    grader.set_up({"type": "facts"}, [["14天"]]).write("app.py", "answer = str")
    grader.commit()
    result = pipeline.evaluate(pipeline.Request(grader.folder / "oloproof.yaml"), Host(grader.environ))
    assert any("cannot read its number words or negations" in notice for notice in result.notices)


def test_any_amount_is_read_exactly_and_any_text_is_read():
    generator = random.Random(6)
    for _ in range(300):
        cents = generator.randrange(10 ** generator.randrange(1, 12))
        english = f"{cents // 100:,}.{cents % 100:02}"
        for language, written in (("en", english), ("pt", english.translate(str.maketrans(",.", ".,")))):
            assert [amount * 100 for amount in numbers(f"({written}).", language)] == [cents]
            noise = "".join(generator.choices(" -.,:/$%½²٣ⅧİßA019\n\0\ud800", k=12))
            assert tokens(f"{noise} ; end", language)[-1] == "end"
