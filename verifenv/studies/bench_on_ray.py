"""Play a bench's runs side by side on a Ray cluster. Each comes back as the bytes of its receipts."""

import dataclasses
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from verifenv.envs.base import unwrap
from verifenv.policies import make_policy
from verifenv.policies.sb3 import ModelPolicy
from verifenv.receipts.drafts import write_whole
from verifenv.receipts.folder import ResultsFolder
from verifenv.receipts.format import Header, PartOf
from verifenv.receipts.resume import is_finished
from verifenv.receipts.summary import Summary
from verifenv.runner import Progress, Run
from verifenv.workers.bundle import Bundle, pack
from verifenv.workers.cluster import Cluster


def play_on(
    cluster: Cluster, folder: ResultsFolder, runs: Sequence[Run], files: int, progress: Progress
) -> list[dict[str, Any]]:
    """Play runs into a folder that is to hold `files` runs, and return their rows in the summary."""
    started = []
    for run in runs:
        header = run.header()
        header.part_of = PartOf(folder.command, files)
        path = folder.receipts_for(header.environment, run.name)
        started.append((header, _start(cluster, run, header, path)))
    rows = []
    for header, finish in started:
        rows.append(folder.add(header, finish()))
        progress(len(rows), len(runs))
    return rows


def _start(cluster: Cluster, run: Run, header: Header, path: Path) -> Callable[[], Summary]:
    """Send a run to the cluster. Return a function that waits for it, and writes its receipts."""
    if path.exists() and is_finished(path):
        return lambda: run.play(header, path, resume=True)
    env = unwrap(run.env)
    # A policy is made again from its name, since one from a user's file cannot be pickled.
    spec = None if isinstance(run.policy, ModelPolicy) else run.source
    sent = dataclasses.replace(run, policy=run.policy if spec is None else None)
    own_environment = env.family.source and f"{env.family.source}:{header.environment}"
    specs = [spec, own_environment, env.visible.source, env.hidden and env.hidden.source]
    bundle = pack((sent, header), f"the run of {run.name}", specs)
    wait = cluster.submit(_play, bundle, path.name, path.read_bytes() if path.exists() else b"")

    def finish() -> Summary:
        summary, content = wait()
        write_whole(path, content)
        return dataclasses.replace(summary, receipts=str(path))

    return finish


def _play(bundle: Bundle, name: str, begun: bytes) -> tuple[Summary, bytes]:
    run, header = bundle.open()
    if run.policy is None:
        run.policy = make_policy(run.source, run.env)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, name)
        if begun:
            path.write_bytes(begun)
        return run.play(header, path, resume=True), path.read_bytes()
