"""Search in other languages than English: by keyword, beside the English model, and with the multilingual one."""

import json
from typing import NamedTuple

import pytest

from agent_memory import config
from cortexdb.fulltext import query_phrases
from tests.support.models import real_model
from tests.support.service import eventually, texts


class Sample(NamedTuple):
    finding: str
    other: str
    question: str  # which the finding answers
    unrelated: str  # which has only its grammar in common with the two


SAMPLES = {
    "Japanese": Sample(
        "請求書の合計が合わないのは、割引を二回丸めていたことが原因です。",
        "サムネイルはキューのワーカーが縮小しています。確認してください。",
        "請求書の合計が合わない原因は何ですか？",
        "シェーダーがちらついているのはなぜですか？直してください。",
    ),
    "Chinese": Sample(
        "发票总额不对的原因是折扣被四舍五入了两次。",
        "我们的缩略图是由队列里的一个进程生成的。",
        "发票总额不对的原因是什么？",
        "我们的着色器为什么会闪烁？这是一个问题吗？",
    ),
    "Korean": Sample(
        "청구서 합계가 틀린 원인은 할인을 두 번 반올림했기 때문입니다.",
        "썸네일은 큐에서 워커가 축소합니다. 확인해 주세요.",
        "청구서의 합계는 왜 틀린 건가요?",
        "셰이더가 폰에서 깜빡입니다. 수정해 주세요.",
    ),
    "Thai": Sample(
        "ยอดรวมในใบแจ้งหนี้ผิดเพราะส่วนลดถูกปัดเศษสองครั้ง",
        "ภาพขนาดย่อถูกสร้างโดยคิวที่ทำงานตอนกลางคืนและไม่ได้เก็บไว้",
        "ทำไมยอดรวมในใบแจ้งหนี้ผิด",
        "ทำไมปุ่มนี้กดไม่ได้และหน้าจอกะพริบครับ",
    ),
    "Russian": Sample(
        "Сумма в счёте была неверной, потому что скидка округлялась дважды.",
        "Миниатюры уменьшает воркер, и это не так быстро, как мы хотели.",
        "почему неверная сумма счёта?",
        "почему это не так, как на телефоне, и шейдер мерцает?",
    ),
    "Arabic": Sample(
        "كان مجموع الفاتورة خاطئًا لأن الخصم قُرِّب مرتين.",
        "يتم تصغير الصور في الطابور من قبل عامل، وهذا لا يحدث على الخادم.",
        "لماذا كان مجموع الفاتورة خاطئا؟",
        "لماذا لا يظهر الزر في الهاتف على اليمين؟",
    ),
    "German": Sample(
        "Die Summe der Rechnung war falsch, weil der Rabatt zweimal gerundet wurde.",
        "Die Vorschaubilder werden von einem Worker verkleinert, und das ist nicht schnell.",
        "warum war die Summe der Rechnung falsch?",
        "warum ist der Shader nicht scharf, und wie werden die Kanten glatt?",
    ),
    "Spanish": Sample(
        "El total de la factura era erróneo porque el descuento se redondeaba dos veces.",
        "Las miniaturas se reducen en una cola, que es la más lenta del sistema.",
        "¿por qué era erroneo el total de la factura?",
        "¿por qué el botón de la portada no se ve en el móvil?",
    ),
}
ENGLISH = [
    "The invoice total was wrong because the discount was rounded twice.",
    "Thumbnails are shrunk by a queue worker.",
    "Sign-in uses magic links.",
]


def stored(service, project, memories):
    api = service.api("ana", project)
    api.remember_many([{"text": text} for text in memories])
    eventually(lambda: api.status()["pending_index"] == 0)
    return api


@pytest.mark.parametrize("with_model", [False, True])
def test_keywords_find_the_answer_and_grammar_finds_nothing(services, request, with_model):
    service = services(AGENT_EMBED_MODEL=request.getfixturevalue("model") if with_model else "none")
    for language, sample in SAMPLES.items():
        api = stored(service, language, [sample.finding, sample.other, *ENGLISH])
        assert texts(api.recall(sample.question))[:1] == [sample.finding], language
        assert texts(api.recall_for_prompt(sample.question)) == [sample.finding], language
        assert api.recall_for_prompt(sample.unrelated) == [], language


@pytest.mark.slow
def test_the_multilingual_model_finds_an_english_answer_to_a_question_in_any_language(services):
    service = services(AGENT_EMBED_MODEL=real_model(config.MULTILINGUAL_MODEL))
    english = stored(service, "English", ENGLISH)
    for language, sample in SAMPLES.items():
        assert texts(english.recall(sample.question))[:1] == ENGLISH[:1], language
        own = stored(service, language, [sample.finding, sample.other])
        assert texts(own.recall_for_prompt(sample.question)) == [sample.finding], language
        assert english.recall_for_prompt(sample.unrelated) == [], language


@pytest.mark.slow
def test_the_multilingual_tokens_are_those_that_the_library_gives():
    import tokenizers

    from cortexdb.hybrid.tokenizer import load_tokenizer

    path = real_model(config.MULTILINGUAL_MODEL) / "tokenizer.json"
    ours, theirs = load_tokenizer(path), tokenizers.Tokenizer.from_file(str(path))
    for text in ("", "ｐｎｐｍ 𓀀𓀀x db_reset 🎉\n\n", *(text for sample in SAMPLES.values() for text in sample)):
        assert [*ours.before, *(id for word in ours.words(text) for id in word.ids), *ours.after] == theirs.encode(
            text
        ).ids
    assert [word.text for word in ours.words("pnpmでテスト, bitte")] == ["pnpm", "で", "テスト", ",", "bitte"]


@pytest.mark.parametrize(
    ("query", "sought"),
    [
        ("du and the MIT licence", ["du", "mit", "licence"]),
        ("kannst du das mit pnpm bauen?", ["pnpm", "bauen"]),
        ("ログが遅いのはなぜですか", ["ログ", "遅"]),
        ("경로를 추가해 주세요", ["경로", "추가"]),
        ("りんご", ["りん", "んご"]),
    ],
)
def test_a_query_leaves_out_grammar_unless_it_has_nothing_else(query, sought):
    assert list(map(json.loads, query_phrases(query))) == sought
