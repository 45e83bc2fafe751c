import pytest

from exactgt.jobs.checkpoint import Checkpoint


@pytest.fixture
def interrupted_keys(monkeypatch):
    """The keys of the tasks that finish. Ctrl-C comes just before the third is kept."""
    keys, keep = [], Checkpoint.keep

    def interrupt_the_third(checkpoint, key, result):
        keys.append(key)
        if len(keys) == 3:
            raise KeyboardInterrupt
        keep(checkpoint, key, result)

    monkeypatch.setattr(Checkpoint, "keep", interrupt_the_third)
    return keys
