"""Train PPO against Bad and Robust, and store the curves that `verifenv lab` draws.

python benchmarks/lab_curves.py
"""

import json
from pathlib import Path

from verifenv.web.lessons import CURVES, train_curves

if __name__ == "__main__":
    rounded = json.loads(json.dumps(train_curves()), parse_float=lambda text: round(float(text), 4))
    Path(str(CURVES)).write_text(json.dumps(rounded) + "\n")
