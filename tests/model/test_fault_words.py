import pytest

from portal.model.text.fault_words import fails_the_lot, is_failing_verdict, reports_fault, says_scrapped


@pytest.mark.parametrize(
    "text",
    [
        *("weeps at outlet", "leak found at braze joint", "crack in base", "on hold", "HOLD", "do not ship"),
        *("FAIL_LEAK", "NG1", "failed leak, flatness OK", "FAIL visual; leak OK", "failed, not retested", "OK→NG"),
        *("failed, reworked, failed again", "undicht", "Riss am Deckel", "不合格，待处理", "リーク有り", "불합격"),
    ],
)
def test_a_fault_that_stands(text):
    assert reports_fault(text)


@pytest.mark.parametrize(
    "text",
    [
        *("no visible leaks", "leak-free", "free of cracks", "NG: 0", "0 rejects", "无不良", "不良なし"),
        *("failed first, passed after lapping", "NG → OK", "failed, retest OK", "不合格，返工后合格"),
        *("checked by Ng", "fail-safe cap fitted", "hold time 60 s", "label replaced"),
    ],
)
def test_a_fault_that_is_denied_or_past_or_none(text):
    assert not reports_fault(text)


@pytest.mark.parametrize(
    ("text", "fails"),
    [
        *((text, True) for text in ("Lot rejected by QA", "Note: lot L7 is on hold", "本批不合格", "Charge gesperrt")),
        *((text, True) for text in ("Overall: FAIL", "Conclusion: not acceptable", "総合判定\t不合格")),
        *((text, False) for text in ("Lot is rejected if any plate fails", "☑ Accept ☐ Lot rejected", "判定: 合格")),
        *((text, False) for text in ("Result: OK / NG", "Result\tFail\tPass", "OK = pass; NG = fail")),
    ],
)
def test_a_line_that_fails_the_whole_lot(text, fails):
    assert (fails_the_lot(text) or is_failing_verdict(text)) is fails


def test_only_the_plate_itself_is_scrap():
    assert all(map(says_scrapped, ["Scrap", "NG, scrapped", "报废", "Ausschuss"]))
    assert not any(map(says_scrapped, ["first lid scrapped", "not scrapped"]))
