import subprocess


class Repo:
    def __init__(self, path, *, init=True):
        self.path = path
        if init:
            path.mkdir(parents=True, exist_ok=True)
            self.git("init", "-b", "main")

    def git(self, *arguments, input=None):
        identity = ["-c", "user.name=Dana Dev", "-c", "user.email=dana@example.invalid"]
        command = ["git", *identity, *map(str, arguments)]
        return subprocess.run(
            command, cwd=self.path, input=input, check=True, capture_output=True, text=True, errors="surrogateescape"
        ).stdout.strip()

    def write(self, name, text=""):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text)
        return self.path / name

    def commit(self, message, *files):
        for name in files:
            self.write(name, message)
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "--allow-empty-message", "-F", "-", input=message)
        return self.git("rev-parse", "HEAD")

    def history(self, count):
        """`change 0` to `change N`, oldest first."""
        commits = (
            f"commit refs/heads/main\ncommitter Dana <d@example.invalid> {1_600_000_000 + n} +0000\n"
            f"data <<E\nchange {n}\nE\n"
            for n in range(count)
        )
        self.git("fast-import", "--quiet", input="".join(commits))

    def clone(self, path, *options):
        self.git("clone", *options, f"file://{self.path}", path)
        return Repo(path, init=False)

    def worktree(self, path):
        self.git("worktree", "add", path)
        return Repo(path, init=False)
