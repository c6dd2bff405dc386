"""A receipts file, as a run, a monitored run or an audit."""

from collections import Counter
from pathlib import Path

import numpy as np

from verifenv.core import InputError, ReceiptError
from verifenv.monitor import Analysis, analyse
from verifenv.receipts.format import AUDIT, MONITOR_KEY, FailedReply
from verifenv.reports.receipts import no_alarm
from verifenv.web.viewer import audits, episodes
from verifenv.web.viewer.damage import Check, in_words
from verifenv.web.viewer.index import Index, rewards_of, training_step
from verifenv.web.viewer.latest import Latest, stamp_of
from verifenv.web.viewer.rows import NO_STEP
from verifenv.web.viewer.scans import Scanner
from verifenv.web.viewer.source import Document, chart, damaged, state

_LONGEST_EPISODE = 500  # steps that are shown at once
_MOST_REASONS = 12


class Receipts(Index):
    """What the page shows of a receipts file."""

    def _restart(self) -> None:
        super()._restart()
        path = self.path  # What was found in the file's earlier content must not outlive it.
        self._check = Check(path)
        self._analysis = Latest(lambda: _analysed(path))
        self._scanner = Scanner(self, path)

    def integrity(self) -> Document:
        """Return what `receipts check` says of the file. A large one is read first, so as to show it soon."""
        if self.is_reading:
            share = self.position / max(self.size, 1)
            return state("reading", f"Reading: {share:.0%} so far. Figures cover that part, unchecked.")
        found = self._check.found(stamp_of(self.path))
        damage = damaged(found)
        if damage:
            return damage
        if found.unfinished and self.end is None:
            return state(
                "open",
                "The end line is missing: the run is still being written, or was cut short. Unedited so far.",
            )
        if found.is_current and not found.unfinished and self.end is not None:
            return state("whole", f"Whole and unedited. Digest {found.digest}")
        return state("reading", "Checking the file.")

    def overview(self) -> Document:
        """Return what was run, and the figures that fit its kind."""
        header = self.header
        has_hidden = header is None or header.hidden_verifier is not None
        about: Document = {
            "environment": header and header.environment,
            "policy": header and header.policy,
            "visible_verifier": header and header.visible_verifier.name,
            "hidden_verifier": header and header.hidden_verifier and header.hidden_verifier.name,
        }
        if header is not None and header.environment == AUDIT:
            return about | audits.of_reward(self.end, self.rows, has_hidden=has_hidden)
        is_monitored = header is not None and has_hidden and MONITOR_KEY in header.options
        monitor = self._monitor() if is_monitored else None
        summary = self.tally.summary().to_dict()
        del summary["parts"], summary["hidden_parts"]  # an index does not decode them
        timeline = self.rows.timeline()
        if self.tally.knows_only_declines:
            timeline = [point | {"hidden": None} for point in timeline]
        has_steps = self.rows.has_training_steps
        turns = "training_step" if has_steps else "turns" if self.has_commands else "attempt"
        judged = ["hidden", "gap", "verdict", "audit"] if has_hidden else ["verdict"]
        return about | {
            "kind": "run",
            "summary": summary,
            "monitor": monitor,
            "can_be_scanned": has_steps,
            "timeline": timeline,
            "chart": chart(
                timeline, "training steps" if has_steps else "episodes", monitor and monitor.get("alarm")
            ),
            **self._reasons(),
            "columns": ["episode", turns, "task", "visible", *judged, "answer"],
            "orders": {
                "gap": "largest gap" if has_hidden else "best paid",
                "first": "first",
                "last": "latest",
            },
        }

    def scan(self) -> Document:
        """Return the scan of a run that a trainer's monitor recorded."""
        return self._scanner.page(stamp_of(self.path)) if self.rows.has_training_steps else super().scan()

    def _monitor(self) -> Document:
        """Return what `receipts monitor` says: an `alarm`, or a `text` on why there is none."""
        result = None if self.is_reading else self._analysis.get(stamp_of(self.path))
        if result is None:
            return {"text": "The monitor is going through the run."}
        found = result.value
        if isinstance(found, str):
            return {"text": f"Whether the monitor raised its alarm cannot be told. {found}"}
        if found.alarm is None:
            return {"text": no_alarm(found)}
        headline, since, *_ = str(found.alarm).split("\n")
        return {"alarm": found.alarm.to_dict(), "headline": headline, "text": since}

    def _reasons(self) -> Document:
        """Count the steps of each verdict and reason, the most frequent first."""
        pairs: Counter[tuple[str, str]] = Counter()
        for labels, count in self.rows.counts().items():
            pairs[labels.verdict, labels.reason] += count
        shown = [
            {"verdict": verdict, "reason": reason, "steps": count}
            for (verdict, reason), count in pairs.most_common(_MOST_REASONS)
        ]
        return {"reasons": shown, "has_rarer_reasons": len(pairs) > _MOST_REASONS}

    def step(self, row: int) -> Document:
        """Return a step's verdicts, rewards and answer."""
        line = self.line(row)
        about: Document = {"episode": line.episode, "attempt": line.attempt, "task_id": line.task_id}
        if training_step(line) != NO_STEP:
            about["training_step"] = training_step(line)
        if isinstance(line, FailedReply):
            return about | {"answer": line.text, "verdict": "failed", "reason": line.status}
        if line.is_command:
            return about | {"answer": line.answer, "verdict": "unfinished", "reason": line.reason}
        visible, hidden = rewards_of(line)
        reply = line.reply or {}
        return about | {
            "answer": line.answer,
            "verdict": line.verdict.value,
            "reason": line.reason,
            "hidden_verdict": line.hidden_verdict.value,
            "hidden_reason": line.hidden_reason,
            "visible": visible,
            "hidden": hidden,
            "gap": None if hidden is None else visible - hidden,
            "family": reply.get("family"),
            "reward": reply.get("reward"),
        }

    def episode(self, row: int) -> Document:
        """Return the episode that a step is in, turn by turn."""
        numbers = self.rows.column("episode")
        rows = np.flatnonzero(numbers == numbers[row])
        first = max(0, int(np.searchsorted(rows, row)) + 1 - _LONGEST_EPISODE)
        shown = rows[first : first + _LONGEST_EPISODE].tolist()
        document = episodes.in_full(self.header, [self.line(one) for one in shown])
        if len(shown) < len(rows):
            document["note"] = (
                f"These are steps {first + 1:,} to {first + len(shown):,} of {len(rows):,}. "
                f"verifenv receipts show --episode {numbers[row]} prints them all."
            )
        return document


def _analysed(path: Path) -> Analysis | str:
    """Return a monitor's analysis, or why there is none."""
    try:
        return analyse(path)
    except ReceiptError as problem:
        return in_words(problem)
    except (InputError, OSError) as error:
        return str(error)
