import pytest

from bnglove._utils import memory
from bnglove._utils.memory import check_memory


@pytest.mark.parametrize(
    ("memberships", "files"),
    [
        ("0::/\n", {"memory.max": "500000000\n"}),
        ("0::/jobs/7\n", {"jobs/7/memory.max": "max\n", "jobs/memory.max": "500000000\n"}),
        ("5:cpu:/\n4:memory:/docker/a\n", {"memory/memory.limit_in_bytes": "500000000\n"}),
    ],
)
def test_a_containers_limit_is_seen(monkeypatch, write, tmp_path, memberships, files):
    monkeypatch.setattr(memory, "_MEMBERSHIPS", write(memberships, "cgroup"))
    monkeypatch.setattr(memory, "_GROUPS", tmp_path / "groups")
    check_memory(6e8, "work", "do less")
    for name, content in files.items():
        write(content, f"groups/{name}")
    with pytest.raises(ValueError, match=r"0\.6 GB, and this container has 0\.5 GB"):
        check_memory(6e8, "work", "do less")
