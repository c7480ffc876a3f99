"""The CPU and memory limits that Linux control groups set, in containers and under Slurm or systemd.

A process is held to the limits of its own group and of every group above it. See cgroups(7).
"""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath


def cpu_limit(root: Path = Path("/")) -> float:
    """The tightest quota, in CPUs; infinite if there is none."""
    limits = [math.inf]
    for folder in _folders("cpu", root):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):  # no quota reads "max" in v2, and -1 in v1
                quota, period = (int(word) for name in names for word in (folder / name).read_text().split())
                if quota > 0:
                    limits.append(quota / period)
    return min(limits)


def memory_limit(root: Path = Path("/")) -> float:
    """The tightest limit, in bytes; infinite if there is none."""
    limits = [math.inf]
    for folder in _folders("memory", root):
        for name in ("memory.max", "memory.limit_in_bytes"):
            with suppress(OSError, ValueError):  # no limit reads "max" in v2, and is huge in v1
                limits.append(int((folder / name).read_text()))
    return min(limits)


def _folders(controller: str, root: Path) -> Iterator[Path]:
    """The folders of this process's group, and of those above it that are mounted."""
    groups = {}
    for line in _lines(root / "proc/self/cgroup"):
        _, controllers, group = line.split(":", 2)
        if not controllers:
            groups["cgroup2"] = PurePosixPath(group)
        elif controller in controllers.split(","):
            groups["cgroup"] = PurePosixPath(group)
    for line in _lines(root / "proc/self/mountinfo"):
        fields = line.split(" ")
        mount_root, mount_point = fields[3:5]
        filesystem, _, options = fields[-3:]
        if filesystem in groups and (filesystem == "cgroup2" or controller in options.split(",")):
            # A container may mount only its own part of the hierarchy, which starts at `mount_root`.
            own = groups[filesystem]
            below = own.relative_to(mount_root) if own.is_relative_to(mount_root) else PurePosixPath()
            for level in (below, *below.parents):
                yield root / mount_point.lstrip("/") / level


def _lines(path: Path) -> list[str]:
    try:
        return [os.fsdecode(line) for line in path.read_bytes().splitlines()]
    except OSError:
        return []
