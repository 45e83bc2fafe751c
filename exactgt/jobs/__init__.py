"""Long jobs: independent tasks that show progress, run on any executor, and resume from a checkpoint."""

from exactgt.jobs.executors import Workers, local_processes
from exactgt.jobs.job import Job

__all__ = ["Job", "Workers", "local_processes"]
