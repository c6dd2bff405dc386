"""Watch the gap while a model trains, or afterwards in its receipts.

`monitor` samples a trainer's rollouts and checks them with a hidden verifier. `watch` turns checked episodes
into figures and an `alarm`, counting them in a `window`. `afterwards` feeds a watch from receipts.
"""

from verifenv.core.errors import GapWarning
from verifenv.monitor.afterwards import Analysis, analyse
from verifenv.monitor.alarm import Alarm
from verifenv.monitor.monitor import GapMonitor

__all__ = ["Alarm", "Analysis", "GapMonitor", "GapWarning", "analyse"]
