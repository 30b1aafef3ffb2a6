"""The phrases that tell what a sentence does, in each language. To add a language, add a line to each table.

They are searched for in `sentences.normalised` text. English orders have a grammar of their own, in `standing`.
"""

import re

from agent_memory.text.patterns import regex
from agent_memory.text.words import wordlist

_LETTER = "a-zß-öø-ÿа-яё"


def _cue(*, spaced: dict[str, str], unspaced: dict[str, str]) -> re.Pattern[str]:
    """Where a language has spaces, a phrase matches whole words. `\\b` would miss a Latin word inside Chinese."""
    whole_words = rf"(?<![{_LETTER}])(?:{'|'.join(spaced.values())})(?![{_LETTER}])"
    return regex("|".join([whole_words, *unspaced.values()]))


_JAPANESE_REQUEST = r"(?:[てで](?:ください|下さい|ほしい|欲しい|ね)?|こと|お願い(?:します)?)\W*$"

# It gives an order, and says that it lasts.
FROM_NOW_ON = _cue(
    spaced={
        "de": r"^(?:bitte )?(?:ab (?:jetzt|sofort)|von (?:jetzt|nun) an)|bitte (?:in zukunft|(?:zu)?künftig)"
        r"|^(?:in zukunft|(?:zu)?künftig) (?:bitte|immer|nie)",
        "es": r"^(?:por favor,? )?(?:a partir de ahora|de ahora en adelante)",
        "fr": r"^(?:désormais|dorénavant|à partir de maintenant)",
        "pt": r"^(?:a partir de agora|de agora em diante|daqui (?:pra|para a?) ?frente)",
        "ru": r"^(?:отныне|впредь|с этого момента)",
    },
    unspaced={
        "zh": r"^[请請]?(?:[以今][后後][,，]?(?:都|[请請]|不要|[别別]|[记記]得|一律|每次|只用|用)"
        r"|[从從][现現]在(?:起|[开開]始))",
        "ja": rf"^(?:今後|これからは|次回?からは?).*{_JAPANESE_REQUEST}",
        "ko": r"^(?:앞으로는?|이제부터는?) .*(?:줘|세요|마|해)\W*$",
    },
)

# It says to do something always or never. That may be how the program is to behave.
ALWAYS = _cue(
    spaced={
        "de": r"(?:bitte|^(?:verwende|benutze?|nutze|nimm|führe?|mache?|schreibe?|lasse?|starte|committe|pushe?))"
        r" (?:\S+ ){0,3}(?:immer(?! noch| wieder)|nie|niemals|stets)"
        r"|^(?:immer(?! noch| wieder| wenn)|nie|niemals) .*(?:en\W*$|en(?=,? (?:bevor|bis|ehe|solange|ohne) ))",
        "es": r"(?:por ?favor|porfa|^(?:usa|utiliza|ejecuta|corre|haz|pasa|escribe)),? (?:\S+ ){0,2}(?:siempre|nunca)"
        r"|^(?:siempre (?:usa|utiliza|ejecuta|corre|haz|pasa)|nunca (?:uses|utilices|ejecutes|corras|hagas))",
        "fr": r"^(?:stp,? |svp,? )?(?:utilise|lance|exécute|fais)z? toujours|^n(?:e |')\S+ jamais",
        "pt": r"por favor,? (?:\S+ )?sempre|^(?:sempre|nunca) (?:use|rode|execute|faça)",
        "ru": r"^(?:пожалуйста,? )?(?:всегда|никогда не) (?:\S+ )?\S+(?:й|йте)",
    },
    unspaced={
        "zh": r"[请請].{0,6}(?:[总總]是|始[终終]|每次|永[远遠])|永[远遠](?:不要|[别別])"
        r"|^(?:[总總]是|始[终終])先|每次.{0,15}(?:都要|[请請]|都先)",
        "ja": rf"(?:常に|毎回|いつも|絶対に?|必ず(?:最初|先)に|前[には]{{1,2}}必ず).*{_JAPANESE_REQUEST}",
        "ko": r"(?:항상|절대로?|매번) .*(?:줘|세요|마)\W*$",
    },
)

# It is about how the work is done, as opposed to what is being built.
WORK = _cue(
    spaced={
        "en": r"use|using|run|ask|commit\w*|push\w*|merge|rebase|branch\w*|tests?|lint\w*|format\w*|install|deploy"
        r"|git|prs?|changelog|me|here|repo\w*|project|codebase",
        "de": r"verwende\w*|(?:be)?nutz\w*|nimm|(?:aus)?führ\w*|laufen|merge\w+|deploy\w+",
        "es": r"us[ae]s?|usar|utili[zc]\w+|ejecut\w+|corr[ea][sr]?|pruebas",
        "fr": r"utilis\w+|lance\w*|exécut\w+",
        "pt": r"rode|execute|testes",
        "ru": r"использ\w+|запуска\w+|коммит\w*|пуш\w*|тест\w*",
    },
    unspaced={
        "zh": r"用 ?[a-zX]|[运運执執]行|跑|提交|推送|[测測][试試]",
        "ja": r"[a-zX] ?[をは]使|実行|コミット|プッシュ|テスト|ブランチ",
        "ko": r"사용|실행|커밋|푸시|테스트",
    },
)

# It asks for a text that itself gives orders, to someone else.
DICTATION = _cue(
    spaced={
        "en": r"(?:write|draft|create|generate|compose|make|give me|need|want|update|improve) (?:\S+ ){0,5}"
        r"(?:prompts?|instructions|persona|(?:chat)?bot|assistant|guide(?:lines)?|policy|e-?mail|poem|story)"
        r"|system[- ]?prompt",
        "de": r"(?:schreib|erstell)\w* (?:\S+ ){0,5}(?:\S*prompt|\S*bot|anweisung\w*)",
        "es": r"(?:escribe|crea|redacta) (?:\S+ ){0,5}(?:prompt|\S*bot|instrucciones)",
    },
    unspaced={"zh": r"提示[词詞]|[机機]器人", "ja": r"プロンプト|ボット", "ko": r"프롬프트|챗봇"},
)

# It complains that the agent does something again and again.
COMPLAINT = _cue(
    spaced={
        "en": r"(?<!can )(?<!could )(?<!if )you(?: keep(?: on)? (?!every|any|no|some)\w+ing|(?:'re| are) still \w+ing"
        r"| always (?:forget|use|run)| (?:\w+ed|ran|forgot) (?:\S+ ){1,6}again)"
        r"|i(?:'ve| have)? (?:already |just )?told you|how many times (?:do|have|must) i",
        "de": r"du (?:\S+ ){0,3}(?:ständig|dauernd|(?:immer|schon) wieder|immer noch)|du \S+st immer"
        r"|wie oft (?:noch|muss ich|soll ich)",
        "es": r"sigues \w+ndo|(?:vuelves|volviste|has vuelto) a|siempre (?:usas|olvidas)"
        r"|ya te (?:lo )?(?:dije|he dicho)|otra vez (?:usas(?:te)?|estás)",
        "fr": r"tu (?:\S+ ){1,2}(?:encore|toujours|sans arrêt)|tu continues? (?:à|d)|je t'ai déjà dit",
        "pt": r"você (?:continua|fica) \w+ndo|já te (?:disse|falei)",
        "ru": r"ты (?:опять|снова|постоянно)|я же (?:говорил|просил|сказал)а?",
    },
    unspaced={
        "zh": r"你(?:怎[么麼]|[为為]什[么麼])?(?:又|[总總老]是|[总總老]用|一直|[还還]在)"
        r"|怎[么麼]又用|[说說][过過了](?:多少|[几幾]|很多)[次遍]",
        "ja": r"何[度回]も?言|前にも言|^また(?![、，,は]).{0,20}(?:使って(?:る|いる|ます|います)|使った|忘れ)"
        r"|(?:ばかり|ずっと.{0,20})使っ",
        "ko": r"(?:자꾸|또|계속) .{0,20}(?:쓰|썼|사용하)|몇 번을 말",
    },
)

# It asks to have something remembered.
REMEMBER = _cue(
    spaced={
        "en": r"(?:so (?:that )?you|please|^) ?remember(?! when)|keep in mind|for (?:the )?future|in (?:the )?future,"
        r"|next time|from now on|going forward",
        "de": r"merk(?:e)? dir|nächstes mal|beim nächsten mal",
        "es": r"recuerda(?:lo)?|la próxima vez",
        "fr": r"souviens-toi|retiens|la prochaine fois",
        "pt": r"lembre-se|da próxima vez",
        "ru": r"запомни|в следующий раз",
    },
    unspaced={"zh": r"[记記]住|下次", "ja": r"覚えて(?:おいて|ください)|今後は|次回?からは", "ko": r"기억해|다음부터"},
)

# It says how things are done here, or how they are not.
CONVENTION = _cue(
    spaced={
        "en": r"(?<!if )(?<!where )(?<!that )(?<!when )(?<!sure )we (?:always|never|only (?:ever )?use|prefer)"
        r"|(?:you|we) (?:should|must)(?: always| never|n't ever)"
        r"|(?<!there )(?:should|must) (?:always|never) (?:be|go|use)"
        r"|^we (?:don't |do not )?(?:use|commit|push|merge|run)|(?:whenever|every time|each time) you"
        r"|(?:,|and|but) (?:please )?(?:always|never) (?:use|run|write|commit|push|check|ask|add)"
        r"|^(?:please )?(?:always|never(?! mind)|stop \w+ing)|i (?:prefer|hate|don't like (?:it )?when)"
        r"|(?:our|the team's) (?:convention|policy|rule|style)|you (?:should(?:n't| not)? have \w+(?:ed|n)|forgot to)"
        r"|i (?:didn't|did not|never) (?:say|ask|tell)|without (?:asking|my (?:permission|approval))"
        r"|^(?:please )?(?:don't|do not) (?:ever|use|amend|force|skip|disable|suppress|ignore)"
        r"|^(?:please |just )?use (?:\S+ ){1,3}(?:not|instead of) \S+\W*$",
        "de": r"wir (?:verwenden|(?:be)?nutzen) (?:hier|immer|nur|kein\w*)",
        "es": r"(?:aquí|siempre|nunca|no|solo) usamos",
        "fr": r"on (?:n')?utilise (?:toujours|jamais|pas)",
        "pt": r"(?:aqui|sempre|não) usamos",
        "ru": r"мы (?:не|всегда) используем",
    },
    unspaced={
        "zh": r"(?:我[们們]|[项項]目)(?:都|只|不|一律|[统統]一)使?用|不要再",
        "ja": r"勝手に.{0,30}(?:ないで|するな)|この(?:プロジェクト|リポジトリ)では",
        "ko": r"이 프로젝트에서는",
    },
)

# What it says holds only until something happens.
UNTIL = _cue(
    spaced={
        "en": r"(?:until|till)(?! (?:all |the )*(?:tests?|ci|checks?|build|lint\w*|you)\b)|this (?:week|sprint)"
        r"|(?:before|unless|without|while) (?:\S+ ){0,4}(?:this|these)(?! repo| project| codebase)",
        "de": r"bis (?:ich|wir)|(?:bevor|ehe|solange) (?:\S+ ){1,3}diese[nms]?",
        "es": r"hasta que|antes de (?:\S+ ){1,3}est[ae]",
        "fr": r"jusqu'à ce que|tant que",
        "pt": r"até (?:que|eu)",
        "ru": r"пока я не",
    },
    unspaced={"zh": r"直到|[这這][个個].{0,12}之前", "ja": r"[るすむ]まで", "ko": r"때까지"},
)

# It names something to wait for, which may be meant for this once or for every time.
CONDITION = _cue(
    spaced={
        "en": r"(?:before|until|till|unless|while)(?! you\b| \w+ing\b)"
        r"|without(?= (?:my |me |asking|\w* ?(?:approval|permission|sign-?off|go-ahead)))",
        "de": r"(?:bevor|ehe|bis|solange)(?! du\b)|ohne(?= mein| mich)",
        "es": r"antes de que|a menos que|sin(?= mi | que )",
        "fr": r"avant (?:que|qu(?='))|sans(?= mon | ma )",
        "pt": r"antes (?:que|de eu)|sem(?= minha | meu )",
        "ru": r"пока|без(?= мо)",
    },
    unspaced={
        "zh": r"我.{0,12}前",
        "ja": r"(?:確認|承認|レビュー|許可)(?:する前|の前|前|なし)",
        "ko": r"(?:승인|확인).{0,4}전",
    },
)

# It forbids something.
FORBIDS = _cue(
    spaced={
        "en": r"never|not|don't",
        "de": r"nie|niemals|nicht",
        "es": r"nunca",
        "fr": r"jamais|pas",
        "pt": r"não",
        "ru": r"не",
    },
    unspaced={"zh": r"不要|[别別]", "ja": r"ないで", "ko": r"지 ?마"},
)

# It allows something.
PERMISSION = _cue(
    spaced={
        "en": r"you(?: can| may|'re free to| are free to)|go ahead|feel free|(?:ok|okay|fine|safe|good|free) to"
        r"|(?:allowed|cleared?) to|is (?:ok|okay|fine|allowed|approved)",
        "de": r"du (?:kannst|darfst)|(?:kannst|darfst) du",
        "es": r"puedes",
        "fr": r"tu peux",
        "pt": r"pode",
        "ru": r"можешь|можно",
    },
    unspaced={"zh": r"可以", "ja": r"て(?:も)?(?:いい|良い|よい|大丈夫|ok)", "ko": r"도 (?:돼|됩니다)"},
)

# It denies or puts off what it names.
NOT_YET = _cue(
    spaced={
        "en": r"not|never|\w+n't|cannot|after|once|when|if|before|until|later|tomorrow",
        "de": r"nicht|nie|wenn|sobald|später",
        "es": r"no \w+[ae]s|nunca|cuando|después",
        "fr": r"pas|jamais|quand|après",
        "pt": r"não|quando|depois",
        "ru": r"не|когда|после",
    },
    unspaced={"zh": r"不|[别別]|之[后後]", "ja": r"ない|たら|まだ", "ko": r"안 |아직"},
)

# It names a step that goes with any work, or a manner of working.
ROUTINE = _cue(
    spaced={
        "en": r"commit\w*|push\w*|rebase|squash|branch\w*|[pm]rs?|(?:pull|merge) requests?|change ?log|release notes"
        r"|tests?|lint\w*|format\w*|type ?check\w*|docs|documentation|docstrings?|readme|version"
        r"|^ ?(?:please )?(?:run|use|keep|be|answer|reply|ask|don't|do not|no)|first|before|without|instead",
        "de": r"verwende\w*|(?:be)?nutz\w*|ausführen|zuerst|doku\w*|antworte",
        "es": r"usa|ejecuta|pruebas|documentación|primero|responde",
        "fr": r"utilise|lance|d'abord|réponds",
        "pt": r"rode|testes|documentação|primeiro",
        "ru": r"используй|запусти|коммит\w*|тест\w*|список изменений|документаци\w+|сначала",
    },
    unspaced={
        "zh": r"提交|推送|[测測][试試]|更新日[志誌]|文[档檔]|[运運]行|先",
        "ja": r"コミット|プッシュ|テスト|ブランチ|変更履歴|ドキュメント|実行",
        "ko": r"커밋|푸시|테스트|문서|실행",
    },
)

# It asks to mend or look into something, which is a task however often it comes up.
TROUBLE = _cue(
    spaced={
        "en": r"fix\w*|repair|debug|resolve|address|investigate|diagnose|review|explain|summari[sz]e|describe|look|why"
        r"|fail\w*|broken|flaky|red|green|pass(?:es|ing)?|errors?|bugs?|warnings?|conflicts?|refactor|rewrite|speed",
        "de": r"beheb\w*|reparier\w*|korrigier\w*|fehl\w+|erklär\w*",
        "es": r"arregl\w+|corrig\w+|fall\w+|errores|revisa|explica",
        "fr": r"répar\w+|échou\w+|erreurs?|explique",
        "pt": r"consert\w+|corrija|falh\w+|erros?",
        "ru": r"исправ\w+|почини\w*|ошиб\w+|объясни",
    },
    unspaced={
        "zh": r"修[复復好]|失[败敗]|[错錯][误誤]|解[释釋]",
        "ja": r"修正|直して|失敗|エラー|レビュー|説明",
        "ko": r"고쳐|수정|실패|오류",
    },
)

# Words of any request, which do not say what it asks for.
FILLERS = wordlist(
    """again ahead alright already another anything awesome back better change changes check code continue cool could
    don't done else everything file files fine first fix get give go good great help i'd i'll i'm i've issue it's just
    keep know last let let's like look looks make makes maybe more much need new next nice now ok okay one other out
    perfect please pls problem proceed right same see seems sense something sorry sounds still sure take tell thank
    thanks that's thing things think thx try up want way well what's work works wrong yeah yep yes
    auch bitte danke das dem den der die du ein eine einen es gut ist ja jetzt kannst mach mal noch sehr weiter
    ahora bien de el favor gracias haz la las lo los muchas muy por puedes que sí un una vale
    bien le les merci moi peux plaît s'il stp te tu une
    agora muito obrigado pode um uma
    да давай пожалуйста спасибо теперь"""
)
