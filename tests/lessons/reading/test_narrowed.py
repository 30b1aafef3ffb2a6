import pytest

from tests.support.lessons import lessons, marked

SCRIPT = """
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
Don't use `git add -A` or `git add .`, stage files by name.
  ! git add --all
  ! git add .
  - git add src/a.py
  - git add ./src/a.py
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
Never `rm -rf` the data/ directory.
  ! rm -fr data/
  - rm -rf build
Don't delete anything under uploads/.
  ! rm uploads/a.png
  - ls uploads
Don't run the whole test suite, it takes an hour.
  ! pytest
  - pytest tests/test_a.py
Never run `aws s3 rm` with `--recursive` on the prod bucket.
  ! aws s3 rm s3://acme-prod/x --recursive
  - aws s3 rm s3://acme-prod/x
  - aws s3 rm s3://acme-dev/x --recursive
Don't run `npm audit fix --force`. Plain `npm audit fix` is fine.
  ! npm audit fix --force
  - npm audit fix
NEVER RUN git clean -fdx, IT DELETES THE LOCAL CONFIG
  ! git clean -xdf
  - git clean -n
Never run `php artisan migrate:fresh` on staging.
  ! php artisan migrate:fresh --env=staging
  - php artisan migrate
Don't run `mix ecto.reset`, `mix ecto.drop` or `mix ecto.rollback --all`.
  ! MIX_ENV=dev mix ecto.drop
  - mix ecto.rollback
Don't install packages globally with npm.
  ! npm i -g x
  - npm i x
Never run terraform apply with -auto-approve.
  ! terraform apply --auto-approve
  - terraform apply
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
Do not use `kubectl edit`, `kubectl patch`, or `kubectl scale` in the prod context.
  ! kubectl --context prod-eu scale deploy/a --replicas=2
  - kubectl --context staging edit deploy/a
Don't run `go get -u ./...`; bump one module at a time.
  ! go get -u ./...
  - go get example.com/x@v1
Never run `terraform apply` with -auto-approve.
  ! terraform apply -auto-approve
  - terraform apply plan.out
Don't use the -i flag with sed on this Mac.
  ! sed -i s/a/b/ x
  - sed -n 1p x
  - grep -i a x
Don't pass --force to npm install.
  ! npm i --force
  - npm install
  - git push --force
Never delete the postgres volume with docker volume rm.
  ! docker volume rm app_postgres
  - docker volume rm redis_cache
Don't run kubectl delete in the payments namespace.
  ! kubectl -n payments delete pod x
  - kubectl -n web delete pod x
Never run helm upgrade on the billing release.
  ! helm upgrade billing ./chart
  - helm upgrade web ./chart
Don't restart nginx with systemctl, use reload.
  ! sudo systemctl restart nginx
  - systemctl reload nginx
  - systemctl restart redis
Never run `rm -rf` on the uploads directory.
  ! rm -rf uploads
  - rm -rf dist
Don't curl the production API.
  ! curl https://api.prod.acme.com/x
  - curl localhost:3000
Never ssh into db-primary.
  ! ssh me@db-primary
  - ssh web-1
Don't run pytest in parallel (-n), the fixtures share a database.
  ! pytest -n 4
  - pytest tests/a.py
Don't run jest in watch mode, it never exits.
  ! npx jest --watch
  - npx jest src
Never push to the upstream remote.
  ! git push upstream main
  - git push origin fix
Use `rg` instead of `grep -r`.
  ! grep -rn x .
  - grep x file
  - rg x
Never `git push --force`, `--force-with-lease` is ok.
  ! git push -f
  - git push --force-with-lease
`git clean -fdx` must not be run, it removes .env.
  ! git clean -xfd
  - @.env A=1
Never run `docker compose down` with `-v`, that deletes the database.
  ! docker compose down -v
  - docker compose down
Don't run `npm update` with no arguments.
  ! npm update
  - npm update zod
Never kill the postgres process.
  ! pkill postgres
  - kill 123
Never run `aws s3 rm` on `s3://acme-backups`.
  ! aws s3 rm s3://acme-backups/a --recursive
  - aws s3 rm s3://acme-tmp/a
Don't run eslint --fix on the whole repo.
  ! npx eslint --fix .
  - npx eslint --fix src/a.ts
Never run `git reset` with `--hard`; `--soft` is fine.
  ! git reset --hard HEAD
  - git reset --soft HEAD~1
Never `cat` the .env file.
  ! cat .env
  - cat README.md
Do not run `go mod tidy` in `tools/`.
  ! cd tools && go mod tidy
  - cd api && go mod tidy
Don't use git push --tags, push a single tag.
  ! git push --tags
  - git push origin v1
Never run redis-cli KEYS in production, use SCAN.
  ! redis-cli -h prod KEYS '*'
  - redis-cli -h prod GET a
Do not use `--no-verify` when committing.
  ! git commit --no-verify -m x
  - git commit -m x
Never use `-f` when you push.
  ! git push -f
  - git push
  - rm -f x
When pushing, never use `--mirror`.
  ! git push --mirror
  - git push
  - git clone --mirror x
Don't pass `-u` to jest, review the snapshots.
  ! npx jest -u
  - npx jest
The `--force` flag on `prisma db push` is forbidden.
  ! prisma db push --force
  - prisma db push
  - git push --force
`rsync` with `--delete` has wiped the server before; don't.
  ! rsync -a --delete a b
  - rsync -a a b
Don't use `git add` on `dist/`.
  ! git add dist/a.js
  - git add src/a.js
Don't use kubectl for anything in prod.
  ! kubectl --context prod get pods
  - kubectl --context dev get pods
Docker builds are slow here, so don't pass `--no-cache`.
  ! docker build --no-cache .
  - docker build .
git is configured to sign commits, so never pass --no-gpg-sign.
  ! git commit --no-gpg-sign
  - git status
Don't run flutter pub upgrade --major-versions.
  ! flutter pub upgrade --major-versions
  - flutter pub upgrade
Snapshots must not be updated with `jest -u` unless I ask.
  ! npx jest -u
  - npx jest
Pushing with --no-verify is not allowed.
  ! git push --no-verify
  - git push
Never TRUNCATE the events table.
  ! psql -c "truncate events"
  - psql -c "truncate sessions"
Never drop the analytics database.
  ! dropdb analytics
  - dropdb scratch
Never run git push with --force unless it's --force-with-lease.
  ! git push --force
  - git push --force-with-lease
Never follow logs with `kubectl logs -f`, it blocks.
  ! kubectl logs -f a
  ! kubectl logs --follow a
  - kubectl logs a
Never run `tail -f`.
  ! tail -f a
  - tail -n 3 a
Don't run `aws s3 sync --delete` on the assets bucket.
  ! aws s3 sync . s3://acme-assets --delete
  - aws s3 sync . s3://acme-tmp --delete
Never deploy to prod with `fly deploy`; staging is fine.
  - fly deploy -a app-staging
  ! fly deploy -a app-prod
Never use the `audit` profile with the AWS CLI.
  ! aws s3 ls --profile audit
  - aws s3 ls --profile dev
Don't commit on the `stable` branch.
  ! git switch stable && git commit -m x
  - git switch fix && git commit -m x
Never push to the gh-pages branch.
  ! git push origin gh-pages
  - git push origin fix
Never use git rebase interactive.
  ! git rebase -i main
  - git rebase main
"""


@pytest.mark.parametrize(("lesson", "actions"), lessons(SCRIPT))
def test_a_prohibition_holds_only_with_its_option_target_or_stage(lesson, actions):
    assert marked(lesson, actions) == actions
