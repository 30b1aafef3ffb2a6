"""A team on a real Postgres, whose members are real services with a HOME, a clone and a clock of their own."""

import os
from concurrent.futures import ThreadPoolExecutor

from agent_memory import config
from agent_memory.coordination.claims.claims import Claims
from agent_memory.team import credentials
from tests.support.postgres import sql
from tests.support.repos import Repo
from tests.support.service import Service, eventually

ORIGIN = "https://git.example.invalid/acme/{}.git"


class Machine:
    """`api` is the agent `<name>-agent` in `repo`, its clone of `app`. `environ` points a command at it."""

    def __init__(self, name, home, **variables):
        self.name, self.home = name, home
        home.mkdir()
        given = {"HOME": home, "AGENT_SOCKET_DIR": home / "run", **variables}
        self.environ = {**os.environ, **{variable: str(value) for variable, value in given.items()}}
        self.settings = config.load(self.environ)
        self.service = Service(self.settings).start()
        self.repo = self.clone("app")
        self.api = self.agent(f"{name}-agent")

    def clone(self, project):
        repo = Repo(self.home / project)
        repo.git("remote", "add", "origin", ORIGIN.format(project))
        return repo

    def agent(self, name, repo=None):
        return self.service.api(name, (repo or self.repo).path)

    @property
    def hub(self):
        return self.service.orchestrator.hub

    @property
    def team(self):
        return self.service.orchestrator.team

    @property
    def dsn(self):
        """What this member would give to psql."""
        return credentials.load(self.settings, self.team.membership.role).login.url

    def sql(self, query, *values):
        return sql(self.dsn, query, *values)

    def team_id(self, project="app"):
        return next(share.id for share in self.team.membership.shares if share.name == project)

    def known_claims(self):
        """Each resource's holder, by this machine's copy: the server is not asked."""
        return {claim.resource: claim.address for claim in self.service.run(self.hub.get(Claims).held_in(None))}

    def until_online(self, online=True):
        eventually(lambda: self.team.online == online)


class Team:
    """`dsn` is its founder's, and `sql` runs as the superuser. Nothing is in the database until `found`."""

    def __init__(self, postgres, folder):
        self.postgres = postgres
        self.database, self.dsn = postgres.new_database()
        self.machines = []
        self.founder = None
        self._folder = folder

    def machine(self, name, **variables):
        """One that is in no team yet. Keywords are settings."""
        self.machines.append(Machine(name, self._folder / f"m{len(self.machines)}", **variables))
        return self.machines[-1]

    def found(self, founder="ana", *, share=True):
        """`founder` is a name or a machine."""
        self.founder = self.machine(founder) if isinstance(founder, str) else founder
        self.founder.api.team_init(self.dsn, name=self.founder.name)
        if share:
            self.founder.api.team_share()
        return self.founder

    def join(self, member, *projects, **options):
        """`member` is a name or a machine; the rest is for `team_invite`."""
        machine = self.machine(member) if isinstance(member, str) else member
        machine.api.team_join(self.founder.api.team_invite(machine.name, projects, **options)["token"])
        return machine

    def sql(self, query, *values):
        return sql(self.postgres.dsn_for(self.database), query, *values)

    def close(self):
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda machine: machine.service.stop(), self.machines))
        if not self.postgres.running:
            self.postgres.start()
        sql(self.postgres.dsn, f"DROP DATABASE {self.database} WITH (FORCE)")
