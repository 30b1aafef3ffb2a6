import string
import uuid
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.secret_forms import DATA, samples
from cortexdb.redact import REDACTED, scrub, scrub_all, scrub_name

BODY = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8s9T0u1V2"
PREFIXES = """ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- glptt- glrt- gldt- sk- sk-ant-api03- sk-proj- sk_live_
    rk_test_ whsec_ xoxb- xapp- AIza ya29. GOCSPX- npm_ hf_ gsk_ r8_ shpat_ dop_v1_ xai- pplx- pypi-AgE dckr_pat_"""
TOKENS = [
    *(prefix + BODY for prefix in PREFIXES.split()),
    *(prefix + "ABCDEFGH12345678" for prefix in ("AKIA", "ASIA")),
    f"SG.{BODY[:22]}.{BODY}",
    "AGE-SECRET-KEY-1" + "Q7" * 29,
    f"eyJ{BODY}.eyJ{BODY}.{BODY}",
    f"-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4\n\n{BODY}\nab==\n-----END RSA PRIVATE KEY-----",
    f"-----BEGIN OPENSSH PRIVATE KEY-----\n{BODY}\n{BODY}",
]


@pytest.mark.parametrize("token", TOKENS)
def test_a_token_goes_by_its_shape(token):
    assert scrub(f"use {token} now") == f"use {REDACTED} now"


@pytest.mark.parametrize(
    "template",
    [
        "PASSWORD={}",
        "export DB_PASSWORD='{}' && go",
        "PGPASSWORD={} psql",
        "PASSWORD=`{}`",
        "run `PASSWORD={}` first",
        "API_KEY: `{}`",
        "**Password:** {}",
        "postgres://me@corp.example:{}@db/x",
        "DB_PASSWORD_PROD={} PASSWORD2={{x}}",
        "GITHUB_TOKEN_CI={}",
        "PASS={}",
        "Uid=sa;Pwd={};",
        'os.environ["DB_PASSWORD"] = "{}"',
        'API_KEY: str = "{}"',
        'PASSWORD="""{}"""',
        'password           = "{}"',
        "connect(password={}, timeout=5)",
        "CREATE USER a WITH PASSWORD '{}';",
        "ENV DB_PASSWORD {}",
        "<password>{}</password>",
        "mysql -uroot -p{} app",
        "- name: DB_PASSWORD\n  value: {}",
        "SECRET_KEY_BASE={}",
        "https://host/x?access_token={}",
        "MYSQL_PWD={}",
        'password = "{}"',
        '{{"api_key": "{}", "n": 1}}',
        r"{{\"password\": \"{}\"}}",
        "password: {}\nuser: me",
        "the password is {}",
        "AWS_SECRET_ACCESS_KEY={}",
        "client_secret: {}",
        "postgres://me:{}@db:5432/app",
        "redis://:{}@db",
        "Authorization: Bearer {}",
        "curl -s -u me:{} https://example.invalid",
        "login --password {} now",
        "https://hooks.slack.com/services/{}",
        "STRIPE_KEY={} make",
        "git clone https://{}@example.invalid/a/b",
        "https://example.invalid/file?a=1&sig={}&b=2",
        "Cookie: theme=dark; sessionid={}; a=b",
        "docker login -u me -p {} registry",
        "redis-cli -h db -a {} ping",
        "CREATE USER a IDENTIFIED BY '{}';",
        "password: |\n  {}\nuser: me",
    ],
)
def test_a_value_goes_by_what_stands_before_it(template):
    assert scrub(template.format("hunter2hunter2hunter2")) == template.format(REDACTED)


@pytest.mark.parametrize("password", ["p@ss:w0rd!", "a/b+c", "12345", "pass#word", "pässword", "1234#abc", "secret"])
def test_a_password_may_hold_anything(password):
    assert scrub(f"mysql://me:{password}@db/app") == f"mysql://me:{REDACTED}@db/app"
    assert scrub(f"PASSWORD={password} x") == f"PASSWORD={REDACTED} x"
    assert scrub(f'PASSWORD="{password} x"') == f'PASSWORD="{REDACTED}"'


@pytest.mark.parametrize(
    "text",
    [
        "commit 3f2a9c1d5e7b8a6f4c2d0e9b7a5c3e1f2d4b6a8c",
        "id 123e4567-e89b-12d3-a456-426614174000",
        "max_tokens=4096 max_token=4096 first_pass=1 PWD=/home/me PASSWORD_FILE=/run/pw",
        "connect(host=host, password=password) and Client(api_key=api_key, timeout=5)",
        'SyntaxError: Unexpected token: "}"',
        'fetch(url, {credentials: "include"})',
        "The password is 12 characters at least",
        "password: str\nsecret: Optional[str] = None\nself.token = tokens[i+1]",
        "TOKEN=$token GITHUB_TOKEN=${GH_TOKEN:-}",
        "me ALL=NOPASSWD: ALL",
        "--- PASS: TestLogin2",
        "curl x | docker run -u 1000:1000 img",
        'the "password" field and the secret "sauce"',
        "token: expired after an hour",
        "Fix password: reset mails were not sent",
        "the password is wrong",
        "PASSWORD=$DB_PASSWORD and TOKEN=${TOKEN}",
        "password = getpass()",
        'token = os.environ["TOKEN"]',
        "if password == other",
        "http://localhost:8080/users/@me",
        "git@github.com:acme/app.git",
        "task-runner-for-the-nightly-builds",
        "Bearer authentication is used",
        "SORT_KEY=created_at_2 CACHE_KEY=a1b2c3d4e5f6a7b8c9 BUILD_KEY=3f2a9c1d5e7b8a6f4c2d0e9b7a5c3e1f2d4b6a8c",
        "https://dana2024@example.invalid/a?key=title and docker run -p 80:80",
        "secret: >\n  what the app signs with",
        "a row is identified by its id",
    ],
)
def test_what_is_no_secret_is_left_alone(text):
    assert scrub(text) == text


@pytest.mark.parametrize("text", ["password = swordfish  # prod", "password: swordfish \n", 'PASSWORD=sword"fish'])
def test_a_password_may_be_a_plain_word(text):
    assert "fish" not in scrub(text)


def test_private_text_goes_even_if_it_is_never_closed():
    assert scrub("a<private>x\ny</private>b `<private>` c<PRIVATE>z") == "ab `<private>` c"
    assert scrub("a<private>x<private>y</private>z</private>b") == "ab"
    assert scrub("SEC<private>x</private>RET=b") == f"SECRET={REDACTED}"


def test_json_is_scrubbed_by_key_and_by_value():
    harmless = {"first_pass": "ok", "next_page_token": "a1b2c3d4e5"}
    assert scrub_all(harmless) == harmless
    nested = {"password": 123456, "passwords": ["x"], "credentials": {"v": "S3cr3tPw"}}
    assert scrub_all(nested) == {"password": REDACTED, "passwords": [REDACTED], "credentials": {"v": REDACTED}}
    given = {"apiKey": "abc", "nested": [{"note": "PASSWORD=x"}], "token": 7}
    assert scrub_all(given) == {"apiKey": REDACTED, "nested": [{"note": f"PASSWORD={REDACTED}"}], "token": 7}


@given(
    st.lists(
        st.sampled_from(["password", "token", "=", ": ", '"', " ", "x1y2z3w4v5", "://a:", "@", "\0", "\ud800", "\n"])
    )
)
def test_scrubbed_text_can_be_stored(pieces):
    assert b"\0" not in scrub("".join(pieces)).encode()


RANDOM = Random(0)
KEY = "".join(RANDOM.choices(string.ascii_letters + string.digits, k=24))
HEX = {length: RANDOM.randbytes(length // 2).hex() for length in (32, 40, 64)}
UUID = str(uuid.UUID(bytes=RANDOM.randbytes(16), version=4))


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("I changed the db password yesterday, it's {} now", "mango-winter-falcon-cactus"),
        ("the app password is {}", "wifq ukhh ayoq rqrq"),
        ("test account: ana / {}", "Riv3rOtt3r7"),
        ("curl -H 'Authorization: Splunk {}' localhost", "2cd64c05-368c-44b0-ae03-b892240ead76"),
        ("search(APP_ID, '{}')", "c1928d24612d3e0f807523a70f46af39"),
        ("Invalid connection string mongodb//shop:{}@db/shop", "velvetpepper123"),
    ],
)
def test_a_secret_that_only_its_surroundings_give_away(form, secret):
    assert scrub(form.format(secret)) == form.format("[REDACTED]")


def test_every_form_that_redaction_was_tuned_on_is_caught_and_stays_as_it_is_then():
    """Output is left out, since most of it is never stored."""
    made = [sample for sample in samples(DATA / "secret-forms-tuning.txt", 0, 3) if sample.place != "output"]
    scrubbed = [scrub(sample.text) for sample in made]
    missed = [sample.form for sample, text in zip(made, scrubbed, strict=True) if sample.secret in text]
    assert len(missed) <= len(made) / 100, missed
    assert [scrub(text) for text in scrubbed] == scrubbed


@pytest.mark.parametrize(
    "text",
    [
        "TOKEN_BUDGET=2000 PASSWORD_HASHER=argon2 AWS_SECRET_REGION=eu-west-1 MAX_TOKENS=8192 SECRET_NAME=prod/db",
        "PASSWORD_MIN_LENGTH=12 TOKEN_URL=https://example.com/oauth2/token REQUIRE_PASSWORD=yes TOKEN_TTL=15m",
        "The password is SHA-256 hashed, the token is base64 and the secret is 32-byte.",
        "The password is sent with each mail. The password is not-for-real-use. Authorization: header is missing",
        "The password is required. The API key is in `.env`. The token is JWT-based.",
        'tiktoken.get_encoding("o200k_base") and {"password": "Enter your password"}',
        "パスワードはbcryptでハッシュ化し、トークンはJWT形式です。キーは user_id です。",
        "Log in as user123 on Python311 with ssh-ed25519, then run date +%Y-%m-%dT%H:%M:%SZ",
        "AUTH=clerk CSRF_TOKEN=disabled PASS=2 and gh auth login -p https; パスワードはKeychainに保存します",
        f"git show {HEX[40]} and {HEX[40]} Fix token refresh",
        f"image app@sha256:{HEX[64]}, md5 {HEX[32]}, trace_id={HEX[32]}",
        f"{HEX[64]}  app.tar.gz",
        f"The auth token bug was fixed in {HEX[40]}",
        f"Password reset fails for user {UUID}",
        f"{UUID.replace('-', '')} and marker-{UUID.replace('-', '')}",
        '{"pass": 12, "fail": 0}',
        f"token usage of session {UUID}, and claude -r {UUID}",
        f'"integrity": "sha512-{KEY}{KEY}==" golang.org/x/net v0.1.0 h1:{KEY}{KEY}=',
        f'toolu_01{KEY} req_{KEY} {{"requestId": "{KEY}"}} the session id is {KEY}',
        f"/tmp/{KEY}/out dist/{KEY}.js https://docs.example.com/document/d/{KEY}/edit?usp=sharing",
        "convertUTF8ToBase64URL x86_64-unknown-linux-gnu api-7d9f8c6b5-x2k4q v1.2.3-rc.1+build.5 2026-03-05T10:00:00Z",
    ],
)
def test_hashes_identifiers_and_words_about_credentials_stay(text):
    assert scrub(text) == text


@pytest.mark.parametrize("value", [*HEX.values(), UUID, UUID.replace("-", "")])
def test_what_could_be_a_hash_or_uuid_goes_after_a_credentials_name(value):
    for form in ("my API key is {}", "--token {}", "HEROKU_API_KEY={}", "the token I got today, {}, fails"):
        assert scrub(form.format(value)) == form.format(REDACTED)


def test_a_name_may_look_random():
    for name in (KEY, HEX[32], HEX[64], f"token:{KEY}"):
        assert scrub_name(name) == name
    assert scrub_name(f"ghp_{BODY} PASSWORD=x") == f"{REDACTED} PASSWORD={REDACTED}"
    given = {"run_id": KEY, KEY: 1, "note": KEY, "env": [{"name": "DB_PW", "value": "x"}]}
    assert scrub_all(given) == {**given, "note": REDACTED, "env": [{"name": "DB_PW", "value": REDACTED}]}


MARKS = [*"=:\"'/@|,(}- \n", " is ", "://", "${", "curl -u ", REDACTED]
WORDS = ["password", "API_KEY", "id", "sha", "hunter2", KEY, UUID, *HEX.values()]


@given(st.lists(st.sampled_from(MARKS + WORDS)))
def test_scrubbing_twice_changes_nothing_more(pieces):
    once = scrub("".join(pieces))
    assert scrub(once) == once
