"""What a programmer knows without being told: the names of tools, their spellings, and everyday words for their use."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


PROGRAMS = _words(
    """git gh glab npm npx pnpm yarn bun bunx deno tsc jest vitest mocha eslint prettier biome webpack vite playwright
    cypress prisma knex sequelize drizzle-kit nx turbo lerna ng expo eas pip pipx uv uvx poetry pipenv conda pytest tox
    nox mypy pyright ruff flake8 pylint isort alembic django-admin manage.py setup.py twine pre-commit celery uvicorn
    rails rake rspec rubocop bundler cargo rustup rustfmt gofmt golangci-lint mvn gradle sbt dotnet composer artisan
    phpunit phpstan iex cmake ctest bazel ninja gcc clang clang-format xcodebuild flutter fastlane adb docker podman
    docker-compose kubectl helm kustomize terraform tofu terragrunt pulumi ansible ansible-playbook aws gcloud gsutil
    az cdk vercel netlify heroku flyctl wrangler firebase supabase psql mysql sqlite3 mongosh redis-cli pg_dump
    pg_restore dropdb flyway liquibase dbt curl wget ssh scp rsync sudo rm mv cp chmod chown sed awk grep rg pkill
    killall systemctl apt apt-get brew dnf yum pacman crontab dd protoc buf sqlc nix nix-env tar nvm hugo jq dvc zig
    cabal lein unittest nodemon ts-node tsx openssl iptables bq tmux vim nano"""
)
# These are ordinary words too, so they name a program only with a subcommand, an option or a word such as "run".
AMBIGUOUS_PROGRAMS = _words(
    """make go just mix bundle gem pod black find kill cat python node ruby php swift dart fly next sam serverless stack
    task java bash sh reboot shutdown vault"""
)
SUBCOMMANDS = _words(
    """add install uninstall remove update upgrade ci run exec test build clean check lint fmt format publish deploy
    release start stop restart dev serve watch push pull fetch commit merge rebase reset checkout switch restore stash
    tag branch clone cherry-pick revert amend submodule worktree config init apply plan destroy import state taint
    delete create get edit patch scale drain rollout rollback undo up down compose system volume image prune rm rmi mv
    cp sync migrate makemigrations flush seed generate gen mod tidy vendor vet clippy audit fix lock freeze link pr
    repo s3 ec2 rds iam db database ef drop downgrade revision stamp console server runserver shell pub pop clear
    package verify bench doc login logs namespace pod pods secret workspace force-unlock refresh ls list show status
    diff log dump version typecheck e2e proto codegen setup compile assemble preview coverage all require outdated
    filter-branch gc repair template kill reload disable enable sql instances functions integration nextest"""
)
# After these comes a name that the project chose.
RUNS_TASKS = _words("make just task rake gradle mix nx turbo run")
TAKES_MANY_TASKS = _words("make rake rails gradle mvn sbt just")
PROSE = _words(
    """a an the and or but nor not no in on at to of for from with without into onto by as is are was be been it its
    this that these those here there when whenever if unless before after until while because since so then first
    instead rather ever again directly manually locally yourself always never only also too will would can can't won't
    must should may needs need has have does doesn't do don't you we i they them our your any every each against via
    through anymore except over under inside outside please sure sense changes use uses takes fails hangs by once"""
)
EXTENSIONS = _words(
    """py pyi ipynb js jsx mjs cjs ts tsx vue svelte json jsonc yaml yml toml ini cfg conf lock md mdx rst txt rb erb go
    mod sum rs java kt kts gradle scala swift m c h cc cpp hpp cs csproj sln php ex exs heex dart sql proto graphql gql
    prisma tf tfvars tfstate hcl sh html css scss less xml plist pbxproj csv snap env pem key properties po pot svg png
    xcodeproj xcworkspace resolved nix bzl lua zig db sqlite"""
)
FILE_NAMES = _words("Dockerfile Makefile Gemfile Podfile Procfile Jenkinsfile Rakefile CODEOWNERS LICENSE Justfile")

VERB_ALIASES = {
    **{(tool, "i"): "install" for tool in ("npm", "pnpm", "bun")},
    **{("kubectl", short): full for short, full in [("ns", "namespace"), ("po", "pod"), ("pods", "pod")]},
    **{("cargo", verb[0]): verb for verb in ("build", "test", "check", "run")},
    **{("rails", verb[0]): verb for verb in ("console", "server", "generate")},
    **{("npm", alias): verb for alias, verb in [("add", "install"), ("t", "test"), ("up", "update")]},
    ("kubectl", "namespaces"): "namespace",
}
_SHORT_FLAGS = {
    "": "-f --force, -y --yes, -v --verbose, -q --quiet",
    "rm": "-r --recursive, -R --recursive",
    "chmod": "-R --recursive",
    "git add": "-A --all, -u --update",
    "git commit": "-n --no-verify, -a --all, -s --signoff, -S --gpg-sign, -m --message",
    "git push": "-d --delete, -u --set-upstream, -n --dry-run",
    "git clean": "-n --dry-run",
    "git pull": "-r --rebase",
    "git rebase": "-i --interactive",
    "docker": "-v --volumes, -a --all, -d --detach, -t --tag",
    "kubectl": "-n --namespace, -A --all-namespaces, -f --filename",
    "helm": "-n --namespace, -f --values",
    "npm": "-g --global, -D --save-dev, -E --save-exact, -w --workspace",
    "pnpm": "-g --global, -D --save-dev, -F --filter, -r --recursive",
    "pip": "-U --upgrade, -e --editable, -r --requirement",
    "pytest": "-x --exitfirst, -n --numprocesses",
    "jest": "-u --updateSnapshot, -i --runInBand",
    "vitest": "-u --update",
    "cargo": "-p --package, -r --release",
    "curl": "-k --insecure, -f --fail, -X --request",
    "sed": "-i --in-place",
    "make": "-j --jobs",
    "mvn": "-o --offline",
}
LONG_FLAGS = {
    tool: {pair.split()[0]: pair.split()[1] for pair in pairs.split(",")} for tool, pairs in _SHORT_FLAGS.items()
}
# To name one as the project's choice is to rule out the others.
RIVALS = (_words("npm pnpm yarn bun"), _words("pip uv poetry pipenv"), _words("jest vitest"), _words("docker podman"))

_NODE = ("npm", "pnpm", "yarn", "bun")
_TESTS = (
    *("pytest", "jest", "vitest", "rspec", "phpunit", "mocha", "tox", "ctest", "unittest", "playwright test"),
    *(f"{tool} test" for tool in (*_NODE, "go", "cargo", "make", "mix", "mvn", "gradle", "dotnet", "rails")),
    *(f"{tool} test" for tool in ("manage.py", "artisan", "flutter", "swift", "bazel", "deno", "just")),
)
_ADDS = (*(f"{tool} add" for tool in ("pnpm", "yarn", "bun", "uv", "poetry", "cargo", "bundle")), "npm install *")
_MIGRATES = ("rails db:migrate", "manage.py migrate", "alembic upgrade", "prisma migrate", "artisan migrate")
_DEPLOYS = (*(f"{tool} deploy" for tool in (*_NODE, "make", "fly", "cdk", "wrangler", "firebase")), "deploy.sh")
# A phrase for doing something, and the commands that do it.
ACTIVITIES: dict[str, tuple[str, ...]] = {
    r"force[- ]?push(?:ing|es)?": ("git push --force",),
    r"hard[- ]reset(?:ting)?": ("git reset --hard",),
    r"(?:skip|bypass)(?:p?ing)? (?:the )?(?:git |commit |pre-commit )?hooks?": ("git --no-verify",),
    r"(?:delet|remov)(?:e|ing) (?:any )?remote branch(?:es)?": ("git push --delete",),
    r"(?:creat|mak)(?:e|ing) (?:a )?(?:new )?branch(?:es)?|branch names?": ("git checkout -b", "git switch -c"),
    r"(?:start|run|restart)(?:n?ing)? (?:the |a |another )?dev server": (
        *(f"{tool} {verb}" for tool in _NODE for verb in ("dev", "start")),
        *("rails server", "manage.py runserver", "next dev"),
    ),
    r"amend(?:ing)?(?: \w+)?(?: commits?)?": ("git commit --amend",),
    r"(?:open|creat|rais)(?:e|ing)? (?:a |the )?(?:prs?|pull requests?)": ("gh pr create",),
    r"commit(?:ting)?|commits|commit messages?": ("git commit",),
    r"push(?:ing)? tags": ("git push --tags", "git push --follow-tags"),
    r"push(?:ing)?": ("git push",),
    r"pull(?:ing)?(?! requests?)": ("git pull",),
    r"rebas(?:e|ing)": ("git rebase",),
    r"(?:squash[- ])?merg(?:e|ing)(?! commits?| conflicts?)": ("git merge", "gh pr merge"),
    r"stash(?:ing)?": ("git stash",),
    r"switch(?:ing)? branch(?:es)?": ("git switch", "git checkout"),
    r"run(?:ning)? (?:the |any |all )?(?:unit |whole |full |entire )?(?:test suite|tests|specs)": _TESTS,
    r"^(?:the )?(?:tests|test suite|specs)(?= need| require| must be run| only)": _TESTS,
    r"run(?:ning)? (?:the |any )?(?:database |db )?migrations?": (*_MIGRATES, "mix ecto.migrate"),
    r"(?:add|install)(?:ing)? (?:a |any )?(?:new )?(?:dependenc(?:y|ies)|packages?|deps)(?! globally)": (
        *_ADDS,
        *("pip install", "go get", "composer require"),
    ),
    r"install(?:ing)? (?:\w+ )?globally": ("npm install --global", "pnpm add --global", "yarn global add"),
    r"deploy(?:ing)?": _DEPLOYS,
    r"publish(?:ing)?": (*(f"{tool} publish" for tool in (*_NODE, "cargo", "uv", "poetry")), "twine upload"),
}
# A phrase for a habit in code, and the code that shows it.
IDIOMS: dict[str, tuple[str, ...]] = {
    r"bare excepts?": ("except:",),
    r"(?:wildcard|star) imports?": ("import *",),
    r"relative imports?": ("from .", "from '..", 'from "..'),
    r"default exports?": ("export default",),
    r"inline styles?": ("style={{", 'style="'),
    r"(?:the )?latest tags?": (":latest",),
    r"print statements?|prints?(?= for debug| in |,| ,)": ("print(",),
    r"todos?(?: comments?)?": ("TODO",),
    r"sleeps?(?= in )": ("sleep(", "Sleep("),
    r"(?<=use )(?:var)": ("var ",),
    r"unwrap": ("unwrap(",),
    r"panics?(?= in )": ("panic(", "panic!"),
    r"eval": ("eval(",),
    r"select \*": ("SELECT *",),
    r"class components?": ("extends Component", "extends React.Component"),
}
# A phrase for a kind of file, and its globs.
FILE_KINDS: dict[str, tuple[str, ...]] = {
    r"lock ?files?": ("*.lock", "package-lock.json", "pnpm-lock.yaml", "go.sum"),
    r"migrations?(?: files?)?": ("migrations/", "migrate/", "migration/", "alembic/versions/"),
    r"(?:ci |github )?workflows?(?: files?)?|ci config": (".github/workflows/", ".gitlab-ci.yml"),
    r"snapshots?(?: files?)?": ("*.snap", "__snapshots__/"),
    r"vendored \w+": ("vendor/", "third_party/"),
    r"generated (?:code|files?)": ("generated/", "__generated__/", "gen/", "*.generated.*", "*.gen.*", "*.pb.go"),
    r"tests|test files?|test code|specs": (
        "tests/",
        "test/",
        "spec/",
        "__tests__/",
        "test_*",
        "*_test.*",
        "*.test.*",
        "*.spec.*",
    ),
    r"changelog": ("CHANGELOG*",),
    r"readme": ("README*",),
    r"dockerfiles?": ("Dockerfile*",),
    r"protos?(?: files?)?": ("*.proto",),
    r"typescript(?: files?| code)?": ("*.ts", "*.tsx"),
    r"python(?: files?| code)": ("*.py",),
    r"go (?:files?|code)": ("*.go",),
    r"rust(?: files?| code)": ("*.rs",),
    r"shell scripts?": ("*.sh",),
}
