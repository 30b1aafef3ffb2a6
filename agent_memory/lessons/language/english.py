"""The English around a lesson's commands and code, by the part that it plays."""

from agent_memory.text.words import wordlist

PROSE = wordlist(
    """a an the and or but nor not no in on at to of for from with without into onto by as is are was be been it its
    this that these those here there when whenever if unless before after until while because since so then first
    instead rather ever again directly manually locally yourself always never only also too will would can can't won't
    must should may needs need has have does doesn't do don't you we i they them our your any every each against via
    through anymore except over under inside outside please sure sense changes use uses takes fails hangs once what
    which how why where now just still even such like than all some both either one about
    dies crashes says complains reports throws breaks times"""
)
# Kinds of thing that have a name: "the `billing` namespace"
THINGS = (
    "namespace|bucket|context|release|cluster|database|db|volume|remote|service|deployment|workspace|stack|app|project"
    "|profile|account|table|container|queue|branch|image|package|crate|module|environment|env|site|index|topic|chart"
    "|instance|region|registry|schema|collection|pod|job|target|inventory|api|function|group|network|tag|channel|spec"
)
# These describe a thing without naming it, or are conditions that rules/conditions.py reads.
NO_NAMES = PROSE | wordlist(
    """prod production staging dev development live local main master develop trunk release shared wrong same whole
    entire full current real remote default other existing running new old right test root top-level host team base
    docker git npm python node"""
)
# Said after a command, and no part of it
ASIDES = wordlist(
    """twice alone today tonight anywhere everywhere elsewhere often early late soon later right now yet fine ok okay
    slow fast broken wrong unprompted overnight together either whatsoever period please ourselves myself up off out
    away back afterward beforehand everything anything something nothing code stuff one suite thing much
    last next week month year yesterday day time morning night
    interactive recursive global local system-wide repo-wide unattended headless verbose"""
)
TELLING_VERBS = wordlist(
    """is takes needs hangs makes wipes drops deletes removes restarts rewrites overwrites creates costs spends sends
    destroys kills resets breaks requires writes opens blocks triggers leaves pushes starts runs uses rebuilds
    burns hits uploads downloads ignores skips fails caches defaults expects reads prints"""
)
# After a tool's name, these speak of the tool as a whole.
TOOL_NOUNS = wordlist("binary cli command tool executable itself anymore please stuff")
# After "the" and a tool's name, these are things that belong to it, not calls of it.
BELONGINGS = wordlist(
    "config configs configuration logs cache daemon docs file files process service container version"
)
# Words of an error told in one's own words that the real message may well lack
SOFT_WORDS = wordlist(
    "already missing runs running out got something issue problem error could couldn't cannot find isn't"
)
