from tests.formats.conftest import locus, saved

__all__ = ["locus", "saved"]
