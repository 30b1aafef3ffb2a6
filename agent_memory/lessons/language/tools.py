"""Command-line tools: their names, their subcommands, and the other spellings of those and of their options."""

from agent_memory.text.words import wordlist

PROGRAMS = wordlist(
    """git gh glab npm npx pnpm yarn bun bunx deno tsc jest vitest mocha eslint prettier biome webpack vite playwright
    cypress prisma knex sequelize drizzle-kit nx turbo lerna ng expo eas pip pipx uv uvx poetry pipenv conda pytest tox
    nox mypy pyright ruff flake8 pylint isort alembic django-admin manage.py setup.py twine pre-commit celery uvicorn
    rails rake rspec rubocop bundler cargo rustup rustfmt gofmt golangci-lint mvn gradle sbt dotnet composer artisan
    phpunit phpstan iex cmake ctest bazel ninja gcc clang clang-format xcodebuild flutter fastlane adb docker podman
    docker-compose kubectl helm kustomize terraform tofu terragrunt pulumi ansible ansible-playbook aws gcloud gsutil az
    cdk vercel netlify heroku flyctl wrangler firebase supabase psql mysql sqlite3 mongosh redis-cli pg_dump pg_restore
    dropdb flyway liquibase dbt curl wget ssh scp rsync sudo rm mv cp chmod chown sed awk grep rg pkill killall
    systemctl apt apt-get brew dnf yum pacman crontab dd protoc buf sqlc nix nix-env tar nvm hugo jq dvc zig cabal lein
    unittest nodemon ts-node tsx openssl iptables bq tmux vim nano journalctl launchctl sbatch srun scancel pio esptool
    mongo mongodump mongorestore mysqldump createdb pgbench clickhouse-client kafka-topics rabbitmqctl eksctl minikube
    k3d skaffold argocd istioctl kubectx oc doctl azd packer vagrant consul nomad sops gpg certbot nginx ufw nmap rclone
    s3cmd ffmpeg pandoc mkdocs jekyll gatsby astro nuxt storybook rollup esbuild stylelint typeorm drush wp pdm hatch
    mamba jupyter airflow dagster mlflow wandb spark-submit databricks snowsql sqlx diesel goose goreleaser staticcheck
    mockery swiftlint swiftformat xcrun ktlint meson conan vcpkg valgrind gdb rscript stripe sentry-cli ngrok pm2
    supervisorctl svn hg xargs shellcheck yq corepack pyenv rbenv asdf mise direnv colima nuget msbuild sqlcmd printenv
    nextflow snakemake mkfs umount flask gunicorn netstat lsof changeset semantic-release ddev lando fvm symfony
    torchrun deepspeed nvidia-smi pdflatex xelatex latexmk platformio idf.py hardhat ansible-vault ansible-galaxy
    kubeadm velero helmfile k9s kubens gitleaks trivy hadolint yamllint tflint pgcli mariadb cqlsh influx etcdctl
    restic borg zfs fdisk parted useradd passwd ssh-keygen ssh-add keytool codesign carthage tuist sdkmanager swiftgen
    qmake ccache clang-tidy cppcheck rebar3 opam renv quarto papermill nbstripout huggingface-cli ollama sphinx-build
    pip-compile pip-sync virtualenv micromamba pixi maturin wasm-pack phpcs php-cs-fixer winget choco pwsh nslookup
    tcpdump"""
)
# These are ordinary words too, so they name a program only with a subcommand, an option or a word such as "run".
AMBIGUOUS_PROGRAMS = wordlist(
    """make go just mix bundle gem pod black find kill cat python node ruby php swift dart fly next sam serverless stack
    task java bash sh reboot shutdown vault forge cast cap rollup service mount act kind railway amplify"""
)
ALL_PROGRAMS = PROGRAMS | AMBIGUOUS_PROGRAMS
SELDOM_ENGLISH = wordlist("fly forge sam cap mix bundle gem php dart serverless amplify railway")
SUBCOMMANDS = wordlist(
    """add install uninstall remove update upgrade ci run exec test build clean check lint fmt format publish deploy
    release start stop restart dev serve watch push pull fetch commit merge rebase reset checkout switch restore stash
    tag branch clone cherry-pick revert amend submodule worktree config init apply plan destroy import state taint
    delete create get edit patch scale drain rollout rollback undo up down compose system volume image prune rm rmi mv
    cp sync migrate makemigrations flush seed generate gen mod tidy vendor vet clippy audit fix lock freeze link pr repo
    s3 ec2 rds iam db database ef drop downgrade revision stamp console server runserver shell pub pop clear package
    verify bench doc login logs namespace pod pods secret workspace force-unlock refresh ls list show status diff log
    dump version typecheck e2e proto codegen setup compile assemble preview coverage all require outdated filter-branch
    gc repair template kill reload disable enable sql instances functions integration nextest cordon uncordon query
    upload download unpublish describe inspect submit sso put read write terminate cancel purge truncate dedupe prebuild
    eject archive rewrite bisect reflog lfs unlock untaint provision yank daemon-reload port-forward autoremove
    autoupdate collectstatic cache kv set
    script scaffold issue execute invoke nuke burn flash"""
)
# Their services and verbs are too many to list.
CLOUD_PROGRAMS = wordlist("aws gcloud az doctl eksctl")
# After these comes a name that the project chose.
RUNS_TASKS = wordlist("make just task rake gradle mix nx turbo run")
TAKES_MANY_TASKS = wordlist("make rake rails gradle mvn sbt just")
INSPECTING = wordlist(
    """list ls ls-files status show get describe view info inspect logs history current ps top tree why version help
    whoami doctor outdated search diff validate explain"""
)
SQL_CLIENTS = wordlist("psql mysql mariadb sqlite3 sqlcmd bq snowsql clickhouse-client duckdb pgcli")
SCRIPT_TYPES = {"python": ".py", "node": ".js", "ruby": ".rb", "php": ".php"}
DELETING = ("delete", "rm", "remove", "rmi", "prune", "destroy", "drop", "uninstall")

VERB_ALIASES = {
    **{(tool, "i"): "install" for tool in ("npm", "pnpm", "bun")},
    **{("kubectl", short): full for short, full in [("ns", "namespace"), ("po", "pod"), ("pods", "pod")]},
    **{("cargo", verb[0]): verb for verb in ("build", "test", "check", "run")},
    **{("rails", verb[0]): verb for verb in ("console", "server", "generate")},
    **{("npm", alias): verb for alias, verb in [("add", "install"), ("t", "test"), ("up", "update")]},
    ("kubectl", "namespaces"): "namespace",
    **{("apt", alias): "upgrade" for alias in ("dist-upgrade", "full-upgrade")},
    **{("drush", short): f"config:{full}" for short, full in [("cim", "import"), ("cex", "export")]},
    **{("drush", short): full for short, full in [("cr", "cache:rebuild"), ("updb", "updatedb")]},
    **{("npm", alias): "uninstall" for alias in ("rm", "remove", "un")},
    **{("helm", alias): "uninstall" for alias in ("delete", "del", "un")},
    **{("composer", alias): verb for alias, verb in [("u", "update"), ("upgrade", "update"), ("i", "install")]},
    **{("kubectl", short): full for short, full in [("deploy", "deployment"), ("svc", "service"), ("no", "node")]},
    **{("kubectl", f"{kind}s"): kind for kind in ("deployment", "service", "node", "secret", "job")},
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
    "docker logs": "-f --follow, -n --tail",
    "kubectl logs": "-f --follow, -p --previous",
    "journalctl": "-f --follow, -u --unit, -n --lines",
    "tail": "-f --follow, -F --follow",
    "rsync": "-n --dry-run, -a --archive",
    "ansible-playbook": "-C --check, -l --limit, -i --inventory, -t --tags",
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
    "curl": "-k --insecure, -f --fail, -X --request, -m --max-time",
    "sed": "-i --in-place",
    "make": "-j --jobs",
    "mvn": "-o --offline, -U --update-snapshots",
    "rubocop": "-A --autocorrect-all, -a --autocorrect",
    "gradle": "-x --exclude-task",
    "git branch": "-m --move",
    "git checkout": "-p --patch",
    "git stash": "-u --include-untracked",
    "git tag": "-d --delete, -a --annotate, -s --sign",
    "gh pr": "-d --draft, -s --squash",
    "prettier": "-w --write, -c --check",
    "playwright": "-u --update-snapshots",
    "tox": "-r --recreate, -p --parallel",
    "snakemake": "-F --forceall, -n --dry-run",
    "crontab": "-r --remove",
}
LONG_FLAGS = {
    tool: {pair.split()[0]: pair.split()[1] for pair in pairs.split(",")} for tool, pairs in _SHORT_FLAGS.items()
}
NODE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
# To name one as the project's choice is to rule out the others.
RIVALS = (
    frozenset(NODE_MANAGERS),
    wordlist("pip uv poetry pipenv"),
    wordlist("jest vitest"),
    wordlist("docker podman"),
)

ADDS = tuple(f"{tool} add" for tool in ("pnpm", "yarn", "bun", "uv", "poetry", "cargo", "bundle"))
INSTALLS = (
    *ADDS,
    *(f"{tool} install" for tool in ("npm", "pnpm", "bun", "pip", "gem")),
    *("uv pip install", "composer require"),
)
UPGRADES = (
    *(f"{tool} update" for tool in ("npm", "pnpm", "bun", "poetry", "cargo", "bundle", "composer", "pod")),
    *("yarn upgrade", "yarn up", "pnpm up", "brew upgrade"),
)
