"""A Ray cluster of two nodes on this machine, for a process that has no network but loopback."""

import os
import socket
import tempfile
from contextlib import contextmanager
from pathlib import Path

# Ray's own defaults reach beyond loopback. This has none to reach, and ends all that is started in it.
ISOLATED = [
    "bwrap",
    "--dev-bind",
    "/",
    "/",
    "--proc",
    "/proc",
    "--unshare-net",
    "--unshare-pid",
    "--die-with-parent",
]
_NOTICE_LOSS_SOON = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500}


@contextmanager
def two_nodes():
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise RuntimeError(f"Run this under: {' '.join(ISOLATED)}")
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")  # or the head asks which cloud it is in
        os.environ.update(HOME=home, RAY_TMPDIR=home, RAY_USAGE_STATS_ENABLED="0")
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # keeps 127.0.0.1, on Linux too
        from ray.cluster_utils import Cluster

        head = {"num_cpus": 1, "include_dashboard": False, "_system_config": _NOTICE_LOSS_SOON}
        cluster = Cluster(initialize_head=True, head_node_args=head)
        try:
            cluster.add_node(num_cpus=1)
            yield cluster
        finally:
            cluster.shutdown()


def kill_second_node(cluster):
    (node,) = cluster.worker_nodes
    cluster.remove_node(node, allow_graceful=False)
