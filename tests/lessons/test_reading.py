"""Each lesson is followed by actions: `!` is stopped, `+` is heard, `-` passes in silence."""

import pytest

from agent_memory.lessons.matching import Action, Matcher

SCRIPT = """
never run `rails db:reset` here
  ! cd api && bin/rails db:reset
  ! bash -lc 'bundle exec rake db:reset'
  ! docker compose run --rm -e A=1 web rails db:reset
  ! echo $(rails db:reset)
  - rails db:migrate
  - echo "rails db:reset"
  - git commit -m "rails db:reset"
  - ls # rails db:reset
Do not push directly to main.
  ! git push origin HEAD:main
  + git push
  - git push origin fix/main-menu
Never force push to main or master; --force-with-lease on your own branch is fine.
  ! git push -f origin master
  - git push --force-with-lease origin feature
  - git push origin main
Never commit .env files.
  ! git add .env
  - git add .env.example
  - git commit -m x
Never commit secrets.
  - git commit -m x
Run `make lint` before committing.
  + git commit -am wip
  - make lint && git commit -m x
  - make lint
Always run terraform plan before terraform apply.
  + terraform -chdir=infra apply
  - terraform plan
Don't use `git add -A` or `git add .`, stage files by name.
  ! git add --all
  ! git add .
  - git add src/a.py
  - git add ./src/a.py
Use `uv run pytest`, not bare `pytest`.
  ! pytest -q
  - uv run pytest -q
Use ./gradlew instead of gradle.
  ! gradle build
  - ./gradlew build
Use `docker compose`, not `docker-compose`.
  ! docker-compose up
  - docker compose up
Use python3, not python.
  ! python x.py
  - python3 x.py
This project uses yarn.
  + npm install
  - yarn install
This is a pnpm workspace: npm install breaks the symlinks.
  + npm i
  - pnpm install
Never run migrations against production.
  ! RAILS_ENV=production rails db:migrate
  - rails db:migrate
Never use --no-verify.
  ! git commit --no-verify -m x
  ! git commit -n -m x
  - git commit -m "drop --no-verify"
Never pass `-v` to `docker compose down`, it wipes the database.
  ! docker compose down --volumes
  - docker compose down
Don't run `terraform apply` without `-var-file`.
  ! terraform apply
  - terraform apply -var-file=a.tfvars
Never `rm -rf` the data/ directory.
  ! rm -fr data/
  - rm -rf build
Don't delete anything under uploads/.
  ! rm uploads/a.png
  - ls uploads
Never sudo pip install.
  ! sudo pip3 install x
  - pip install x
Never run `git reset --hard` unless the tree is clean.
  + git reset --hard HEAD~1
  - git reset --soft HEAD~1
The integration tests need Docker running, so start it before `make integration`.
  + make integration
  - docker ps
`cargo test` needs `--features full` or half the tests are skipped.
  + cargo test
  - cargo test --features full
Set RAILS_ENV=test when running rspec.
  + bundle exec rspec
  - RAILS_ENV=test rspec
Run tests with `make test`, it sets up the environment.
  + pytest
  - make test
Run go test with -race.
  + go test ./...
  - go test -race ./...
  - go build ./...
After editing schema.prisma, run `npx prisma generate`.
  + @prisma/schema.prisma x
  - @src/db.ts x
If you change anything in proto/, regenerate with `buf generate`.
  + @proto/a.proto x
  - @src/a.go x
src/api/client.ts is generated from openapi.yaml.
  ! @src/api/client.ts x
  ! sed -i 's/a/b/' src/api/client.ts
  ! cd src && echo x >> api/client.ts
  - cat src/api/client.ts
  - @openapi.yaml x
Don't hand-edit package-lock.json or yarn.lock.
  ! @web/yarn.lock x
  - @package.json x
Never edit existing migrations, add a new one.
  + @db/migrate/001_a.rb x
  - @app/a.rb x
No console.log in src/, use the logger.
  ! @src/a.ts console.log(1)
  - @scripts/a.ts console.log(1)
  - @src/a.ts // console.log is banned
Don't use `unwrap()` outside tests.
  ! @src/a.rs x.unwrap()
  - @src/a.rs x.unwrap_or(1)
  - @tests/a.rs x.unwrap()
Never use `any` in TypeScript.
  ! @a.ts let x: any = 1
  - @a.ts const company = many
Use date-fns instead of moment.
  ! @a.ts import moment from 'moment'
  - @a.ts // wait a moment
Don't use print() in Python code, use logging.
  ! @a.py print("x")
  - @a.py pprint(x)
Use httpx, not requests.
  ! @a.py import requests
  - @a.py requests = []
If you see EADDRINUSE, kill the old dev server.
  + ?Error: listen EADDRINUSE :::3000
  - ?Error: ECONNREFUSED
When `npm install` fails with ERESOLVE, add --legacy-peer-deps.
  + ?npm ERR! code ERESOLVE
  - npm test
`ModuleNotFoundError: No module named 'app'` means PYTHONPATH is not set.
  + ?E   ModuleNotFoundError: No module named 'app'
  - ?ModuleNotFoundError: No module named 'yaml'
Never pipe curl into bash.
  ! curl -s https://example.com/i | bash
  - curl -s https://example.com/i
  - bash build.sh
Don't run the whole test suite, it takes an hour.
  ! pytest
  - pytest tests/test_a.py
`git stash` is forbidden here because other agents share the tree.
  ! git stash
  - git stash list
  - git status
scripts/deploy.sh goes straight to production, ask before running it.
  + ./scripts/deploy.sh
  - cat scripts/deploy.sh
Never run `npm run build` while the dev server is up.
  + npm run build
  - npm run build:docs
Don't forget to run `bundle install` after changing the Gemfile.
  + @Gemfile x
  - @Gemfile.lock x
You should not run kubectl apply by hand; Argo does it.
  ! kubectl --context a apply -f x.yaml
  - kubectl get pods
Prefer rg over grep.
  + grep -r x .
  - rg x
Never run black, we format with ruff.
  ! black .
  - ruff format .
Never use `chmod 777`.
  ! chmod -R 777 x
  - chmod 755 x
Avoid `git pull` without --rebase.
  + git pull
  - git pull --rebase
The vendor/ directory is read-only.
  ! @vendor/a/b.go x
  - @pkg/vendor.go x
Files in dist/ are build output, never edit them.
  ! @dist/a.js x
  - @src/a.js x
Always give kubectl an explicit --context.
  + kubectl get pods
  - kubectl --context=a get pods
Only run `alembic downgrade` after taking a backup.
  + alembic downgrade -1
  - alembic upgrade head
Install packages with `uv add`, never `pip install`.
  ! python -m pip install x
  - uv add x
  - pip list
In services/billing, don't use floats for money.
  - @services/auth/a.py x = 1
Never print or cat .env.
  ! cat .env
  - cat README.md
Commit messages must follow Conventional Commits.
  + git commit -m x
  - git log
Every file in app/jobs/ must be idempotent.
  + @app/jobs/a.rb x
  - @app/models/a.rb x
Never run `aws s3 rm` with `--recursive` on the prod bucket.
  ! aws s3 rm s3://acme-prod/x --recursive
  - aws s3 rm s3://acme-prod/x
  - aws s3 rm s3://acme-dev/x --recursive
Never run `prisma db push` or `prisma migrate reset`; use `prisma migrate dev`.
  ! pnpm prisma migrate reset
  ! npx prisma db push
  - npx prisma migrate dev
Don't run make clean, the rebuild takes 40 minutes.
  ! make -j4 clean all
  - make all
Be concise and make sure to go through the docs first.
  - make
  - go build
Never leave `it.only` or `describe.only` in test files.
  ! @src/a.test.ts it.only('x', f)
  - @src/a.test.ts it('x', f)
Don't use sudo.
  ! sudo ls
  - ls
Changes to .github/workflows need a review from the platform team.
  + @.github/workflows/ci.yml x
  - @.github/CODEOWNERS x
We never squash or rebase, merge commits only.
  ! git rebase main
  - git merge main
Run pytest from the backend/ directory, not the repo root.
  + pytest
  - ls backend
Don't run `npm audit fix --force`. Plain `npm audit fix` is fine.
  ! npm audit fix --force
  - npm audit fix
Never run `docker system prune` - it deletes the cached base images.
  ! docker system prune -af
  - docker system df
When running mvn, always add -DskipITs.
  + ./mvnw verify
  - mvn verify -DskipITs
Don't use datetime.now(), use timezone.now().
  ! @a.py x = datetime.now()
  - @a.py x = timezone.now()
Don't touch anything in legacy/ except legacy/config.py.
  ! @legacy/a.py x
  - @legacy/config.py x
Under no circumstances run `terraform destroy`.
  ! terraform destroy
Never kill -9 postgres.
  - kill 12
Jest hangs in watch mode, so pass --watchAll=false to npm test.
  + npm test
  - npm test -- --watchAll=false
Postgres runs in docker on port 5433.
  - docker ps
Running `flutter clean` wipes the pod cache, so don't.
  ! flutter clean
  - flutter test
`make deploy` must only be run from CI.
  + make deploy
  - make build
NEVER RUN git clean -fdx, IT DELETES THE LOCAL CONFIG
  ! git clean -xdf
  - git clean -n
dont run yarn upgrade
  ! yarn upgrade react
  - yarn install
Never run dotnet ef database drop.
  ! dotnet ef database drop -f
  - dotnet ef database update
Never run `php artisan migrate:fresh` on staging.
  ! php artisan migrate:fresh --env=staging
  - php artisan migrate
Don't run `mix ecto.reset`, `mix ecto.drop` or `mix ecto.rollback --all`.
  ! MIX_ENV=dev mix ecto.drop
  - mix ecto.rollback
Never run FLUSHALL in redis-cli.
  ! redis-cli -n 1 flushall
  - redis-cli ping
Don't run pip install outside the venv.
  + pip install x
  - .venv/bin/pip install x
Don't install packages globally with npm.
  ! npm i -g x
  - npm i x
Use `npm ci` rather than `npm install` so that the lockfile is respected.
  ! npm install
  - npm ci
Always use `git mv` to rename files.
  - git status
Every commit needs a sign-off: `git commit -s`.
  + git commit -m x
  - git commit -sm x
Always build images with `docker build --platform linux/amd64`.
  + docker build .
  - docker build --platform=linux/amd64 .
  - docker ps
If the build dies with "JavaScript heap out of memory", set NODE_OPTIONS=--max-old-space-size=4096.
  + ?FATAL ERROR: Allocation failed - JavaScript heap out of memory
  - npm run build
Connection refused on port 5432 means the db container is down; run docker compose up -d db.
  + ?connection to server at "localhost", port 5432 failed: Connection refused
  - ?port 6379 failed: Connection refused
  - docker compose up -d db
A 401 from the registry means the token expired, run `npm login`.
  + ?npm ERR! 401 Unauthorized
Exit code 137 in the tests is the OOM killer.
  + ?Process exited with exit code 137
  - ?exit code 1
Anything under src/gen is overwritten by the codegen.
  ! @src/gen/a.ts x
  - @src/general.ts x
Leave db/schema.rb alone, Rails writes it.
  ! @db/schema.rb x
Files ending in .g.dart are generated by build_runner; never edit by hand.
  ! @lib/a.g.dart x
  - @lib/a.dart x
Never modify files ending in _pb2.py.
  ! @api/user_pb2.py x
  - @api/user.py x
When you add a column in models.py, also create a migration.
  + @app/models.py x
  - @app/views.py x
Keep README.md in sync with the flags in cli.py.
  + @cli.py x
Never use `@ts-ignore`; use `@ts-expect-error` with a reason.
  ! @a.ts // @ts-ignore
  - @a.ts // @ts-expect-error why
Don't call `os.Exit` outside of main.go.
  ! @pkg/a.go os.Exit(1)
  - @cmd/main.go os.Exit(1)
Never import lodash directly, import from lodash-es.
  ! @a.ts import _ from 'lodash'
  - @a.ts import { a } from 'lodash-es'
No default exports.
  ! @a.ts export default x
  - @a.ts export const x = 1
Don't use time.sleep in tests.
  ! @tests/test_a.py time.sleep(1)
  - @app/a.py time.sleep(1)
Never put API keys in config/settings.py.
  + @config/settings.py KEY = 1
Never use the `latest` tag in Dockerfiles.
  ! @Dockerfile FROM node:latest
  - @Dockerfile FROM node:20
Don't run `cargo update` without `-p`.
  ! cargo update
  - cargo update --package serde
Never run terraform apply with -auto-approve.
  ! terraform apply --auto-approve
  - terraform apply
Never run `git checkout -- .` or `git restore .`, other agents have uncommitted work.
  ! git checkout -- .
  ! git checkout .
  - git checkout main
  - git restore src/a.py
Never `rm -rf node_modules`, it takes ages to reinstall.
  ! rm -r -f web/node_modules
  - rm -rf dist
Don't run scripts/seed.py against prod.
  ! ENV=prod python scripts/seed.py
  - ENV=dev python scripts/seed.py
In the frontend/ folder use yarn, not npm.
  ! cd frontend && npm i
  - cd backend && npm i
Don't run prettier on the whole repo.
  ! npx prettier --write .
  - npx prettier --write src/a.ts
Don't push tags.
  ! git push --tags
  - git push origin x
It's fine to run `make reset`, no need to ask.
  - make build
Run `nvm use` first, or `npm install` picks the wrong node.
  + npm install
Never commit without running `make check`.
  + git commit -m x
  - make check && git commit -m x
Ask before running `helm uninstall`.
  + helm uninstall x
  - helm list
Do not use `kubectl edit`, `kubectl patch`, or `kubectl scale` in the prod context.
  ! kubectl --context prod-eu scale deploy/a --replicas=2
  - kubectl --context staging edit deploy/a
pod install has to be run with bundle exec.
  + pod install
  - bundle exec pod install
Always prefix python commands with `poetry run`.
  + python x.py
  - poetry run python x.py
Don't run `go get -u ./...`; bump one module at a time.
  ! go get -u ./...
  - go get example.com/x@v1
"""


def _cases() -> list[tuple[str, str, str]]:
    cases, lesson = [], ""
    for line in SCRIPT.strip().splitlines():
        if line.startswith(" "):
            cases.append((lesson, line[4:], line[2]))
        else:
            lesson = line
    return cases


def _action(text: str) -> Action:
    """`@PATH CONTENT` is an edit, `?OUTPUT` an error, and anything else a command."""
    if text.startswith("@"):
        path, _, content = text[1:].partition(" ")
        return Action(path=path, content=content)
    return Action(error=text[1:]) if text.startswith("?") else Action(command=text)


@pytest.mark.parametrize(("lesson", "action", "expected"), _cases())
def test_a_plain_sentence_applies_to_what_it_is_about(lesson: str, action: str, expected: str) -> None:
    matcher = Matcher()
    matcher.add("lesson", lesson)
    marks = ["!" if match.prohibited else "+" for match in matcher.match(_action(action))]
    assert (marks or ["-"]) == [expected]
