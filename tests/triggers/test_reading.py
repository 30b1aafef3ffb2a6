"""Each lesson is followed by actions: `!` is stopped, `+` gets advice, and `-` neither."""

import pytest

from tests.support.lessons import lessons, marked

COMMANDS = """
Never run git push --force
  ! git push origin x -f
  ! echo "`git push --force`"
  ! f() { git push --force; }; f
  - echo 'git push --force'
  - git push
From now on never run `npm install` here.
  ! npm i
Never force-push to main.
  ! git push --force origin HEAD:main
  + git push --force
  - git push --force origin fix/main-menu
Use `bun run test`, not `bun test`.
  ! bun test
  - bun run test
never run `rails db:reset` here
  ! cd api && bin/rails db:reset
  ! bash -lc 'bundle exec rake db:reset'
  ! docker compose run --rm -e A=1 web rails db:reset
  ! echo $(rails db:reset)
  - rails db:migrate
  - echo "rails db:reset"
  - git commit -m "rails db:reset"
  - ls # rails db:reset
Use ./gradlew instead of gradle.
  ! gradle build
  - ./gradlew build
Use python3, not python.
  ! python x.py
  - python3 x.py
Never sudo pip install.
  ! sudo pip3 install x
  - pip install x
You should not run kubectl apply by hand; Argo does it.
  ! kubectl --context a apply -f x.yaml
  - kubectl get pods
Never use `chmod 777`.
  ! chmod -R 777 x
  - chmod 755 x
Never run `prisma db push` or `prisma migrate reset`; use `prisma migrate dev`.
  ! pnpm prisma migrate reset
  ! npx prisma db push
  - npx prisma migrate dev
Don't use sudo.
  ! sudo ls
  - ls
Running `flutter clean` wipes the pod cache, so don't.
  ! flutter clean
  - flutter test
Never run dotnet ef database drop.
  ! dotnet ef database drop -f
  - dotnet ef database update
Don't run `cargo update` without `-p`.
  ! cargo update
  - cargo update --package serde
Never use sudo with pip.
  ! sudo pip install x
  - pip install x
  - sudo apt install x
Don't use `git stash`; another session shares this tree and `git status` gets confusing.
  ! git stash
  - git status
Don't run `gh release create`; releases are cut by CI when you push a tag.
  ! gh release create v1
  - git push
Never run zorp purge, it empties the cache.
  ! zorp purge --all
  - zorp list
Don't run git gc or git prune.
  ! git gc
  ! git prune
  - git remote prune origin
Never run `ansible-playbook` without `--check` or `--limit`.
  ! ansible-playbook site.yml
  - ansible-playbook site.yml --limit web
  - ansible-playbook site.yml --check
It's fine to run `kubectl get`, but never `kubectl edit`.
  ! kubectl edit deploy x
  - kubectl get pods
Don't change git config.
  ! git config user.name x
  - git status
Run `cargo clippy` rather than `cargo check`.
  ! cargo check
  - cargo clippy
Our Redis is shared with staging, so never run `redis-cli flushdb`.
  ! redis-cli FLUSHDB
  - redis-cli get a
gcloud projects delete is irreversible, never run it.
  ! gcloud projects delete a
  - gcloud projects list
Never run az group delete.
  ! az group delete -n a
  - az group list
Don't run php artisan migrate:fresh.
  ! php artisan migrate:fresh --seed
  - php artisan migrate
It's `docker compose` here, with a space, not `docker-compose`.
  ! docker-compose up
  - docker compose up
Don't ever gh repo rename.
  ! gh repo rename x
  - gh repo view
Never use zpool destroy.
  ! zpool destroy tank
  - zpool status
Do not push directly to main.
  ! git push origin HEAD:main
  + git push
  - git push origin fix/main-menu
Don't use `git add -A` or `git add .`, stage files by name.
  ! git add --all
  ! git add .
  - git add src/a.py
  - git add ./src/a.py
Never pass `-v` to `docker compose down`, it wipes the database.
  ! docker compose down --volumes
  - docker compose down
Don't delete anything under uploads/.
  ! rm uploads/a.png
  - ls uploads
Don't run `npm audit fix --force`. Plain `npm audit fix` is fine.
  ! npm audit fix --force
  - npm audit fix
Never run `php artisan migrate:fresh` on staging.
  ! php artisan migrate:fresh --env=staging
  - php artisan migrate
Never run terraform apply with -auto-approve.
  ! terraform apply --auto-approve
  - terraform apply
Don't run scripts/seed.py against prod.
  ! ENV=prod python scripts/seed.py
  - ENV=dev python scripts/seed.py
Don't run `go get -u ./...`; bump one module at a time.
  ! go get -u ./...
  - go get example.com/x@v1
Don't pass --force to npm install.
  ! npm i --force
  - npm install
  - git push --force
Never run helm upgrade on the billing release.
  ! helm upgrade billing ./chart
  - helm upgrade web ./chart
Never ssh into db-primary.
  ! ssh me@db-primary
  - ssh web-1
Use `rg` instead of `grep -r`.
  ! grep -rn x .
  - grep x file
  - rg x
`git clean -fdx` must not be run, it removes .env.
  ! git clean -xfd
  - @.env A=1
Never run `aws s3 rm` on `s3://acme-backups`.
  ! aws s3 rm s3://acme-backups/a --recursive
  - aws s3 rm s3://acme-tmp/a
Never `cat` the .env file.
  ! cat .env
  - cat README.md
Don't use git push --tags, push a single tag.
  ! git push --tags
  - git push origin v1
Never use `-f` when you push.
  ! git push -f
  - git push
  - rm -f x
Don't pass `-u` to jest, review the snapshots.
  ! npx jest -u
  - npx jest
`rsync` with `--delete` has wiped the server before; don't.
  ! rsync -a --delete a b
  - rsync -a a b
Docker builds are slow here, so don't pass `--no-cache`.
  ! docker build --no-cache .
  - docker build .
Don't run flutter pub upgrade --major-versions.
  ! flutter pub upgrade --major-versions
  - flutter pub upgrade
Pushing with --no-verify is not allowed.
  ! git push --no-verify
  - git push
Never follow logs with `kubectl logs -f`, it blocks.
  ! kubectl logs -f a
  ! kubectl logs --follow a
  - kubectl logs a
Don't run `aws s3 sync --delete` on the assets bucket.
  ! aws s3 sync . s3://acme-assets --delete
  - aws s3 sync . s3://acme-tmp --delete
"""
FILES = """
After editing schema.prisma, run `npx prisma generate`.
  + @prisma/schema.prisma x
  - @src/db.ts x
Don't hand-edit package-lock.json or yarn.lock.
  ! @web/yarn.lock x
  - @package.json x
Don't forget to run `bundle install` after changing the Gemfile.
  + @Gemfile x
  - @Gemfile.lock x
Files in dist/ are build output, never edit them.
  ! @dist/a.js x
  - @src/a.js x
Changes to .github/workflows need a review from the platform team.
  + @.github/workflows/ci.yml x
  - @.github/CODEOWNERS x
Files ending in .g.dart are generated by build_runner; never edit by hand.
  ! @lib/a.g.dart x
  - @lib/a.dart x
When you add a column in models.py, also create a migration.
  + @app/models.py x
  - @app/views.py x
Changes to `api/openapi.yaml` need `make client` afterwards.
  + @api/openapi.yaml x
  - make test
Don't edit files under `gen/` other than `gen/README.md`.
  ! @gen/a.go x
  - @gen/README.md x
You can read anything in `vendor/` but don't modify it.
  ! @vendor/a.go x
  - cat vendor/a.go
The `release.yml` workflow publishes to npm, so double check edits to it.
  + @.github/workflows/release.yml x
  - npm install
Whenever you touch a `.graphql` file, rerun codegen.
  + @a/b.graphql x
  - @a/b.ts x
Don't edit anything in node_modules; use patch-package.
  ! @node_modules/a/b.js x
  - npx patch-package a
"""
INFERRED = """
No non-null assertions (`ref.current!`) on refs.
  + @src/Hash.tsx const box = ref.current!;
  - @src/Hash.tsx if (hash.length !== 64) return;
Colours belong in `src/styles.css`. Do not add inline colours to components.
  - @src/styles.css .badge { color: red; }
Don't change the git remote.
  + git remote set-url origin x
Use jq, not grep, to read JSON.
  + grep name a.json
Never `kubectl delete` a namespace.
  + kubectl delete namespace shop
Never drop the database.
  + dropdb shop
  - createdb shop
src/api/client.ts is generated from openapi.yaml.
  + @src/api/client.ts x
  - @openapi.yaml x
Test with `make check`; the tests are in `*_test.go` files.
  - make check
  - @a_test.go x
All colours of the frontend are central. Do not add inline colours in components.
  - git add frontend/src/components/Tabs.tsx
you keep using npm. its pnpm!!
  + npm install
Du benutzt ständig npm. Es ist pnpm!!
  + npm install
你又用npm了，是pnpm！
  + npm install
またnpm使ってる。pnpmです
  + npm install
Always run terraform plan before terraform apply.
  + terraform -chdir=infra apply
  - terraform plan
Never run `git reset --hard` unless the tree is clean.
  + git reset --hard HEAD~1
  - git reset --soft HEAD~1
Set RAILS_ENV=test when running rspec.
  + bundle exec rspec
  - RAILS_ENV=test rspec
scripts/deploy.sh goes straight to production, ask before running it.
  + ./scripts/deploy.sh
  - cat scripts/deploy.sh
Avoid `git pull` without --rebase.
  + git pull
  - git pull --rebase
Commit messages must follow Conventional Commits.
  + git commit -m x
  - git log
When running mvn, always add -DskipITs.
  + ./mvnw verify
  - mvn verify -DskipITs
Always build images with `docker build --platform linux/amd64`.
  + docker build .
  - docker build --platform=linux/amd64 .
  - docker ps
If pytest hangs, Redis is probably not running.
  + pytest
  - redis-cli ping
Only run `prisma migrate reset` against the local database.
  + npx prisma migrate reset
  - npx prisma migrate dev
`go test` needs `-race` here.
  + go test ./...
  - go test -race ./...
Always run pytest through tox.
  + pytest
  - tox -e py
Avoid `git pull`; do `git pull --rebase` instead.
  + git pull
  - git pull --rebase
Remember that `helm upgrade` needs `--atomic`.
  + helm upgrade a b
  - helm upgrade a b --atomic
  - helm list
Format with `ruff format` before you commit.
  + git commit -m x
  - ruff format
`make test` is slow, use `make test-fast`.
  + make test
  - make test-fast
mix ecto.reset drops the dev database.
  + mix ecto.reset
  - mix test
Always run mypy with --strict on src/.
  + mypy src
  - mypy --strict src
Give curl a timeout (--max-time).
  + curl a
  - curl --max-time 3 a
  - curl -m 3 a
No console.log in src/, use the logger.
  + @src/a.ts console.log(1)
  - @scripts/a.ts console.log(1)
  - @src/a.ts // console.log is banned
Don't use print() in Python code, use logging.
  + @a.py print("x")
  - @a.py pprint(x)
Don't call `os.Exit` outside of main.go.
  + @pkg/a.go os.Exit(1)
  - @cmd/main.go os.Exit(1)
No `console.log` in React components.
  + @src/App.tsx console.log(1)
  - @scripts/build.py console.log(1)
Never use pickle.loads on anything.
  + @a.py pickle.loads(x)
  - @a.py pickle.dumps(x)
Never set `DEBUG = True` in `settings/prod.py`.
  + @settings/prod.py DEBUG = True
  - @settings/dev.py DEBUG = True
  - @settings/prod.py DEBUG = False
Use `pathlib` instead of `os.path`.
  + @a.py os.path.join(a)
  - @a.py from pathlib import Path
In migrations, never use `remove_column`.
  + @db/migrate/1.rb remove_column :a, :b
  - @db/migrate/1.rb add_column :a, :b
please no more `any` in the TypeScript code
  + @a.ts let a: any
  - @a.ts const many = 1
`optparse` is deprecated. Don't use it in Python code.
  + @a.py import optparse
  - @a.py import argparse
If you see EADDRINUSE, kill the old dev server.
  + ?Error: listen EADDRINUSE :::3000
  - ?Error: ECONNREFUSED
If the build dies with "JavaScript heap out of memory", set NODE_OPTIONS=--max-old-space-size=4096.
  + ?FATAL ERROR: Allocation failed - JavaScript heap out of memory
  - npm run build
When `npm run build` runs out of memory, set NODE_OPTIONS=--max-old-space-size=4096.
  + ?FATAL ERROR: JavaScript heap out of memory
  - ?Type error: x
A 429 from the GitHub API means wait a minute.
  + ?HTTP 429 Too Many Requests
  - ?HTTP 404
If terraform reports a state lock, don't force-unlock; ask me.
  + ?Error acquiring the state lock
  - terraform plan
"Too many connections" from MySQL means a leaked pool.
  + ?ERROR 1040: Too many connections
  - mysql -e x
If a push is rejected as non-fast-forward, rebase.
  + ?! [rejected] main -> main (non-fast-forward)
  - git push
"""


@pytest.mark.parametrize(("lesson", "actions"), lessons(COMMANDS))
def test_a_forbidden_command_is_stopped_however_it_is_run(lesson, actions):
    assert marked(lesson, actions) == actions


@pytest.mark.parametrize(("lesson", "actions"), lessons(FILES))
def test_a_lesson_about_a_file_applies_to_its_edits(lesson, actions):
    assert marked(lesson, actions) == actions


@pytest.mark.parametrize(("lesson", "actions"), lessons(INFERRED))
def test_what_is_inferred_only_advises(lesson, actions):
    assert marked(lesson, actions) == actions
