"""Programs that run another: `sudo`, `npx`, `docker exec`, `bash -c`."""

from agent_memory.text.words import wordlist

SHELLS = wordlist("sh bash zsh dash su")
_CONTAINER = "-e --env -u --user -w --workdir -v --volume -p --name --network --entrypoint --platform --env-file"
# A wrapper's words, then how many operands come before the wrapped command, and its options that take a value.
_WRAPPERS: dict[str, tuple[int, str]] = {
    **dict.fromkeys(["nohup", "time", "exec", "command", "doas", "bunx", "pnpx", "xvfb-run", "spring"], (0, "")),
    **dict.fromkeys(["cross-env", "corepack", "stdbuf", "caffeinate", "sail", "busybox", "winpty"], (0, "")),
    **dict.fromkeys(["ddev", "lando", "fvm", "direnv exec", "devbox run", "pixi run", "unbuffer"], (0, "")),
    **dict.fromkeys(["bundle exec", "poetry run", "pipenv run", "pdm run", "hatch run", "pipx run"], (0, "")),
    **dict.fromkeys(["npm exec", "pnpm exec", "pnpm dlx", "yarn dlx", "yarn exec", "bun x", "mise exec"], (0, "")),
    **dict.fromkeys(["composer exec", "rbenv exec", "asdf exec", "op run", "doppler run", "rye run"], (0, "")),
    **dict.fromkeys(["docker exec", "docker run", "podman exec", "podman run"], (1, _CONTAINER)),
    **dict.fromkeys(["docker compose exec", "docker compose run"], (1, _CONTAINER)),
    "sudo": (0, "-u -g"),
    "env": (0, "-u -C"),
    "nice": (0, "-n"),
    "watch": (0, "-n"),
    "dotenv": (0, "-e -f"),
    "timeout": (1, "-s -k"),
    "xargs": (0, "-n -I -P -d -L"),
    "npx": (0, "-p --package"),
    "uvx": (0, "--from --with"),
    "uv run": (0, "--with --python -p --extra --group --project --directory --package --env-file"),
    "conda run": (0, "-n -p --name"),
    "heroku run": (0, "-a --app"),
    "kubectl exec": (1, "-n -c --namespace"),
    "aws-vault exec": (1, ""),
    "ssh": (1, "-i -p -o -l -J"),
    "python": (0, "-W -X"),
    "php": (0, "-d"),
    "node": (0, "-r"),
    "ruby": (0, ""),
    **dict.fromkeys(SHELLS, (0, "-o")),
}
_WRAPPING_PROGRAMS = frozenset(name.split()[0] for name in _WRAPPERS)
_PACKAGE_RUNNERS = frozenset(["yarn", "pnpm", "bun"])
_OWN_VERBS = wordlist("install add remove i up update test run link publish patch")
# Options that may come before a subcommand and take a value, which must not be mistaken for the subcommand.
VALUED_OPTIONS = {
    program: frozenset(options.split())
    for programs, options in {
        "git": "-C -c --git-dir --work-tree -m --message",
        "docker podman": "-f --file --context -H --profile --project-name --env-file",
        "kubectl helm oc": "-n --namespace --context --kube-context --kubeconfig",
        "make just": "-C -f",
        "npm pnpm yarn": "--prefix -w --workspace --filter -F -C --cwd --dir",
        "aws gcloud": "--profile --region --project --endpoint-url",
        "gh": "-R --repo --title --body -t -b",
        "alembic": "-c -x",
    }.items()
    for program in programs.split()
}


def wrapped(program: str, args: list[str]) -> list[str]:
    """The words of the command that this one runs in turn, if any."""
    if program == "eval":
        return args
    if program == "find":
        return next((args[i + 1 :] for i, word in enumerate(args) if word in ("-exec", "-execdir")), [])
    if program not in _WRAPPING_PROGRAMS or (program == "command" and "-v" in args):
        return []
    if program in ("python", "node", "php", "ruby") and {"-c", "-e", "-"} & set(args[:1]):
        return []
    name, position = program, 0
    while name not in _WRAPPERS:
        position = _after_options(args, position, VALUED_OPTIONS.get(program, frozenset()))
        if position >= len(args) or name.count(" ") == 2:
            is_other_program = args and args[0][:1] != "-" and args[0] not in _OWN_VERBS
            return args if program in _PACKAGE_RUNNERS and is_other_program else []  # `yarn jest` runs jest
        name, position = f"{name} {args[position]}", position + 1
    skipped, options = _WRAPPERS[name]
    if skipped and "--" in args and program != "docker":
        return args[args.index("--") + 1 :]
    inner = args[_after_options(args, position, frozenset(options.split())) + skipped :]
    return inner[:1] if program in SHELLS and inner and " " in inner[0] else inner


def _after_options(args: list[str], position: int, valued: frozenset[str]) -> int:
    while position < len(args) and args[position].startswith("-"):
        position += 2 if args[position] in valued else 1
    return position
