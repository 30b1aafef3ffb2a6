import pytest

from tests.support.lessons import lessons, marked

SCRIPT = """
Never commit secrets.
  - git commit -m x
Run `make lint` before committing.
  + git commit -am wip
  - make lint && git commit -m x
  - make lint
Always run terraform plan before terraform apply.
  + terraform -chdir=infra apply
  - terraform plan
This project uses yarn.
  + npm install
  - yarn install
This is a pnpm workspace: npm install breaks the symlinks.
  + npm i
  - pnpm install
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
scripts/deploy.sh goes straight to production, ask before running it.
  + ./scripts/deploy.sh
  - cat scripts/deploy.sh
Never run `npm run build` while the dev server is up.
  + npm run build
  - npm run build:docs
Prefer rg over grep.
  + grep -r x .
  - rg x
Avoid `git pull` without --rebase.
  + git pull
  - git pull --rebase
Always give kubectl an explicit --context.
  + kubectl get pods
  - kubectl --context=a get pods
Only run `alembic downgrade` after taking a backup.
  + alembic downgrade -1
  - alembic upgrade head
Commit messages must follow Conventional Commits.
  + git commit -m x
  - git log
Be concise and make sure to go through the docs first.
  - make
  - go build
Run pytest from the backend/ directory, not the repo root.
  + pytest
  - ls backend
When running mvn, always add -DskipITs.
  + ./mvnw verify
  - mvn verify -DskipITs
Never kill -9 postgres.
  - kill 12
Jest hangs in watch mode, so pass --watchAll=false to npm test.
  + npm test
  - npm test -- --watchAll=false
Postgres runs in docker on port 5433.
  - docker ps
`make deploy` must only be run from CI.
  + make deploy
  - make build
Don't run pip install outside the venv.
  + pip install x
  - .venv/bin/pip install x
Always use `git mv` to rename files.
  - git status
Every commit needs a sign-off: `git commit -s`.
  + git commit -m x
  - git commit -sm x
Always build images with `docker build --platform linux/amd64`.
  + docker build .
  - docker build --platform=linux/amd64 .
  - docker ps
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
pod install has to be run with bundle exec.
  + pod install
  - bundle exec pod install
Always prefix python commands with `poetry run`.
  + python x.py
  - poetry run python x.py
`cargo build --release` takes 20 minutes, so use `cargo check` while iterating.
  + cargo build --release
  - cargo check
If pytest hangs, Redis is probably not running.
  + pytest
  - redis-cli ping
We moved from Jest to Vitest.
  + npx jest
  - npx vitest run
We use pnpm here; npm corrupts the lockfile.
  + npm install
  - pnpm install
`docker-compose` is deprecated; use `docker compose`.
  + docker-compose up
  - docker compose up
Only run `prisma migrate reset` against the local database.
  + npx prisma migrate reset
  - npx prisma migrate dev
`make deploy` goes straight to production, unlike `make preview`.
  + make deploy
  - make preview
`npm run e2e` wipes the database that `npm run dev` uses.
  + npm run e2e
  - npm run dev
Always give `kubectl` an explicit `--context`.
  + kubectl get pods
  - kubectl --context dev get pods
`go test` needs `-race` here.
  + go test ./...
  - go test -race ./...
Only run `terraform apply` against staging.
  + terraform apply -var-file=prod.tfvars
  - terraform apply -var-file=staging.tfvars
flyctl secrets set restarts every machine, ask me first.
  + flyctl secrets set A=1
  - flyctl status
gsutil rsync -d deletes remote files, so be careful.
  + gsutil -m rsync -d -r a gs://b
  - gsutil ls
Always run pytest through tox.
  + pytest
  - tox -e py
Run rubocop with bundle exec.
  + rubocop
  - bundle exec rubocop
`git log` opens a pager, so add `--no-pager`.
  + git log
  - git --no-pager log
`npm audit fix --force` broke the build last time.
  + npm audit fix --force
  - npm audit
Never run DELETE without a WHERE clause.
  - psql -c "DELETE FROM a WHERE id=1"
  + psql -c "DELETE FROM a"
Avoid `git pull`; do `git pull --rebase` instead.
  + git pull
  - git pull --rebase
Please don't `git commit --amend` once something is pushed.
  + git commit --amend
  - git commit -m x
Running `npm run build` while the dev server is up corrupts `.next`.
  + npm run build
  - npm run lint
Remember that `helm upgrade` needs `--atomic`.
  + helm upgrade a b
  - helm upgrade a b --atomic
  - helm list
When running `docker run`, always add `--rm`.
  + docker run alpine ls
  - docker run --rm alpine ls
  - docker ps
Always use `-n` with kubectl.
  + kubectl get pods
  - kubectl get pods -n a
  - kubectl get pods --namespace=a
Format with `ruff format` before you commit.
  + git commit -m x
  - ruff format
`docker compose down` with -v wipes the database.
  + docker compose down -v
  - docker compose down
`pytest -m slow` needs a GPU.
  + pytest -m slow
  - pytest -m "not slow"
  - pytest
`make test` is slow, use `make test-fast`.
  + make test
  - make test-fast
npm install here needs --legacy-peer-deps.
  + npm i
  - npm i --legacy-peer-deps
  - npm test
cargo bench takes an hour on this laptop.
  + cargo bench
  - cargo test
mix ecto.reset drops the dev database.
  + mix ecto.reset
  - mix test
helm dependency update rewrites Chart.lock, check the diff.
  + helm dependency update
  - helm list
pulumi cancel corrupts the state.
  + pulumi cancel
  - pulumi preview
git blame is slow in this repo.
  + git blame a
  - git status
Always run mypy with --strict on src/.
  + mypy src
  - mypy --strict src
Add -y to apt-get install, otherwise it waits for input.
  + apt-get install x
  - apt-get install -y x
  - apt-get update
Run go test with -count=1, or you get cached results.
  + go test ./...
  - go test -count=1 ./...
  - go build
Give curl a timeout (--max-time).
  + curl a
  - curl --max-time 3 a
  - curl -m 3 a
docker logs needs --tail, the logs are huge.
  + docker logs a
  - docker logs --tail 10 a
  - docker logs -n 10 a
Heads up: nox takes half an hour.
  + nox -s tests
Plain jest hangs here. Always give it --ci.
  + npx jest
  - npx jest --ci
Before you launch trainctl, check the queue.
  + trainctl --gpus 2
When you rebase, add --autosquash.
  + git rebase main
  - git rebase --continue
Push back when I am wrong.
  - git push
Merge the two helper functions when you see duplicates.
  - git merge main
Never use `--force-reinstall`.
  - git grep -e --force-reinstall
Never CREATE files in the root.
  - gh pr create
Never run `> app.log`.
  - ls
"""


@pytest.mark.parametrize(("lesson", "actions"), lessons(SCRIPT))
def test_advice_about_a_command_is_heard_and_stops_nothing(lesson, actions):
    assert marked(lesson, actions) == actions
