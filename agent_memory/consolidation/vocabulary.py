"""The word lists behind `wording` and `assertions`. A word that is in none of them is compared as it is written."""

from agent_memory.text.words import wordlist

NEGATIONS = wordlist("no not never none nor neither without")
MODALS = wordlist("can could may might must shall should will would")
PREPOSITIONS = wordlist("about after as at before by for from in into of on onto over per through to under via with")
CONJUNCTIONS = wordlist("and or but if then than unless until when while because")
FILLER = wordlist("please basically actually simply really fyi btw")

SPELLED_OUT = {
    "can't": ("can", "not"),
    "cannot": ("can", "not"),
    "won't": ("will", "not"),
    "it's": ("it", "is"),
    "there's": ("there", "is"),
    "we're": ("we", "are"),
    "they're": ("they", "are"),
    **{
        f"{verb}n't": (verb, "not")
        for verb in wordlist("do does did is are was were has have had should must could would need")
    },
}

_REGULAR_VERBS = wordlist(
    """accept allow apply belong break call connect contain default depend deploy expect expire fail handle happen hold
    include keep like listen live load make need own pass prefer read reject rely require retry return run send serve
    start stop store support take talk use want work write"""
)
_NOUNS = wordlist(
    """backup build change client commit dependency deploy deployment error fixture hook job log migration release
    request response script secret session test token worker"""
)


def _with_s(word: str) -> str:
    if word.endswith("y") and word[-2] not in "aeiou":
        return word[:-1] + "ies"
    return word + ("es" if word.endswith("s") else "s")


def _with_ing(verb: str) -> str:
    return {"run": "running", "stop": "stopping", "prefer": "preferring"}.get(verb) or verb.removesuffix("e") + "ing"


# Only the present tense: "used Redis" is not "uses Redis".
PLAIN_VERB = {form: verb for verb in _REGULAR_VERBS for form in (verb, _with_s(verb))}
PLAIN_AUXILIARY = {"is": "is", "are": "is", "has": "have", "have": "have", "does": "do", "do": "do"}
PROGRESSIVE = {_with_ing(verb): verb for verb in _REGULAR_VERBS}
SINGULAR = {_with_s(noun): noun for noun in _NOUNS}
VERBS = frozenset({*PLAIN_VERB, *PLAIN_AUXILIARY, *MODALS, "was", "were"})

# Beside one of these a word is a name, whose case and ending count: the `Users` table is not the `user` table.
BEFORE_A_NAME = wordlist(
    """branch bucket call called class column constant directory env export field flag folder function import key method
    module named package password queue schema set table tag unset username variable"""
)
AFTER_A_NAME = wordlist(
    """branch bucket class column constant dir directory env environment field flag folder function key method module
    package queue schema table tag target variable"""
)
OTHER_IN_CAPITALS = wordlist("DEBUG HEAD HOME HOST IT LANG PATH PORT SHELL TERM US USER WHO")
# Any other word with a capital inside it is taken for an identifier.
BRANDS = wordlist(
    """circleci clickhouse devops dynamodb eslint fastapi github gitlab graphql grpc ios javascript macos mariadb
    mongodb mysql nosql numpy oauth openapi postgresql pypi pytorch rabbitmq sqlalchemy sqlite typescript"""
)

OPPOSITES = {
    "disabled": "enabled",
    "disable": "enable",
    "false": "true",
    "forbidden": "allowed",
    "optional": "required",
    "unsafe": "safe",
    "unsupported": "supported",
}
# A thing has one of these, so two values for it disagree.
ATTRIBUTES = wordlist(
    """address branch bucket database deadline default directory domain encoding endpoint folder format framework host
    language lead level licence license limit linter maintainer manager name owner path port provider region runner size
    timeout timezone url version zone"""
)
QUALITIES = wordlist(
    """bad big broken busy clean down empty fast fine flaky full good high huge large long low new old private public
    ready red green safe secret short slow small stale strict up wrong"""
)
PLATFORMS = wordlist("android debian go ios java jdk macos node php python ruby rust typescript ubuntu windows")
PLACED = wordlist("based configured defined deployed hosted kept located maintained owned pinned set stored written")

# Things of which one is usually chosen.
_RIVALS = (
    "cassandra cockroachdb dynamodb mariadb memcached mongo mongodb mysql oracle postgres postgresql redis sqlite",
    "bun npm pnpm yarn",
    "conda pdm pip pipenv poetry uv",
    "nose pytest unittest",
    "jest mocha vitest",
    "cypress playwright selenium",
    "django fastapi flask",
    "angular react svelte vue",
    "esbuild parcel rollup vite webpack",
    "gradle maven",
    "kafka nats rabbitmq sqs",
    "aws azure gcp heroku netlify vercel",
    "apache caddy nginx",
    "docker podman",
    "graphql grpc rest soap",
    "spaces tabs",
    "camelCase kebab-case PascalCase snake_case",
    "main master trunk",
    "monday tuesday wednesday thursday friday saturday sunday",
    "mondays tuesdays wednesdays thursdays fridays saturdays sundays",
)
FAMILY = {member: number for number, members in enumerate(_RIVALS) for member in members.split()}
SAME_THING = {"postgresql": "postgres", "mongodb": "mongo"}

# With a capital or without, one of these is the same thing. Any other word with one may be somebody's name.
NOT_PEOPLE = frozenset(
    {*FAMILY, *BRANDS, *_NOUNS, *_REGULAR_VERBS, *PLATFORMS} - {"cassandra", "go", "ruby"}
) | wordlist(
    """alembic ansible api bash cargo celery chrome elasticsearch firefox git grafana helm jira json kubernetes linux
    makefile markdown mypy nextjs prettier prisma prometheus pydantic ruff sentry slack stripe tailwind terraform
    yaml"""
)
