import pytest

from tests.support.lessons import lessons, marked

SCRIPT = """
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
In services/billing, don't use floats for money.
  - @services/auth/a.py x = 1
Never leave `it.only` or `describe.only` in test files.
  ! @src/a.test.ts it.only('x', f)
  - @src/a.test.ts it('x', f)
Don't use datetime.now(), use timezone.now().
  ! @a.py x = datetime.now()
  - @a.py x = timezone.now()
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
Never use the `latest` tag in Dockerfiles.
  ! @Dockerfile FROM node:latest
  - @Dockerfile FROM node:20
No `console.log` in React components.
  ! @src/App.tsx console.log(1)
  - @scripts/build.py console.log(1)
Don't use `unwrap()` in library code; tests are fine.
  ! @src/lib.rs a.unwrap()
  - @tests/a.rs a.unwrap()
Avoid `time.Sleep` in Go tests.
  + @a_test.go time.Sleep(1)
  - @main.go time.Sleep(1)
Never use `System.out.println` in the service layer.
  ! @src/service/A.java System.out.println(1)
  - @src/cli/Main.java System.out.println(1)
Don't call `fetch(` in components, use the api client.
  ! @src/components/A.tsx fetch(url)
  - @src/api/client.ts fetch(url)
Don't hardcode localhost:8080 in the frontend.
  ! @frontend/a.ts const u = "http://localhost:8080"
  - @frontend/a.ts const u = env.URL
Don't use `latest` tags in Kubernetes manifests.
  ! @k8s/a.yaml image: a:latest
  - @src/a.py latest = 1
Don't use innerHTML, use textContent.
  ! @a.js el.innerHTML = x
  - @a.js el.textContent = x
Never use pickle.loads on anything.
  ! @a.py pickle.loads(x)
  - @a.py pickle.dumps(x)
Use logger.info rather than print in the worker code.
  ! @worker/a.py print(x)
  - @worker/a.py logger.info(x)
Never use `!important` in CSS.
  ! @a.css a{color:red !important}
  - @a.js if (!important) x()
Don't put console.log in src/, except in src/cli/.
  ! @src/a.ts console.log(1)
  - @src/cli/a.ts console.log(1)
Never set `DEBUG = True` in `settings/prod.py`.
  ! @settings/prod.py DEBUG = True
  - @settings/dev.py DEBUG = True
  - @settings/prod.py DEBUG = False
Never set verify=False in requests calls.
  ! @a.py requests.get(u, verify=False)
  - @a.py requests.get(u)
Don't add privileged: true to any pod spec.
  ! @a.yaml privileged: true
  - @a.yaml privileged: false
Don't bump the `version` field in `pyproject.toml`, the release bot does.
  ! @pyproject.toml version = "2"
  - @pyproject.toml line-length = 100
Never use `as any` or `@ts-ignore` outside test files.
  ! @src/a.ts x as any
  - @src/a.test.ts x as any
Use `pathlib` instead of `os.path`.
  ! @a.py os.path.join(a)
  - @a.py from pathlib import Path
Never use `fmt.Println` outside `cmd/`.
  ! @internal/a.go fmt.Println(1)
  - @cmd/a/main.go fmt.Println(1)
Don't use os.system, use subprocess.run.
  ! @a.py os.system("x")
  - @a.py subprocess.run(x)
No `Thread.sleep` in tests, use Awaitility.
  ! @src/test/java/AT.java Thread.sleep(1)
  - @src/main/java/A.java Thread.sleep(1)
In migrations, never use `remove_column`.
  ! @db/migrate/1.rb remove_column :a, :b
  - @db/migrate/1.rb add_column :a, :b
Never use `ADD` in a Dockerfile, use `COPY`.
  ! @Dockerfile ADD . /app
  - @Dockerfile COPY . /app
Don't use `sudo` in Dockerfiles.
  ! @Dockerfile RUN sudo apt install x
  - sudo ls
Never put `npm install` in the Dockerfile, use `npm ci`.
  ! @Dockerfile RUN npm install
  - npm install
  - @Dockerfile RUN npm ci
Never use `eval` or `exec` in Python.
  ! @a.py eval(x)
  - @a.py ast.literal_eval(x)
  - @a.py model.eval()
Don't use `assert` in production code.
  ! @src/a.py assert x
  - @tests/test_a.py assert x
No print() calls in app/.
  - @app/a.py printer.print(x)
  - @app/a.py pprint(x)
Never use `DROP TABLE` in migrations.
  ! @migrations/1.sql drop table a;
  - psql -c "drop table tmp"
please no more `any` in the TypeScript code
  ! @a.ts let a: any
  - @a.ts const many = 1
Never log `req.body`.
  ! @a.js console.log(req.body)
  - @a.js const a = req.body.name
Never pass `shell=True` to subprocess.
  ! @a.py subprocess.run(x, shell=True)
  - @a.py subprocess.run(x)
Don't leave binding.pry or byebug in the code.
  ! @a.rb binding.pry
  ! @a.rb byebug
Don't use var_dump or dd() in PHP.
  ! @a.php var_dump($a);
  ! @a.php dd($a);
  - dd if=a of=b
Never edit the [tool.ruff] section of pyproject.toml.
  ! @pyproject.toml [tool.ruff]
  - @pyproject.toml [project]
Versions live in versions.toml. Whenever you change that file, run `make lock`.
  + @versions.toml a = 1
In Dockerfiles use ENTRYPOINT, never CMD.
  ! @Dockerfile CMD a
  - @Dockerfile ENTRYPOINT a
Don't write static mut globals.
  ! @a.rs static mut A: u8 = 0;
`optparse` is deprecated. Don't use it in Python code.
  ! @a.py import optparse
  - @a.py import argparse
Use httpx, not urllib3, in Python code under api/.
  ! @api/a.py import urllib3
  - @api/a.py import httpx
  - @tools/a.py import urllib3
Never use float in billing/.
  ! @billing/a.py total = float(x)
  - @billing/a.py total = Decimal(x)
  - @stats/a.py total = float(x)
Don't use lodash in src/core/.
  ! @src/core/a.ts import _ from "lodash"
  - @src/ui/a.ts import _ from "lodash"
Never assume it fails with this one.
  - @a.py x = 1
"""


@pytest.mark.parametrize(("lesson", "actions"), lessons(SCRIPT))
def test_a_lesson_about_code_applies_where_it_is_written(lesson, actions):
    assert marked(lesson, actions) == actions
