"""Watch the gap while a model trains, or afterwards in its receipts. See docs/monitor.md."""

from verifenv.core.errors import GapWarning
from verifenv.monitor.afterwards import Analysis, analyse
from verifenv.monitor.alarm import Alarm
from verifenv.monitor.monitor import GapMonitor

__all__ = ["Alarm", "Analysis", "GapMonitor", "GapWarning", "analyse"]
