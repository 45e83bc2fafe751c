"""The options of every command that runs a long job."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from exactgt.errors import InputError


@dataclass(frozen=True)
class JobOptions:
    heading = "Long jobs"

    checkpoint: Annotated[
        Path | None,
        Option(metavar="FILE", help="Keep finished work here, and resume from it.  [default: OUTPUT.resume]"),
    ] = None
    processes: Annotated[
        int | None, Option(min=1, metavar="N", help="Share the tasks among this many local processes.")
    ] = None
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run the tasks on this dask.distributed cluster.")
    ] = None

    @contextmanager
    def keywords(self, output: Path | None) -> Iterator[dict[str, Any]]:
        """Yield ``checkpoint`` and ``executor`` for the job's function. Write the output inside the block.

        Unless the user names a checkpoint, it stands beside the output until the block has run to its end.
        """
        from exactgt.jobs import local_processes

        if self.processes and self.scheduler:
            raise InputError("give --processes or --scheduler, not both")
        checkpoint = self.checkpoint or (output and _checkpoint_beside(output))
        try:
            with (
                local_processes(self.processes) if self.processes else nullcontext(self.scheduler) as workers
            ):
                yield {"checkpoint": checkpoint, "executor": workers}
        except KeyboardInterrupt as interrupt:  # typer ends the program on it without a word.
            for note in getattr(interrupt, "__notes__", ()):
                print(note, file=sys.stderr)
            raise
        if checkpoint and not self.checkpoint:
            checkpoint.unlink(missing_ok=True)


def _checkpoint_beside(output: Path) -> Path | None:
    """None beside a pipe or a device, or in a folder that takes no new file."""
    has_room = (output.is_file() or not output.exists()) and os.access(output.parent, os.W_OK)
    return output.with_name(f"{output.name}.resume") if has_room else None
