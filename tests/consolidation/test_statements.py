import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_memory.consolidation import assertions, wording


def same(one, other):
    return wording.read(one).same_as(wording.read(other))


def disagree(one, other):
    first, second = (assertions.read(wording.read(text)) for text in (one, other))
    return bool(first and second and assertions.disagreement(first, second))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The API uses Redis for caching.", "api  uses redis\nfor caching"),
        ("THE API USES REDIS!", "The api uses Redis"),
        ("Note that the api is using PostgreSQL", "The API uses postgresql."),
        ("Please run the tests before a release", "run tests before release"),
        ("Don't push to main", "Do not push to main."),
        ("Don’t push to main", "don't push to main"),
        ("Migrations run on deploy", "The migration runs on deploy"),
        ("Never run `git push --force`.", "never run git push --force"),
        ("If the build fails, retry once", "If the build fails retry once."),
        ("The staging database is on port 5433.", "staging database is on port 5433"),
        ("The deploy script needs the VPN", "the Deploy Script needs the vpn!"),
        ("The release branch is cut on Mondays", "THE RELEASE BRANCH IS CUT ON MONDAYS."),
        ("The timeout is 30 seconds", "TIMEOUT IS 30 SECONDS"),
        ("FYI, settings live in src/config.py.", "Settings live in src/config.py"),
        ("Retry while x>5", "retry while x > 5"),
        ("Pre-commit runs ruff", "pre-commit runs Ruff"),
        ("Сервер использует Redis.", "сервер использует redis"),
        ("数据库连接超时。", "数据库连接超时"),
        ("Caf\u00e9 opens early", "cafe\u0301 opens early"),
        ("One line.\r\nAnd another.", "One line.\nAnd another."),
    ],
)
def test_the_same_statement_in_another_dress(one, other):
    assert same(one, other)
    assert not disagree(one, other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("api uses Redis", "api uses Postgres"),
        ("api uses Redis", "api used Redis"),
        ("api uses Redis", "api uses Redis?"),
        ("api uses Redis", "api does not use Redis"),
        ("A calls B", "B calls A"),
        ("A calls B", "calls B"),
        ("Choose plan a", "Choose plan"),
        ("a few tests fail", "few tests fail"),
        ("x > 5", "x < 5"),
        ("x > 5", "x >= 5"),
        ("x != 5", "x = 5"),
        ("x ! y", "x y"),
        ("offset is -1", "offset is 1"),
        ("ratio is 1.5", "ratio is 15"),
        ("ratio is .5", "ratio is 5"),
        ("limit is 1,000", "limit is 1.000"),
        ("limit is 5%", "limit is 5"),
        ("limit is 5 MB", "limit is 5 Mb"),
        ("area is x²", "area is x2"),
        ("needs Python 3.1", "needs Python 3.10"),
        ("written in C++", "written in C#"),
        ("written in C++", "written in C"),
        ("pass -v", "pass -V"),
        ("pass --force", "pass force"),
        ("run git add .", "run git add"),
        ("run cd ..", "run cd ."),
        ("run go test ./...", "run go test ./"),
        ("run make test first", "run make tests first"),
        ("npm run build is slow", "npm run builds is slow"),
        ("edit .env", "edit env"),
        ("edit src/App.js", "edit src/app.js"),
        ("edit /etc/app", "edit etc/app"),
        ("rename userId", "rename userid"),
        ("rename user_id", "rename user id"),
        ("rename foo to Foo", "rename Foo to foo"),
        ("the cost is n!", "the cost is n"),
        ("call save!", "call save"),
        ("Set DEBUG to 1", "Set debug to 1"),
        ("drop the users table", "drop the user table"),
        ("drop the Users table", "drop the users table"),
        ("the branch Release is locked", "the branch release is locked"),
        ('the role is "Admin"', 'the role is "admin"'),
        ("split on `a  b`", "split on `a b`"),
        ("search for 'the end'", "search for 'end'"),
        ("Ships to the US", "Ships to us"),
        ("You must rebase", "You may rebase"),
        ("You should rebase", "You rebase"),
        ("It is not really safe", "It is not safe"),
        ("No, use Redis", "No use Redis"),
        ("Run tests. Before deploy, tag.", "Run tests before deploy. Tag."),
        ("(a or b) and c", "a or (b and c)"),
        ("Copy from staging to prod", "Copy to staging from prod"),
        ("if ok:\n    save()\n    quit()", "if ok:\n    save()\nquit()"),
        ("使用缓存", "不使用缓存"),
        ("сервер работает", "сервер не работает"),
        ("Prüfe die Maße", "Prüfe die Masse"),
        ("यह कम है", "यह काम है"),
        ("build ✅", "build ❌"),
        ("...", "!!!"),
        ("the", "please"),
    ],
)
def test_a_small_difference_is_a_difference(one, other):
    assert not same(one, other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("api uses Redis", "api uses Postgres"),
        ("The api uses Redis", "The API doesn't use Redis."),
        ("The api uses Redis", "The api no longer uses Redis"),
        ("Always squash commits before merging", "Never squash commits before merging"),
        ("Use mocks in unit tests", "Avoid mocks in unit tests"),
        ("Caching is enabled in staging", "Caching is disabled in staging"),
        ("Use tabs for indentation", "Use spaces for indentation"),
        ("We use Sentry for error reports", "We use Bugsnag for error reports"),
        ("Always use pnpm", "Use yarn"),
        ("The server listens on port 8080", "The server listens on port 9090"),
        ("The request timeout is 30 seconds", "The request timeout is 60 seconds"),
        ("The project requires Python 3.11", "The project requires Python 3.12"),
        ("The default branch is main", "The default branch is develop"),
        ("Billing is owned by Ana", "Billing is owned by Bo"),
        ("Settings live in conf/app.toml", "Settings live in etc/app.toml"),
        ("The deploy key is stored in Vault", "The deploy key is stored in 1Password"),
        ("MAX_WORKERS = 4", "MAX_WORKERS = 8"),
        ("Releases happen on Tuesdays", "Releases happen on Thursdays"),
    ],
)
def test_likely_contradictions(one, other):
    assert disagree(one, other)
    assert disagree(other, one)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("api uses Redis", "worker uses Postgres"),
        ("api uses Redis", "api uses FastAPI"),
        ("api uses Stripe", "api uses Sentry"),
        ("api uses Postgres", "api uses PostgreSQL"),
        ("api uses Redis for caching", "api uses Postgres for orders"),
        ("api used Redis", "api uses Postgres"),
        ("api uses Redis", "api also uses Postgres"),
        ("Never use npm", "Never use yarn"),
        ("Never use npm", "Always use yarn"),
        ("Caching is disabled", "Caching is not enabled"),
        ("The database is slow", "The database is encrypted"),
        ("The build is slow", "The build is flaky"),
        ("Fixed bug 12", "Fixed bug 13"),
        ("Worker 1 uses Redis", "Worker 2 uses Redis"),
        ("The release is blocked by issue 12", "The release is blocked by issue 13"),
        ("The timeout is 30 on shard 1", "The timeout is 60 on shard 2"),
        ("The library supports Python 3.11", "The library supports Python 3.12"),
        ("The project requires Python 3.11", "The project requires Python 3.11.4"),
        ("The limit is 1,000", "The limit is 1000"),
        ("Run lint before pushing", "Run tests before pushing"),
        ("The cache is sometimes stale", "The cache is not sometimes stale"),
        ("The blocker is issue 1", "The blocker is issue 2"),
        ("It uses Redis", "It uses Postgres"),
    ],
)
def test_statements_that_can_both_hold(one, other):
    assert not disagree(one, other)


PIECES = [*"a A the not is use avoid 5 . ! , ` \" ' x>5 please note: 。 ```".split(), "\n", ""]  # noqa: SIM905


@given(st.lists(st.sampled_from(PIECES)))
def test_any_text_is_read(pieces):
    for text in (" ".join(pieces), "".join(pieces)):
        assert same(text, f"  {text} ")
        assert not disagree(text, text)


@pytest.mark.parametrize(
    ("one", "other", "merged"),
    [
        ("Call An about billing", "Call about billing", False),
        ("call an about billing", "call about billing", False),
        ("Email An tomorrow", "Email tomorrow", False),
        ("An owns billing", "owns billing", False),
        ("Tell Mark about it", "Tell mark about it", False),
        ("Ask Will first", "ask will first", False),
        ("If it breaks, Bill pays", "If it breaks, bill pays", False),
        ("Tell Mark about it", "tell Mark about it.", True),
        ("use postgres", "Use Postgres", True),
        ("Lint first. Mark it done", "lint first. mark it done", True),
        ("Open an issue first", "open issue first", True),
    ],
)
def test_a_capital_in_mid_sentence_may_be_a_name(one, other, merged):
    assert (same(one, other), same(other, one), disagree(one, other)) == (merged, merged, False)
