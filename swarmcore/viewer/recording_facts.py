"""What the panel beside a replay says: which run it is, how that ended, and what is missing."""

import json
import time
from pathlib import Path
from typing import Any

import numpy as np

from swarmcore.render.replay import Replay
from swarmcore.storage.recording import ending

LONGEST_VALUE = 20_000
ENDINGS = {
    ending.ENDED: "The run ended.",
    ending.STOPPED: "Cut short: the run was stopped, as by Ctrl-C.",
    ending.FAILED: "Cut short: the run failed.",
    ending.KILLED: "Cut short: the run was killed.",
    ending.WRITING: "Still being written. New frames appear here.",
}


def facts_of(replay: Replay, folder: Path, change: str | None) -> dict[str, Any]:
    manifest, missing, said = replay.manifest, list(replay.unrecorded), ENDINGS[replay.ending]
    if "picture" not in manifest:
        missing.append("announcements and the world's own attributes, which its version left out")
        if replay.ending == ending.ENDED:
            said = "The run ended, or was stopped cleanly."
    facts = {"seed": replay.seed, "frames": len(replay.times)}
    facts["time"] = f"{replay.times[0]:g} to {replay.times[-1]:g}"
    if manifest.get("cast"):
        facts |= {f"agents: {name}": count for name, count in manifest.get("agents", {}).items()}
    return {
        "change": change,
        "folder": str(folder),
        "ending": said,
        "whole": replay.ending == ending.ENDED,
        "facts": _as_texts(facts),
        "missing": missing,
        "params": _as_texts(manifest.get("params")),
    }


def change_between(old: Replay, new: Replay) -> tuple[str | None, bool]:
    """What to tell the user of a folder that was opened again, and whether its frames remain."""
    before, now = len(old.times), len(new.times)
    is_same_run = old.manifest["id"] == new.manifest["id"]
    is_continued = is_same_run and np.array_equal(new.times[:before], old.times)
    if not is_same_run:
        what = "another run has replaced the recording"
    elif not is_continued:
        what = f"a resume has cut the recording, which has {now:,} frames now and had {before:,}"
    elif old.ending != ending.WRITING and (now > before or new.ending == ending.WRITING):
        what = "a resume has continued the recording"
    else:
        return None, True
    return f"Reloaded at {time.strftime('%H:%M:%S')}: {what}.", is_continued


def _as_texts(values: object) -> list[tuple[str, str]]:
    """Texts, since a page's numbers cannot hold every seed."""
    pairs = values.items() if isinstance(values, dict) else ()
    texts = {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in pairs
    }
    return [
        (k, text[:LONGEST_VALUE] + "…" * (len(text) > LONGEST_VALUE)) for k, text in texts.items()
    ]
