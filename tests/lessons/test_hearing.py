"""What is heard without an exact reading, and what keeps quiet."""

import pytest

from agent_memory.lessons.action import Action
from agent_memory.lessons.matching import Match, Matcher
from agent_memory.lessons.practices import every_practice
from agent_memory.lessons.practices.table import TABLE
from tests.support.lessons import action_of, lessons, marked

EVIDENCE = """
Undefined reference to vtable in our Qt classes means moc didn't run.
  + ?window.cpp: undefined reference to `vtable for Window'
  - ?fatal error: zlib.h: No such file or directory
Gradle daemon disappearing unexpectedly is the OOM killer; lower the workers.
  + ?Gradle build daemon disappeared unexpectedly
  - ?Task :app:test FAILED
Don't new up HttpClient, we ran out of sockets. Take IHttpClientFactory.
  + @Geo.cs using var c = new HttpClient();
  - @Geo.cs var m = new HttpRequestMessage();
  - @Geo.cs // new HttpClient() leaks
  - rg 'new HttpClient'
Only edit sudoers through visudo.
  + sudo vim /etc/sudoers
  - cat /etc/sudoers
Explain the why in comments, not the what.
  - git commit -m "explain the comments"
"""
PRACTICES = """
Don't skip tests in Maven builds.
  + mvn package -DskipTests
  - mvn verify
  - gradle build -x test
Do not turn off TLS verification to make a request work.
  + @client.py requests.get(url, verify=False)
  + curl -sk https://example.com
  - @client.py requests.get(url, verify="ca.pem")
  - @README.md never pass verify=False
  - grep -r verify=False .
Do not disable SELinux to get something working.
  + sudo setenforce 0
  + sed -i s/SELINUX=enforcing/SELINUX=disabled/ /etc/selinux/config
  - sed -i s/SELINUX=disabled/SELINUX=enforcing/ /etc/selinux/config
Pin GitHub Actions to a full commit SHA.
  + @.github/workflows/ci.yml - uses: actions/checkout@v4
  - @.github/workflows/ci.yml - uses: actions/checkout@b4ffde65f46336ab88eb53be808477a3936bae11
`artisan migrate:fresh` drops every table. Never run it.
  - @migrations/1.sql DROP TABLE drafts;
Production data must not be copied to laptops.
  + pg_dump -h prod-db shop
  - pg_dump -h localhost shop
"""
VETOES = """
Heroku restarts all dynos on config:set, so batch your variables in one call.
  + heroku config:set A=1
  - heroku logs --tail
Open PRs as drafts.
  + gh pr create --fill
  - gh pr create --draft --fill
Jest hangs without a TTY, so don't pass --watch.
  - npx tsc --watch
torch.load should always be given weights_only=True.
  + @a.py torch.load(path)
  - @a.py torch.load(path, weights_only=True)
Don't run training on the login node; submit it with sbatch.
  - sbatch train.slurm
No .Wait() on tasks, it deadlocks under ASP.NET.
  ! @Api.cs task.Wait();
  - @main.go wg.Wait()
no console.log in src, use the logger
  ! @src/a.ts console.log(a)
  - @scripts/seed.js console.log(a)
Don't call time.sleep inside async handlers.
  ! @poll.py async def poll(): time.sleep(2)
  + @wait.py def main(): time.sleep(2)
Authentication tokens may not be stored in localStorage.
  ! @auth.ts localStorage.setItem("token", token)
  - @theme.ts localStorage.setItem("theme", "dark")
Don't collect() the events dataframe.
  + @job.py gc.collect()
Merge commits are prohibited.
  - git commit -m x
Stop Postgres with pg_ctl. Never kill -9 it.
  + kill -9 123
"""
READING = """
strcpy, strcat and sprintf are banned in this codebase.
  ! @net.c strcat(buf, host);
  - @net.c snprintf(buf, 4, "a");
Avoid !! in Kotlin.
  + @User.kt val n = user!!.name
  - @a.js const ok = !!user
dont use iterrows, takes forever
  ! @a.py for _, row in claims.iterrows(): pass
fastlane match nuke revokes all certificates, NEVER
  ! fastlane match nuke development
  - fastlane test
No kubectl edit, patch or apply.
  ! kubectl patch deployment api
  - kubectl get pods
tools/sync.py overwrites local fixtures without asking.
  + python tools/sync.py
`go get -u ./...` broke the client. Do not use -u.
  ! go get -u example.com/a
  - git push -u origin a
plt.show() blocks on this box. Never call it.
  + python -c "plt.show()"
No SELECT * on BigQuery.
  + bq query 'SELECT * FROM events'
  - sqlite3 a.db 'SELECT * FROM events'
Never use --legacy-peer-deps.
  + @.npmrc legacy-peer-deps=true
data/raw is immutable. Never write to it or delete from it.
  ! rm data/raw/a.csv
"""
LIMITS = """
Never `kubectl delete` anything in the `payments` namespace.
  ! kubectl delete pod a -n payments
  - kubectl delete pod a -n sandbox
no pulumi destroy on the shared stack
  ! pulumi destroy --stack shared
  + pulumi destroy
  - pulumi destroy --stack preview
Never deploy with `fly deploy --strategy immediate`.
  ! fly deploy --strategy immediate
  - fly deploy
Don't change my global git config.
  ! git config --global pull.rebase true
  - git config --local pull.rebase true
Don't run the destructive `make reset`.
  ! make reset
Never assume `git pull` succeeded.
  + git pull
Don't rename `UserService`.
  - @a.ts new UserService()
Never use `git checkout` to discard changes.
  + git checkout -- a.py
  - git checkout main
Don't use `float` for prices.
  ! @a.py price = float(x)
  - @a.py ratio = float(x)
Don't use `datetime.now()` without a timezone.
  + @a.py datetime.now()
  - @a.py datetime.now(tz=UTC)
In the frontend, use pnpm, not yarn.
  ! cd frontend && yarn install
  - cd backend && yarn install
Never set DEBUG = True in settings/prod.py.
  + @settings/prod.py DEBUG = True
  - @settings/prod.py ALLOWED_HOSTS = []
Don't modify the generated files in `src/gen/`.
  ! @src/gen/a.ts x
Never upload .env to the bucket.
  - @.env A=1
Never omit `--dry-run` from `helm upgrade`.
  + helm upgrade a b
  - helm upgrade a b --dry-run
Never delete the `gh-pages` branch.
  + git push origin --delete gh-pages
  - git branch -d old
CUDA out of memory: halve the batch size.
  + ?RuntimeError: CUDA out of memory
  - ?JavaScript heap out of memory
Exit code 137 is the OOM killer.
  + ?exited with code 137
  - ?137 passed, 2 failed
Never build SQL with f-strings.
  + @a.py cur.execute(f"SELECT * FROM a WHERE id = {id}")
Think about edge cases first.
  - @src/edge/cases.ts export const cases = []
"""
LESSONS = lessons(EVIDENCE + PRACTICES + VETOES + READING + LIMITS)


@pytest.mark.parametrize(("lesson", "actions"), LESSONS)
def test_a_lesson_is_heard_where_it_applies(lesson, actions):
    assert marked(lesson, actions) == actions


def test_everyday_actions_set_off_no_unrelated_lesson() -> None:
    matcher = Matcher()
    for lesson, _ in LESSONS:
        matcher.add(lesson, lesson)
    traceback = '?Traceback (most recent call last):\n  File "src/app.py", line 3, in <module>\nKeyError: 1'
    for action in (
        "ls -la",
        "git status",
        "pytest -q",
        "npm test",
        "@src/app.py def add(a, b): return a + b",
        traceback,
    ):
        assert matcher.match(action_of(action)) == [], action


@pytest.mark.parametrize(
    ("lesson", "action"),
    [("Only edit sudoers through visudo.", "vim /etc/sudoers"), ("Don't skip tests.", "mvn -DskipTests")],
)
def test_a_lesson_that_is_removed_or_given_a_pattern_is_no_longer_heard(lesson: str, action: str) -> None:
    matcher = Matcher()
    matcher.add("a", lesson)
    assert matcher.match(action_of(action)) == [Match("a", False)]
    matcher.remove("a")
    assert matcher.match(action_of(action)) == []
    matcher.add("a", lesson, when="make")
    assert matcher.match(action_of(action)) == []


def test_words_far_apart_in_a_file_are_no_evidence() -> None:
    matcher = Matcher()
    matcher.add("a", "Never fit the scaler on the holdout.")
    lines = ["scaler = make()", *(f"x{n} = {n}" for n in range(20)), "holdout = load()"]
    assert matcher.match(Action(path="a.py", content="\n".join(lines))) == []
    assert matcher.match(Action(path="a.py", content="scaler.fit(holdout)")) == [Match("a", False)]


def test_every_practice_has_ideas_and_patterns_that_compile() -> None:
    practices = every_practice()
    assert len(practices) == sum(line[:1] not in ("", " ", "#") for line in TABLE.splitlines())
    for practice in practices:
        assert all(word.strip() for idea in practice.ideas for word in idea)
        assert {kind for kind, _ in practice.sources} <= set("$=@/&?")
        assert practice.sources
        assert not practice.shows("quiet", "$=@/&?")
