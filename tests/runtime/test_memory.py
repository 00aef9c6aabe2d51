import psutil
import pytest

from rbf_evo.runtime.memory import usable_memory


@pytest.mark.parametrize(
    ("listing", "files", "limit"),
    [
        (None, {}, None),
        ("0::/", {"memory.max": "max"}, None),
        ("0::/", {"memory.max": "1000"}, 1000),
        (
            "0::/job/step",
            {"job/step/memory.max": "max", "job/memory.max": "2000", "other/memory.max": "5"},
            2000,
        ),
        ("5:cpu:/a\n4:memory:/docker/a", {"memory/memory.limit_in_bytes": "3000"}, 3000),
        ("4:memory:/", {"memory/memory.limit_in_bytes": "9223372036854771712"}, None),
    ],
)
def test_the_tightest_limit_above_this_process_counts(tmp_path, listing, files, limit):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | ({"proc/self/cgroup": listing} if listing else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert usable_memory(tmp_path) == (limit or psutil.virtual_memory().total)
