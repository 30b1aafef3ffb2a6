"""Everyday phrases, as regular expressions, and the options, commands, messages, code or files that each means."""

from agent_memory.lessons.language.sources import TEST_FILES
from agent_memory.lessons.language.tools import ADDS, NODE_MANAGERS

_TESTS = (
    *("pytest", "jest", "vitest", "rspec", "phpunit", "mocha", "tox", "ctest", "unittest", "playwright test"),
    *(f"{tool} test" for tool in (*NODE_MANAGERS, "go", "cargo", "make", "mix", "mvn", "gradle", "dotnet", "rails")),
    *(f"{tool} test" for tool in ("manage.py", "artisan", "flutter", "swift", "bazel", "deno", "just")),
)
_RUNNERS = (
    *NODE_MANAGERS,
    "pytest",
    "jest",
    "vitest",
    "rspec",
    "make",
    "just",
    "gradle",
    "tox",
    "go",
    "cargo",
    "dotnet",
)
_MIGRATES = ("rails db:migrate", "manage.py migrate", "alembic upgrade", "prisma migrate", "artisan migrate")
_DEPLOYS = (*(f"{tool} deploy" for tool in (*NODE_MANAGERS, "make", "fly", "cdk", "wrangler", "firebase")), "deploy.sh")
# A phrase for a way of running a command, and the options that ask for it.
MODES = {
    r"\bwatch mode\b": ("--watch", "--watchAll", "-w"),
    r"\bin parallel\b": ("-n", "--numprocesses", "--parallel", "-j", "--jobs"),
    r"\binteractive(?:ly)?\b": ("-i", "--interactive", "-p", "--patch"),
    r"\brecursive(?:ly)?\b": ("-r", "-R", "--recursive"),
    r"\bglobally\b": ("-g", "--global"),
    r"\b(?:release mode|release builds?)\b": ("--release",),
    r"\bwith (?:the )?force\b|\bforcibly\b": ("--force",),
    r"\brace detector\b": ("-race",),
    r"\bheaded\b": ("--headed",),
    r"\bin[- ]place\b|# to (?:edit|modify|patch)\b": ("-i", "--in-place"),
    r"\b(?:detached|daemon mode)\b": ("-d", "--detach"),
    r"\bwith coverage\b": ("--cov", "--coverage"),
}
# A phrase for doing something, and the commands that do it.
ACTIVITIES: dict[str, tuple[str, ...]] = {
    **{
        rf"(?:run(?:ning)? (?:the |any )?|^(?:the |our )?){phrase} (?:tests|specs|suite|test suite)": tuple(
            f"{runner} *{name}*" for runner in _RUNNERS
        )
        for name, phrase in [("integration", "integration"), ("e2e", "(?:e2e|end-to-end)"), ("smoke", "smoke")]
    },
    r"(?:delet|remov)(?:e|ing) (?:a |any )?(?:kubernetes |k8s )?namespaces?": ("kubectl delete namespace",),
    r"force[- ]?push(?:ing|es)?": ("git push --force",),
    r"hard[- ]reset(?:ting)?": ("git reset --hard",),
    r"(?:skip|bypass)(?:p?ing)? (?:the )?(?:git |commit |pre-commit )?hooks?": ("git --no-verify",),
    r"(?:delet|remov)(?:e|ing) (?:any )?remote branch(?:es)?": ("git push --delete",),
    r"(?:creat|mak)(?:e|ing) (?:a )?(?:new )?branch(?:es)?|branch names?": ("git checkout -b", "git switch -c"),
    r"(?:start|run|restart)(?:n?ing)? (?:the |a |another )?dev server": (
        *(f"{tool} {verb}" for tool in NODE_MANAGERS for verb in ("dev", "start")),
        *("rails server", "manage.py runserver", "next dev"),
    ),
    r"amend(?:ing)?(?: \w+)?(?: commits?)?": ("git commit --amend",),
    r"(?:open|creat|rais)(?:e|ing)? (?:a |the )?(?:prs?|pull requests?)": ("gh pr create",),
    r"commit(?:ting)?|(?<!merge )(?<!signed )(?<!empty )commits|commit messages?": ("git commit",),
    r"push(?:ing)? tags": ("git push --tags", "git push --follow-tags"),
    r"push(?:ing)?(?! back| through| for| me\b)": ("git push",),
    r"pull(?:ing)?(?! requests?| out| in\b| up| apart)": ("git pull",),
    r"drop(?:ping)?(?= (?:the|our|any|a) (?:\S+ )?(?:database|db)\b)": ("dropdb", "rails db:drop"),
    r"cherry-?pick(?:ing)?": ("git cherry-pick",),
    r"rebas(?:e|ing)": ("git rebase",),
    r"merg(?:e|ing) (?:a |the |any |your own |your )?(?:prs?|pull requests?)": ("gh pr merge",),
    r"(?:squash[- ])?merg(?:e|ing)(?! commits?| conflicts?)": ("git merge", "gh pr merge"),
    r"stash(?:ing)?": ("git stash",),
    r"switch(?:ing)? branch(?:es)?": ("git switch", "git checkout"),
    r"run(?:ning)? (?:the |any |all )?(?:unit |whole |full |entire )?(?:test suite|tests|specs)": _TESTS,
    r"^(?:the )?(?:tests|test suite|specs)(?= need| require| must be run| only)": _TESTS,
    r"run(?:ning)? (?:the |any )?(?:database |db )?migrations?": (*_MIGRATES, "mix ecto.migrate"),
    r"(?:add|install)(?:ing)? (?:a |any )?(?:new )?(?:dependenc(?:y|ies)|packages?|deps)(?! globally)": (
        *ADDS,
        *("npm install *", "pip install", "go get", "composer require"),
    ),
    r"install(?:ing)? (?:\w+ )?globally": ("npm install --global", "pnpm add --global", "yarn global add"),
    r"delet(?:e|ing) (?:any )?(?:local |git )?branch(?:es)?": ("git branch -d", "git branch -D", "git push --delete"),
    r"rewrit(?:e|ing) (?:the )?history": ("git push --force", "git rebase", "git commit --amend", "git filter-branch"),
    r"delet(?:e|ing) (?:kafka )?topics": ("kafka-topics --delete",),
    r"deploy(?:ing)?": _DEPLOYS,
    r"publish(?:ing)?": (*(f"{tool} publish" for tool in (*NODE_MANAGERS, "cargo", "uv", "poetry")), "twine upload"),
}
# A phrase for something going wrong, and the messages that tell of it.
AILMENTS: dict[str, tuple[str, ...]] = {
    r"(?:runs?|is) out of (?:heap|memory)|ooms": ("out of memory", "OutOfMemoryError", "OOMKilled", "MemoryError"),
    r"(?:runs?|is) out of (?:disk|space)(?: space)?|disk (?:is full|fills up)": ("no space left", "ENOSPC"),
    r"times? out": ("timed out", "ETIMEDOUT", "timeout exceeded", "exceeded timeout", "TimeoutError"),
    r"segfaults": ("segmentation fault", "SIGSEGV"),
    r"(?:is|are|gets?) rate[- ]limited": ("rate limit", "too many requests"),
    r"port (?:\d+ )?is (?:taken|busy|(?:already )?in use)": ("already in use", "EADDRINUSE", "already allocated"),
}
# A phrase for a habit in code, and the code that shows it.
IDIOMS: dict[str, tuple[str, ...]] = {
    r"bare excepts?": ("except:",),
    r"(?:wildcard|star) imports?": ("import *",),
    r"relative imports?": ("from .", "from '..", 'from "..'),
    r"forced? casts?": ("as!",),
    r"drop(?:ping)? (?:a |any )?tables?": ("DROP TABLE",),
    r"drop(?:ping)? (?:a |any )?columns?": ("DROP COLUMN", "drop_column", "remove_column", "dropColumn", "RemoveField"),
    r"byebug": ("byebug",),
    r"forced? try": ("try!",),
    r"debugger statements?": ("debugger",),
    r"console logs?": ("console.log",),
    r"(?<=use )goto|goto statements?": ("goto ",),
    r"unsafe (?:blocks?|code)": ("unsafe {", "unsafe fn"),
    r"focused tests?": (".only(", "fit(", "fdescribe("),
    r"field injection": ("@Autowired",),
    r"(?<=use )any(?= [,.;]| in | as a type|$)": ("any",),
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
    r"tests|test files?|test code|specs": TEST_FILES,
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
