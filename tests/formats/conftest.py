import pytest

import exactgt as gt


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes under a name that gives no hint of the format."""

    def save(content, name="sample"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def locus(saved):
    """The one locus in this text."""

    def read(content, **options):
        (only,) = gt.read_loci(saved(content), **options)
        return only

    return read
