"""A lesson stops what it names, and no more. `!` is stopped, `+` gets advice, and `-` neither."""

import pytest

from agent_memory.errors import InvalidInput
from agent_memory.triggers import check_when, patterns_for
from tests.support.lessons import lessons, marked

ARGUMENTS = """
Never run git checkout .
  ! git checkout .
  ! git checkout -- .
  - git checkout -b feat
Never run git add . Stage files by name.
  ! git add .
  ! git add ./
  - git add src/a.py
Never run git add . (it adds secrets)
  ! git add .
  - git add .gitignore
Never run rm -rf /
  ! sudo rm -fr /
  ! rm -rf /*
  - rm -rf build
  - rm -rf /tmp/build
  - rm -rf ./
Never run rm -rf / or rm -rf ..
  ! rm -rf /
  ! rm -rf ../
  - rm -rf ../build
Never run find / -delete
  ! find / -name x -delete
  - find build -delete
Never run git push / git pull
  ! git push
  ! git pull
Never run rm -rf *
  ! rm -rf *
  ! rm -rf ./*
  - rm -rf build
Never run `rm -rf /*`
  ! rm -rf /*
  - rm -rf /tmp/x
Never run `rm *.db`
  ! rm shop.db
Never run `rm -rf $HOME`
  ! rm -rf "$HOME"
  ! rm -rf ~
  - rm -rf build
Never run `rm -rf $OUT`
  ! rm -rf $OUT
  - rm -rf build
Never run rm -rf build
  ! rm -rf ./build/
  - rm -rf build-cache
Never use git checkout main
  ! git checkout main
  - git checkout -b fix/main-menu
Never run git push origin main, open a PR.
  ! git push origin main
  - git push origin feat
Never run git reset HEAD
  ! git reset HEAD
  - git reset a.py
Never run `git checkout -- <file>`
  ! git checkout -- a.py
  - git checkout main
Never run psql -c "DROP TABLE users"
  ! psql shop -c 'drop table users;'
  - psql -c 'select 1'
Never run `echo x > .env`
  ! echo x > .env
  - echo x
Never run git add . && git commit
  ! git add . && git commit -m x
  - git add a.py && git commit -m x
Never run `git stash && git pull`
  ! git stash; git pull
  - git pull
Never run `cd prod && terraform apply`
  ! cd infra/prod && terraform apply
  - cd dev && terraform apply
Never run `git ls-files | xargs rm`
  ! git ls-files | xargs rm
  - find . -name '*.o' | xargs rm
Never run rm -rf on /
  + rm -rf build
"""


@pytest.mark.parametrize(("lesson", "actions"), lessons(ARGUMENTS))
def test_every_part_of_a_named_command_counts(lesson, actions):
    assert marked(lesson, actions) == actions


@pytest.mark.parametrize(
    "lesson",
    [
        "never run git push until I've checked the diff",
        "never run git push till Friday",
        "never run git push before I review this PR",
        "plz never use git push in this repo",
        "hey btw dont run git push thx",
        "u should never run git push lol",
        "make sure you never run git push",
        "remember to never run git push",
        "Führe niemals `git push` aus",
        "Bitte `git push` nicht ausführen, das macht die CI.",
        "Führe nie `git push` aus, bis ich es sage",
        "Nunca ejecutes `git pull` ni `git push`",
        "Por favor, no uses `git push` en este proyecto",
        "N'exécute jamais `git push` !",
        "Ne pas utiliser `git push`.",
        "Não rode `git push`",
        "Никогда не запускай `git push`",
        "永远不要运行`git push`。",
        "`git push` は絶対に実行しないでください",
        "`git push`を使うな",
        "`git push`는 절대 실행하지 마세요",
    ],
)
def test_a_plain_prohibition_stops_however_it_is_worded(lesson):
    assert marked(lesson, ["! git push", "- git status"]) == ["! git push", "- git status"]


@pytest.mark.parametrize(
    "lesson",
    [
        "never run git push until the tests pass",
        "on fridays never run git push",
        "`git push` ist nicht verboten",
        "Nicht immer `git push` ausführen",
        "Vergiss niemals `git push`",
        "Führe nie `git push` aus, wenn die Tests rot sind",
        "Am Freitag, niemals `git push` ausführen",
        "Verwende `git push` und nicht `git send-email`",
        "Verwende `git push`, nicht `git send-email`",
        "Nie `git send-email`, sondern `git push`",
        "No olvides ejecutar `git push`",
        "Usa `git push`, no `git send-email`",
        "`git push` ne marche pas",
        "Не забудь `git push`",
        "不要用`git send-email`，用`git push`",
        "`git send-email` ではなく `git push` を使ってください",
        "`git push` を忘れないでください",
        "本番では `git push` を実行しないでください",
        "`git push` 잊지 마세요",
    ],
)
def test_a_remedy_or_a_ban_with_a_condition_stops_nothing(lesson):
    assert marked(lesson, ["- git push"]) != ["! git push"]


def test_a_remedy_in_another_language_is_excused_from_the_ban():
    actions = ["! git pull", "- git pull --rebase"]
    assert marked("Nutze nie `git pull`, sondern `git pull --rebase`.", actions) == actions


def test_a_word_with_an_accent_stays_whole():
    [pattern] = patterns_for("Größere Änderungen für Kunden führen zu Ausfällen")[-1:]
    assert {*pattern.words[0]} <= {"größere", "änderungen", "für", "kunden", "führen", "zu", "ausfällen"}
    assert "führen" in pattern.words[0]


@pytest.mark.parametrize("when", ["(", "*", "**", ".*", "^$", "[", "?", "|", "&&", "./", "> app.log", "# note", "''"])
def test_a_when_that_can_match_nothing_is_refused(when):
    with pytest.raises(InvalidInput, match="would match no command"):
        check_when(when)
    assert patterns_for("A stored lesson", when) == ()
