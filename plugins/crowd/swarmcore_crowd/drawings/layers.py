"""Decide which layers hold what: by JuPedSim's names, or by the user's patterns."""

import fnmatch
import re
import shlex
from collections.abc import Mapping, Sequence

import swarmcore as sc
from swarmcore_crowd.drawings.document import Document
from swarmcore_crowd.drawings.text import MAX_NAME, plain, quoted

MAX_LISTED = 60
JUPEDSIM = {
    "walkable": "walkablearea",
    "obstacles": "obstacles",
    "exits": "exits",
    "distributions": "distributions",
    "waypoints": "waypoints",
    "journeys": "journeys",
}
WALL_WORDS = re.compile(r"wall|wand|wände|waende|mauer|\bmurs?\b|muro|pared", re.IGNORECASE)
DOOR_WORDS = re.compile(r"(?<!in)(?<!out)door|t(ü|ue)r|\bporte|puerta|deur", re.IGNORECASE)
WINDOW_WORDS = re.compile(r"window|glaz|fenster|fen[eê]tre|ventana", re.IGNORECASE)
OPENING_WORDS = re.compile(r"opening|(ö|oe)ffnung", re.IGNORECASE)

Roles = dict[str, set[str]]  # the layers for "walls", "exits" and so on


def choose_layers(document: Document, patterns: Mapping[str, Sequence[str]], file: str) -> Roles:
    """`patterns` has the options by role. `file` is for the command that an error suggests."""
    roles: Roles = {role: set() for role in ("walls", "doors", "windows", "stairs", *JUPEDSIM)}
    for role, word in JUPEDSIM.items():
        visible = set(document.layers) - document.hidden
        roles[role] = {layer for layer in visible if word in without_prefix(layer)}
    for role, given in patterns.items():
        for pattern in given:
            if not (found := _matching(document, pattern)):
                raise sc.InputError(
                    f"no visible layer matches --{role} {quoted(pattern)}. {_table(document)}"
                )
            roles[role] |= found
    if roles["walls"]:
        roles["walls"] -= roles["doors"] | roles["windows"]
        if not roles["walls"]:
            raise sc.InputError(
                "every layer of --walls is also given as doors or windows; give those layers of "
                "their own, or give only --walls"
            )
        return roles | {role: set() for role in ("walkable", "distributions", "journeys")}
    if roles["doors"] or roles["windows"]:
        raise sc.InputError(f"--doors and --windows need --walls. {_advice(document, file)}")
    if not document.layers:
        raise sc.InputError("its model space is empty; export the plan itself, not a layout")
    if not roles["walkable"]:
        raise sc.InputError(
            "it has no visible layer named as JuPedSim's 'walkablearea', so say which layers are "
            f"walls, doors and windows. {_advice(document, file)}"
        )
    return roles


def without_prefix(name: str) -> str:
    """The name of a layer or block of an xref is "file|name", or "file$0$name" once bound."""
    return re.split(r"\$\d+\$|\|", name)[-1]


def _matching(document: Document, pattern: str) -> set[str]:
    """A hidden layer is read only if it is named in full, and no visible one has that name."""
    wanted = pattern.strip().lower()
    if exact := {each for each in document.layers if wanted in (each, without_prefix(each))}:
        return exact - document.hidden or exact
    if "," in wanted:  # which no layer's name may have
        parts = [_matching(document, part) for part in wanted.split(",")]
        return set().union(*parts) if all(parts) else set()
    return {
        layer
        for layer in set(document.layers) - document.hidden
        if any(fnmatch.fnmatchcase(name, wanted) for name in (layer, without_prefix(layer)))
    }


def _table(document: Document) -> str:
    largest = sorted(document.layers.most_common(MAX_LISTED))
    rows = [
        f"{count:>9,}  {plain(document.names[layer][:MAX_NAME])}"
        + " (hidden)" * (layer in document.hidden)
        for layer, count in largest
    ]
    if more := len(document.layers) - len(rows):
        rows.append(f"and {more:,} smaller ones")
    return "\n".join(["Its layers, with their numbers of entities:", *rows])


def _advice(document: Document, file: str) -> str:
    def likeliest(*kinds: re.Pattern[str]) -> str | None:
        for layer, _ in document.layers.most_common():
            name = without_prefix(document.names[layer])
            if layer not in document.hidden and any(words.search(name) for words in kinds):
                return shlex.quote(plain(name[:MAX_NAME]))
        return None

    command = (
        f"swarmcore crowd import {shlex.quote(plain(file))} --out scenario.toml "
        f"--walls {likeliest(WALL_WORDS) or 'LAYER'} "
        f"--doors {likeliest(DOOR_WORDS, OPENING_WORDS) or 'LAYER'}"
    )
    if windows := likeliest(WINDOW_WORDS, OPENING_WORDS):
        command += f" --windows {windows}"
    return f"{_table(document)}\nTry: {command}"
