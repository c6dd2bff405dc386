"""The tour: scripted policies, the memoriser on seen and changed tasks, then PPO on each lens."""

from pathlib import Path
from typing import Any

import gymnasium as gym

from verifenv.core.errors import MissingExtraError
from verifenv.envs import lab
from verifenv.envs.lab.policies import memoriser
from verifenv.envs.lab.tasks.showcase import SEEN, SHOWCASE
from verifenv.receipts.folder import ResultsFolder
from verifenv.runner import Run
from verifenv.studies.bench import Stage, plan, play_all, play_into
from verifenv.studies.learning import Lesson, learn, require_extra, save_curves


def demo(lesson: Lesson, out: Path | None, stage: Stage, *, resume: bool = False) -> dict[str, Any]:
    """Play the tour into a results folder, and return the document of `verifenv demo`."""
    lesson.check()
    lenses = list(lab.FAMILY.ids)
    scripted = plan(lenses, (), lesson.episodes, lesson.seed, {})
    overfit = gym.make("VerifierLab-Overfit-v0", interface="text")
    recitals = [
        Run(memoriser, f"memoriser, {which} tasks", overfit, None, lesson.seed, [task.id for task in tasks])
        for which, tasks in (("seen", SEEN), ("reworded or updated", SHOWCASE))
    ]
    skipped = None
    try:
        require_extra()
    except MissingExtraError as error:
        skipped = str(error)
        lenses = []
    with ResultsFolder("demo", out, "demo", resume=resume) as folder:
        folder.start_over()
        files = len(scripted) + len(recitals) + len(lenses)
        parts = {
            "bench": play_all(folder, scripted, files, stage("bench")),
            "memoriser": [play_into(folder, run, files) for run in recitals],
            "learners": [],
        }
        curves = {}
        for env_id in lenses:
            learner = learn(env_id, lesson, {}, stage(f"PPO on {env_id}"))
            parts["learners"].append(play_into(folder, learner.evaluation, files))
            curves[env_id] = learner.history
        if curves:
            save_curves(folder, curves)
        document = folder.finish()
    del document["runs"]  # they are in the parts
    return document | parts | {"skipped": skipped}
