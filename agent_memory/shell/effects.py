"""What a call evidently does: which files it writes, or that it only looks."""

import re

from agent_memory.shell import Call, operands
from agent_memory.text.patterns import regex
from agent_memory.text.words import wordlist

_LOOKS = regex(
    r"(?:ls|ll|cat|bat|head|tail|less|more|[ef]?grep|rg|ag|fd|tree|pwd|cd|pushd|popd|echo|printf|wc|which|whereis|type"
    r"|file|stat|du|df|ps|pgrep|lsof|ss|netstat|printenv|env|whoami|id|uname|date|hostname|diff|cmp|sort|uniq|cut|tr"
    r"|jq|yq|nl|sed|awk|find|true|test|\[\[?|sleep|man|realpath|readlink|basename|dirname|column|xxd|journalctl|free"
    r"|command|git (?:status|log|diff|show|blame|grep|ls-\S+|rev-\S+|describe|shortlog|reflog|stash (?:list|show))"
    r"|(?:docker|podman)(?: compose)? (?:ps|logs|images|inspect|info|version)|kubectl (?:get|describe|logs|top)"
    r"|(?:npm|pnpm|yarn|pip|uv pip|gem|bundle|brew|poetry|cargo) (?:ls|list|show|view|info|why|freeze|outdated|tree)"
    r"|gh \S+ (?:view|list|status|diff|checks)|systemctl status|go (?:version|list|doc))(?: |$)"
)
_GIT_LISTINGS = wordlist("branch remote tag config")
_WRITING_OPTIONS = {"find": "-delete", "sort": "-o"}


def written(call: Call) -> list[str]:
    """The files that a call evidently changes or removes, from where the command line started."""
    paths = list(call.redirects)
    if call.program in ("tee", "rm", "truncate", "mv", "vim", "vi", "nano", "unlink"):
        paths += operands(call)
    elif call.program == "cp":
        paths += operands(call)[-1:]
    elif call.program == "git" and call.args[:1] in (("rm",), ("mv",)) and "--cached" not in call.args:
        paths += operands(call)[1:]
    elif call.program in ("sed", "perl", "yq") and any(re.match(r"-[a-zA-Z]{0,3}i|--in-?place", a) for a in call.args):
        paths += [word for word in operands(call) if word][1:]
    return [
        f"{call.folder}/{path.removeprefix('./')}" if call.folder and path[0] not in "/~" else path.removeprefix("./")
        for path in paths[:64]
        if path and not path.startswith("/dev/")
    ]


def looks(call: Call) -> bool:
    if written(call) or _WRITING_OPTIONS.get(call.program) in call.args:
        return False
    if call.wraps or call.args in (("--version",), ("-version",), ("-V",)) or "--help" in call.args:
        return True
    words = operands(call)
    if call.program == "git" and words and words[0] in _GIT_LISTINGS:
        return len(words) == 1 or bool({"--get", "--list"} & set(call.args))
    return bool(_LOOKS.match(" ".join([call.program, *words[:3]])))
