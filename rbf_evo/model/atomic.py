"""Writing a file so that a failure leaves the old one whole."""

import os
from contextlib import suppress
from pathlib import Path


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """Replace the file at `path` by `data`, or leave it as it was and raise an OSError that names it."""
    target = Path(os.path.realpath(path))  # A link keeps pointing at the file.
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write {os.fspath(path)}: it is a folder or a device, not a file")
    # Not tempfile, whose files only their owner may read.
    temporary = target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            temporary.chmod(target.stat().st_mode)
        os.replace(temporary, target)
    except OSError as error:
        failure = type(error)(f"cannot write {os.fspath(path)}: {error.strerror or error}")
        failure.errno = error.errno
        raise failure from error
    finally:
        with suppress(OSError):
            temporary.unlink()
