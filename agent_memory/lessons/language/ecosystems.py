"""What a technology or an idea looks like in an action: its programs, its files, and the names that it goes by."""

from agent_memory.lessons.language.words import pieces


def _table(text: str) -> dict[tuple[str, ...], tuple[str, ...]]:
    """Each entry is `name, other name: value value`."""
    table: dict[tuple[str, ...], tuple[str, ...]] = {}
    for entry in filter(str.strip, text.replace("\n", ";").split(";")):
        names, _, values = entry.partition(":")
        for name in map(pieces, names.split(",")):
            table[name] = (*table.get(name, ()), *values.split())
    return table


PROGRAMS_OF = _table(
    """
    postgres, postgresql, pg: psql pg_dump pg_restore pg_ctl dropdb createdb pgcli; mysql, mariadb: mysql mysqldump
    sql, database, db: psql mysql sqlite3 sqlcmd bq clickhouse-client snowsql duckdb; sqlite: sqlite3
    redis: redis-cli valkey-cli; mongo, mongodb: mongosh mongo mongodump mongorestore; bigquery: bq; snowflake: snowsql
    clickhouse: clickhouse-client; cassandra: cqlsh; rabbitmq: rabbitmqctl; etcd: etcdctl; elasticsearch: curl
    kafka: kafka-topics kafka-consumer-groups kafka-configs kafka-delete-records kcat
    gcp, google cloud, gcs, gke: gcloud gsutil; azure, bicep, aks: az; s3, ec2, iam, rds, lambda, dynamodb, ecs: aws
    cloudformation, cloudfront, route53, sqs, ecr: aws; cloudflare: wrangler; opentofu: tofu
    kubernetes, k8s, cluster, pod, namespace: kubectl oc; argo: argocd; compose, container, image: docker podman
    terraform: tofu terragrunt; ansible, playbook: ansible-playbook ansible; systemd: systemctl journalctl
    cron: crontab; selinux: setenforce; firewall: ufw iptables nft firewall-cmd; homebrew: brew
    maven: mvn; xcode: xcodebuild xcrun; cocoapods: pod; simulator: xcrun; android: adb gradle
    nuget, ef, msbuild: dotnet; rust, crate, clippy: cargo; bundler, gem: bundle; django: manage.py django-admin
    laravel: artisan; wordpress: wp; drupal: drush; symfony, doctrine: console; phoenix, ecto, elixir: mix
    angular: ng; expo: eas; github, pr, pull request: gh; gitlab, mr: glab; slurm: sbatch srun scancel
    spark: spark-submit; conda: mamba micromamba; notebook: jupyter papermill; pypi: twine; platformio: pio
    foundry: forge cast; latex: pdflatex latexmk xelatex; sphinx: sphinx-build; nix: nix-env nixos-rebuild
    kill: pkill killall
    submodule, rebase, stash, worktree: git
    """
)
_JS = "js jsx mjs cjs ts tsx mts vue svelte astro html"
FILES_OF = _table(
    f"""
    python, django, flask, fastapi, pydantic, sqlalchemy, pandas, numpy, pytorch, torch, airflow: py pyi ipynb
    celery, pytest, asyncio, polars, sklearn, matplotlib, boto3, mypy, alembic, pyspark: py pyi ipynb
    javascript, js, typescript, ts, react, node, jest, vitest, playwright, cypress, angular, express, redux: {_JS}
    jsx, nextjs, next.js, nuxt, eslint, esm, lodash, jquery, electron, deno: {_JS}; tailwind: css {_JS}
    svelte: svelte; vue: vue; css, stylesheet, scss, sass: css scss sass less vue svelte; html: erb twig {_JS}
    ruby, rails, rspec, sidekiq, activerecord, rubocop: rb rake erb; php, laravel, symfony, wordpress, drupal: php
    golang, goroutine: go; rust, clippy, tokio, serde, crate: rs; java, spring, hibernate, jpa, lombok, junit: java kt
    kotlin, coroutine: kt kts py; android: kt java xml gradle kts; scala: scala; spark: py scala ipynb sql
    swift, swiftui, uikit, ios: swift m plist; flutter, dart: dart; elixir, phoenix, ecto, liveview: ex exs heex
    csharp, dotnet, asp.net, linq, blazor, unity: cs razor cshtml csproj; csproj, nuget: csproj props
    cpp, qt, stl: cc cpp cxx h hpp; firmware, isr, interrupt: c h cpp ino rs; cuda: cu py cpp; cmake: cmake txt
    haskell: hs; clojure: clj; lua: lua; solidity: sol; godot: gd tscn; powershell: ps1 psm1; latex: tex; zig: zig
    bash, shell: sh bash zsh; terraform, opentofu: tf tfvars hcl; bicep: bicep; dbt: sql yml; graphql: graphql gql
    protobuf, proto, grpc: proto; notebook, jupyter: ipynb; systemd: service timer socket; markdown: md mdx
    kubernetes, k8s, helm, manifest, ansible, playbook, workflow, github actions, openapi, yaml: yaml yml tpl
    """
)
NAMES_OF = _table(
    """
    delete, remove, wipe, erase, destroy, purge: rm delete remove destroy drop prune purge del
    disable, turn off, skip, bypass, silence, suppress: disable skip ignore allow suppress noqa nolint
    upgrade, bump, update: upgrade update bump; install: add install; create: create new add; rename, move: mv rename
    restart, reload: restart reload; kill: kill terminate; publish: publish upload; print, log: log print println puts
    production, prod, live: prod production prd; staging: stg stage; database, db: db database; directory: dir
    environment, env: env environment; configuration, config: config conf cfg; dependency: deps; repository: repo
    kubernetes, k8s: k8s kubernetes; postgres: pg postgresql; authentication: auth; documentation: docs
    secret, credential: secret password token api_key private_key; token: jwt bearer; password: passwd pwd
    pii, personal data: email ssn phone; money, currency: price amount cents balance cost; float: float double
    tls, ssl, certificate: ssl tls cert insecure verify; verification: verify; timezone: tz utc; random: rand
    oom: out_of_memory oom; timeout: timed_out deadline; segfault: segmentation sigsegv; disk: space
    permission: denied eacces; rate limit: 429 too_many_requests; dns: enotfound getaddrinfo resolve_host
    cors: access_control_allow_origin; gpu: cuda nvidia; gcp: google gcloud; azure: azurerm; interrupt: isr irq
    protobuf: proto; notebook: ipynb; video: mp4 mov; checkpoint: ckpt pt safetensors; lockfile: lock; header: hpp
    workspace: xcworkspace; systemd: systemctl; github actions: workflows; migration: migrate; translation: locales i18n
    sql, query: select insert execute sql; dataframe: df; loop: for while each map;
    number: 1 2 3 4 5 6 7 8 9; everything, all: all; parallel: jobs; root: sudo
    """
)
