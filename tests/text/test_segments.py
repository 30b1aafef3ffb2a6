import pytest

from agent_memory.text.segments import sentences, word_count, words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't run `db_reset`, OK?", ["don't", "run", "db_reset", "ok"]),
        ("Größe prüfen: ¿está bien?", ["grösse", "prüfen", "está", "bien"]),
        ("Ошибка подключения.", ["ошибка", "подключения"]),
        ("परीक्षण चलाओ।", ["परीक्षण", "चलाओ"]),
        ("테스트를 실행해", ["테스트를", "실행해"]),
        ("ｐｎｐｍでテストを実行して。", ["pnpm", "で", "テスト", "を", "実行", "して"]),
        ("数据库，坏", ["数据", "据库", "坏"]),
        ("… 🎉 --", []),
    ],
)
def test_words(text, expected):
    assert words(text) == expected


@pytest.mark.parametrize(("word", "text"), [("连接", "数据库连接超时了"), ("ข้อมูล", "ฐานข้อมูลล่มอีกแล้ว")])
def test_a_word_is_found_wherever_it_starts_in_a_text_without_spaces(word, text):
    assert set(words(word)) <= set(words(text))


@pytest.mark.parametrize(
    ("short", "long"),
    [
        ("commit this", "The login test fails because the session expires too early"),
        ("コミットして", "セッションの期限が早く切れるのでログインのテストが失敗します"),
        ("提交吧", "登录测试失败是因为会话过期得太早了"),
        ("ทำต่อเลย", "การทดสอบล็อกอินล้มเหลวเพราะเซสชันหมดอายุเร็วเกินไป"),
    ],
)
def test_a_text_counts_about_as_many_words_in_any_script(short, long):
    assert 2 <= word_count(short) <= 3
    assert 8 <= word_count(long) <= 14


@pytest.mark.parametrize(
    "expected",
    [
        ["It fails in a.py, e.g. on v1.2 vs. v2.", "**Why?**", "see `x. y` (twice.)", "done"],
        ["1. Nimm z. B. pnpm!", "¿Por qué?", "Не знаю…", "لماذا؟", "ठीक है।", "끝났다."],
        ["ทดสอบไม่ผ่าน", "แก้ที่ a.py แล้ว"],
    ],
)
def test_sentences_between_spaces(expected):
    assert sentences(" ".join(expected)) == expected


def test_sentences_without_spaces():
    expected = ["「失敗。再試行」と出ます。", "なぜ?", "（原因は不明！？）", "已修复。"]
    assert sentences("".join(expected)) == expected


def test_a_line_is_a_sentence():
    assert sentences("## Cause\n\n- one\r\n  2. two \n") == ["## Cause", "- one", "2. two"]
