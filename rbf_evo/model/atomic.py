"""Writing a file so that a failure leaves the old one whole."""

import os
import stat
import time
from contextlib import suppress
from functools import partial
from pathlib import Path


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """Replace the file at `path` by `data`, or leave it as it was and raise an OSError that names it."""
    target = Path(os.path.realpath(path))  # A link keeps pointing at the file.
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write {os.fspath(path)}: it is a folder or a device, not a file")
    # Not tempfile, whose files only their owner may read.
    temporary = target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}.tmp")
    try:
        mode = stat.S_IMODE(target.stat().st_mode) if (existed := target.exists()) else 0o666
        with open(temporary, "xb", opener=partial(os.open, mode=mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if existed:
            with suppress(OSError):  # Some file systems have no modes. This only gives back the umask's bits.
                temporary.chmod(mode)
        _replace(temporary, target)
    except OSError as error:
        failure = type(error)(f"cannot write {os.fspath(path)}: {error.strerror or error}")
        failure.errno = error.errno
        raise failure from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def _replace(source: Path, target: Path) -> None:
    """Windows refuses for as long as a virus scanner, an indexer or a reader has either file open."""
    for pause in (0.01, 0.03, 0.1, 0.3, 1.0):
        with suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(pause)
    return os.replace(source, target)
