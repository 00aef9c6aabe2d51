import pytest


@pytest.fixture
def saved(tmp_path):
    """Write text to a data file, byte for byte, and return its path."""

    def save(text):
        path = tmp_path / "data.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return save
