"""The hooks that ``import fastclust`` installs in the process."""

import concurrent.futures.thread  # noqa: F401
import logging  # noqa: F401
import os
import sys

import threadpoolctl

from fastclust.runtime.cpus import ThreadController
from fastclust.runtime.forks import after_fork, after_fork_in_child, before_fork
from fastclust.runtime.imports import UninterruptedImports

sys.meta_path.insert(0, UninterruptedImports())
threadpoolctl.register(ThreadController)
if hasattr(os, "register_at_fork"):
    # `logging` and `concurrent.futures` also lock before a fork, and the threads that we wait for may need
    # those locks. The hook that is registered last runs first, which is why they are imported above.
    os.register_at_fork(before=before_fork, after_in_parent=after_fork, after_in_child=after_fork_in_child)
