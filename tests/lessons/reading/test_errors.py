import pytest

from tests.support.lessons import lessons, marked

SCRIPT = """
If you see EADDRINUSE, kill the old dev server.
  + ?Error: listen EADDRINUSE :::3000
  - ?Error: ECONNREFUSED
When `npm install` fails with ERESOLVE, add --legacy-peer-deps.
  + ?npm ERR! code ERESOLVE
  - npm test
`ModuleNotFoundError: No module named 'app'` means PYTHONPATH is not set.
  + ?E   ModuleNotFoundError: No module named 'app'
  - ?ModuleNotFoundError: No module named 'yaml'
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
When `npm run build` runs out of memory, set NODE_OPTIONS=--max-old-space-size=4096.
  + ?FATAL ERROR: JavaScript heap out of memory
  - ?Type error: x
If docker says it can't connect to the daemon, start colima.
  + ?Cannot connect to the Docker daemon at unix:///var/run/docker.sock
  - docker ps
If git complains that index.lock exists, delete it.
  + ?fatal: Unable to create '/a/.git/index.lock': File exists.
  - git status
A 429 from the GitHub API means wait a minute.
  + ?HTTP 429 Too Many Requests
  - ?HTTP 404
Port 5432 already in use? Stop the local postgres.
  + ?Bind for 0.0.0.0:5432 failed: address already in use
  - ?relation users does not exist
If the build fails with a peer dependency conflict, use --legacy-peer-deps.
  + ?npm ERR! Conflicting peer dependency: react@18
  - ?npm ERR! 404 not found
When Playwright can't find the browser executable, run npx playwright install.
  + ?browserType.launch: Executable doesn't exist at /root
  - ?Timeout 3000ms exceeded
If terraform reports a state lock, don't force-unlock; ask me.
  + ?Error acquiring the state lock
  - terraform plan
If pip times out, use the internal mirror.
  + ?ReadTimeoutError: Read timed out.
  - pip list
Certificate errors from curl mean the VPN is off.
  + ?curl: (60) SSL certificate problem
  - curl https://a.b
Exit code 137 means the container ran out of memory.
  + ?exited with code 137
  - ?exited with code 1
`ECONNREFUSED 127.0.0.1:6379` means Redis is down.
  + ?Error: connect ECONNREFUSED 127.0.0.1:6379
  - ?Error: connect ECONNREFUSED 127.0.0.1:5432
ECONNREFUSED on port 6379 means Redis is down.
  + ?Error: connect ECONNREFUSED 127.0.0.1:6379
  - ?Error: connect ECONNREFUSED 127.0.0.1:5432
A ModuleNotFoundError for `acme` means you forgot `pip install -e .`.
  + ?ModuleNotFoundError: No module named 'acme'
  - ?ModuleNotFoundError: No module named 'numpy'
  - pip install -e .
"Too many connections" from MySQL means a leaked pool.
  + ?ERROR 1040: Too many connections
  - mysql -e x
When you get a 403 from the registry, run `npm login`.
  + ?npm ERR! 403 Forbidden
  - ?npm ERR! 404
If you see a checksum mismatch from Flyway, run flyway repair.
  + ?Migration checksum mismatch for version 3
  - flyway migrate
If cargo blocks waiting for a file lock, kill rust-analyzer.
  + ?Blocking waiting for file lock on build directory
  - cargo build
When gradle dies with a Metaspace error, stop the daemon.
  + ?java.lang.OutOfMemoryError: Metaspace
  - gradle build
If a push is rejected as non-fast-forward, rebase.
  + ?! [rejected] main -> main (non-fast-forward)
  - git push
DEADLINE_EXCEEDED means the emulator is down.
  + ?rpc error: DEADLINE_EXCEEDED
A "Text file busy" failure is just the old binary.
  + ?cp: Text file busy
"""


@pytest.mark.parametrize(("lesson", "actions"), lessons(SCRIPT))
def test_a_lesson_about_an_error_is_heard_when_it_comes(lesson, actions):
    assert marked(lesson, actions) == actions
