"""Commands that force, skip a check or destroy: a choice for one occasion, never advice for others."""

import re

from agent_memory.shell import calls, operands
from agent_memory.shell.effects import looks
from agent_memory.text.patterns import regex

LONGEST_JUDGED = 600

_RECKLESS_WORD = regex(
    r"--(?:force(?!-color)|no-verify|no-gpg-sign|skip|insecure|no-check|ignore-(?:scripts|engines|platform|errors)"
    r"|break-system|trusted-host|allow-unauth|accept-data-loss|unsafe|update-?snapshot|snapshot-update|no-strict|nogpg)"
    r"|-D(?:skip|[\w.]+\.skip)|(?:\w+_)?SKIP\w*=|HUSKY=0|LEFTHOOK=0|NODE_TLS_REJECT_UNAUTHORIZED=0|GIT_SSL_NO_VERIFY="
    r"|(?:http\.sslVerify|strict-ssl|core\.hooksPath)\b|StrictHostKeyChecking=no",
    re.IGNORECASE,
)
_RECKLESS_CALL = regex(
    r"git\b.* (?:push\b.* (?:-[a-z]{0,4}[fd][a-z]{0,4}|[+:]\S+|--delete|--mirror)|commit\b.* -[a-z]{0,3}n[a-z]{0,3}"
    r"|reset\b.* --hard|clean|restore|(?:checkout|switch)\b.* (?:--|\.|-f|--discard-changes)|stash (?:drop|clear)"
    r"|branch\b.* -[DfM]|(?:add|tag|rm)\b.* -r?f)(?: |$)"
    r"|(?:docker|podman)\b.* (?:prune|rm|down\b.* (?:-v|--volumes))(?: |$)"
    r"|(?:kubectl|helm|terraform|aws|gcloud)\b.* (?:delete|destroy|uninstall|rm)\b|curl\b.* -[a-zA-Z]{0,4}k"
    r"|(?:npm|pnpm|yarn) (?:install|i|add)\b.* -f(?: |$)|(?:jest|vitest|(?:npm|pnpm|yarn) test)\b.* -u(?: |$)"
    r"|chmod\b.*777|(?:dropdb|shred|truncate|mkfs|dd|pkill|killall|kill)\b|find\b.* -delete"
    r"|.*\b(?:db:(?:drop|reset)|migrate[: ](?:reset|fresh)|(?i:drop (?:table|database|schema)|truncate table"
    r"|delete from|flushall|flushdb))\b"
)
# Removing what a build makes anew loses nothing.
_REGENERATED = regex(
    r"(?:\w[\w.-]*/|\./)*(?:node_modules|__pycache__|dist|build|target|\.next|\.venv|\.\w*_?cache)(?:/\.\w+)?/?"
)


def is_reckless(command: str) -> bool:
    for call in calls(command):
        if any(map(_RECKLESS_WORD.match, (*call.env, *call.args))):
            return True
        if call.program == "rm":
            if not operands(call) or not all(map(_REGENERATED.fullmatch, operands(call))):
                return True
        elif not looks(call) and _RECKLESS_CALL.match(" ".join([call.program, *call.args])[:LONGEST_JUDGED]):
            return True
    return False
