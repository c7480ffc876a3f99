import math

import pytest

from fastclust.runtime import cgroups

V2 = "30 23 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate"
V1 = """25 1 8:1 / / rw - ext4 /dev/sda1 rw
33 25 0:28 {0} /sys/fs/cgroup/cpu,cpuacct rw shared:9 - cgroup cgroup rw,cpu,cpuacct
34 25 0:29 {0} /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory"""


def v2(group, quota, memory):
    return {f"{group}/cpu.max": f"{quota} 100000\n", f"{group}/memory.max": f"{memory}\n"}


def v1(group, quota, memory):
    return {
        f"cpu,cpuacct/{group}/cpu.cfs_quota_us": f"{quota}\n",
        f"cpu,cpuacct/{group}/cpu.cfs_period_us": "100000\n",
        f"memory/{group}/memory.limit_in_bytes": f"{memory}\n",
    }


CASES = {
    "no cgroups": ("", "", {}, (math.inf, math.inf)),
    "no limit": ("0::/a", V2, v2("a", "max", "max"), (math.inf, math.inf)),
    "container": ("0::/", V2, v2(".", 150_000, 700), (1.5, 700)),
    "systemd": (
        "0::/user.slice/run.scope",
        V2,
        v2("user.slice", 200_000, 900) | v2("user.slice/run.scope", "max", 500) | v2("other", 1, 1),
        (2, 500),
    ),
    "Slurm on v1": (
        "5:cpuset:/other\n4:memory:/slurm/job/step\n3:cpu,cpuacct:/slurm/job/step\n0::/",
        V1.format("/"),
        v1("slurm/job", 300_000, 800) | v1("slurm/job/step", -1, 2**63 - 4096) | v1("other", 1, 1),
        (3, 800),
    ),
    "inside a container on v1": (
        "4:memory:/docker/f00/job\n3:cpu,cpuacct:/docker/f00/job",
        V1.format("/docker/f00"),
        v1(".", 400_000, 600) | v1("job", 50_000, 900),
        (0.5, 600),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_tightest_limit_above_the_process_holds(case, tmp_path):
    groups, mounts, limits, expected = CASES[case]
    files = {f"sys/fs/cgroup/{name}": content for name, content in limits.items()}
    if groups:
        files |= {"proc/self/cgroup": groups, "proc/self/mountinfo": mounts}
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    assert (cgroups.cpu_limit(tmp_path), cgroups.memory_limit(tmp_path)) == expected
