"""The checkpoint file: a line of JSON that names the job, then one line for each finished task.

Every later release must resume a file of version 1, so a job's settings and task keys keep their meaning.
"""

import json
from pathlib import Path
from typing import Any

from exactgt.errors import InputError
from exactgt.runtime.files import written_whole

FORMAT, VERSION = "exactgt-checkpoint", 1
_WAY_OUT = "Delete it to start afresh, or name another file with --checkpoint"


class Checkpoint:
    """The results kept so far. The file is made when the first one arrives, and only ever grows."""

    def __init__(
        self, path: str | Path, job: dict[str, Any], seed: int, plan: Any, *, adopt_seed: bool
    ) -> None:
        self.path, self.seed, self.plan = Path(path), seed, plan
        self.results: dict[str, Any] = {}
        self._job = json.loads(json.dumps(job))
        self._is_started = self.path.exists() and self.path.stat().st_size > 0
        if self._is_started:
            self._load(adopt_seed)
        elif not self.path.resolve().parent.is_dir():
            raise InputError(f"{self.path}: cannot write here; name a file in a folder that exists")

    @property
    def way_to_resume(self) -> str:
        if not self._is_started:
            return f"No task had finished, so the checkpoint {self.path} holds nothing yet."
        return f"Finished work is in {self.path}; the same command resumes it."

    def keep(self, key: str, result: Any) -> None:
        header = {
            "format": FORMAT,
            "version": VERSION,
            "seed": self.seed,
            "job": self._job,
            "plan": self.plan,
        }
        lines = [[key, result]] if self._is_started else [header, [key, result]]
        try:
            with (
                self.path.open("a", encoding="utf-8")
                if self._is_started
                else written_whole(self.path) as file
            ):
                # A record starts its own line, whatever a killed process left of the one before.
                file.write("\n" * self._is_started + "\n".join(map(json.dumps, lines)))
        except OSError as error:
            error.filename = str(self.path)
            raise
        self._is_started = True

    def _load(self, adopt_seed: bool) -> None:
        with self.path.open("rb") as file:
            self._check(_parsed(file.readline()), adopt_seed)
            records = (_parsed(line) for line in file)
            self.results = dict(record for record in records if isinstance(record, list) and len(record) == 2)

    def _check(self, header: Any, adopt_seed: bool) -> None:
        if not isinstance(header, dict) or header.get("format") != FORMAT:
            raise InputError(f"{self.path}: this is not a checkpoint; name another file with --checkpoint")
        theirs, seed = header.get("job"), header.get("seed")
        if header.get("version") != VERSION or not isinstance(theirs, dict) or not isinstance(seed, int):
            raise InputError(f"{self.path}: this checkpoint is not in format version {VERSION}. {_WAY_OUT}")
        differing = [name for name in theirs | self._job if theirs.get(name) != self._job.get(name)]
        differing += ["seed"] * (seed != self.seed and not adopt_seed)
        if differing:
            cause = "kind" if "kind" in differing else ", ".join(differing)
            if cause == "data":
                cause += " (if version 0.1.0 made it from this alignment, add --no-parsimony)"
            raise InputError(
                f"{self.path}: cannot resume from another job's checkpoint; it differs in {cause}. {_WAY_OUT}"
            )
        self.seed, self.plan = seed, header.get("plan")


def _parsed(line: bytes) -> Any:
    """None for a line that was cut short; its task runs again."""
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None
