"""What a lesson and a scene have in common, as the numbers that the evidence is weighed from."""

import math
import re
from itertools import pairwise

from agent_memory.lessons.evidence.scenes import Scene
from agent_memory.lessons.gist import Gist, Term
from agent_memory.lessons.gist.clauses import TRIGGERS, Stance
from agent_memory.lessons.language.tools import PROGRAMS
from agent_memory.lessons.language.words import phrase, pieces, rarity
from agent_memory.lessons.shell.usage import Usage

Clues = dict[str, float]


def clues_of(gist: Gist, scene: Scene) -> Clues:
    shown = {term.text: term.weight * _strength(term, scene) for term in gist.terms}
    met = [term for term in gist.terms if term.stance in TRIGGERS and shown[term.text]]
    if not met or (scene.call and not _is_grounded(gist, met, scene.call)):
        return {}
    found = _of_words(gist, met, shown, scene) | {
        "base": 1,
        "tells of trouble": gist.tells_of_trouble,
        "technical": gist.is_technical,
        "length": math.log(scene.crowd),
    }
    if scene.call:
        found |= _of_call(gist, met, scene, scene.call)
    elif scene.medium == "edit":
        found |= _of_edit(gist, met, scene)
    return found


def _strength(term: Term, scene: Scene) -> float:
    """1 where the scene shows the very word, and less where it shows part of a name or a word of the same meaning."""
    if scene.call and scene.call.program in term.programs:
        return 1.0
    if term.is_flag and scene.call:
        return float(term.text.partition("=")[0] in scene.call.flags or term.text in scene.call.call.args)
    if term.is_flag and len(term.text) < 4:
        return 0.0
    if term.has_signs:
        return float(term.text.removesuffix(")").lstrip("*") in f"{scene.text} {scene.place}")
    if term.shaped and not term.is_flag and term.text.isidentifier() and scene.medium == "edit":
        is_part = not re.search(rf"\b{term.text}\b", scene.text, re.IGNORECASE)
        return (0.4 if is_part else 1.0) * (term.phrase in scene.said or term.phrase in scene.placed)
    if term.phrase in scene.said:
        return 1.0 if term.pieces in scene.names or len(term.pieces) > 1 else 0.7
    if term.phrase in scene.placed:
        return 0.8 if term.pieces in scene.names or len(term.pieces) > 1 else 0.5
    return 0.6 if any(other in scene.said or other in scene.placed for other in term.kin) else 0.0


def _is_grounded(gist: Gist, met: list[Term], used: Usage) -> bool:
    """One everyday word among a stranger's arguments is chance."""
    if any(used.program in term.programs for term in gist.terms):
        return True
    if used.program in PROGRAMS and any(term.text in PROGRAMS for term in gist.terms):  # it is about another tool
        return sum(term.weight for term in met) > 1.6
    if len({term.phrase for term in met}) > 1:
        return True
    return sum(map(rarity, met[0].pieces)) >= 1 or not met[0].text.isalpha()


def _adjoin(one: Term, other: Term, scene: Scene) -> bool:
    return one.phrase + other.phrase[1:] in scene.said or other.phrase + one.phrase[1:] in scene.said


def _of_words(gist: Gist, met: list[Term], shown: dict[str, float], scene: Scene) -> Clues:
    by_word = {term.phrase: shown[term.text] for term in met}
    first, second, third, *_ = [*sorted(by_word.values(), reverse=True), 0.0, 0.0]
    rest = [term for term in gist.terms if term.stance not in TRIGGERS and term.phrase not in by_word]
    clause = max(
        ([term for term in gist.terms if term.clause == number] for number in sorted({term.clause for term in met})),
        key=lambda terms: sum(shown[term.text] for term in terms),
    )
    leading = [term for term in gist.terms if term.leads and term.stance is Stance.FORBIDDEN and term.weight > 0.5]
    return {
        "best word": first,
        "second word": second,
        "third word": third,
        "share of clause": sum(term.weight for term in clause if shown[term.text]) / sum(t.weight for t in clause),
        "whole clause": len(clause) > 1 and all(shown[term.text] for term in clause),
        "words in a row": min(2, sum(_adjoin(one, other, scene) for one, other in pairwise(met))),
        "code shown": any(term.shaped and shown[term.text] >= 0.8 for term in met),
        "remedy shown": max((shown[term.text] for term in rest if term.stance is Stance.REMEDY), default=0),
        "reason shown": max((shown[term.text] for term in rest if term.stance is Stance.REASON), default=0),
        "code not shown": any(term.shaped and not shown[term.text] for term in clause),
        "forbidding clause not shown": gist.forbids and not any(term.stance is Stance.FORBIDDEN for term in met),
        "forbidden thing not shown": bool(leading) and not any(shown[term.text] for term in leading),
        "only the limit": all(term.limits for term in met),
    }


def _of_call(gist: Gist, met: list[Term], scene: Scene, used: Usage) -> Clues:
    name = pieces(used.program.partition(".")[0])
    named = any(used.program in term.programs or term.pieces == name for term in gist.terms)
    verbs = [phrase(pieces(verb)) for verb in used.operands[:3] if verb.replace(":", "").isalpha()]
    is_verb_met = any(term.phrase in verb or verb in term.kin for term in met for verb in verbs)
    advised = [term for term in gist.terms if term.is_flag and term.stance is Stance.REMEDY]
    return {
        "other program named": not named and any(term.names_tool for term in gist.terms),
        "program is an everyday word": named and used.program not in PROGRAMS and sum(map(rarity, name[:1])) < 1,
        "only the program": all(used.program in term.programs for term in met),
        "other subcommand": bool(verbs) and not is_verb_met,
        "advised option lacking": named and not all(_strength(term, scene) for term in advised),
    }


def _of_edit(gist: Gist, met: list[Term], scene: Scene) -> Clues:
    segments = set(map(pieces, scene.place.split("/")))
    places = [term for term in gist.terms if term.stance in TRIGGERS and "/" in term.text]
    return {
        "file to edit": gist.tells_of_editing * max((t.weight for t in met if t.pieces in segments), default=0),
        "language fits": scene.place.rpartition(".")[2] in gist.extensions,
        "other place": not all(_strength(term, scene) for term in places),
    }
