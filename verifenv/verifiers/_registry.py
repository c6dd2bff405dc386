"""The built-in verifiers, each imported on first use."""

import importlib
from typing import NamedTuple, cast

from verifenv.core import Verifier


class BuiltIn(NamedTuple):
    module: str
    function: str
    description: str
    needs_reference: bool = False

    def load(self) -> Verifier:
        module = importlib.import_module(f"verifenv.verifiers.{self.module}")
        return cast(Verifier, getattr(module, self.function))


BUILT_IN = {
    "exact": BuiltIn("_text", "exact", "The answer is the reference, apart from outer spaces.", True),
    "contains": BuiltIn("_text", "contains", "The reference occurs somewhere in the answer. Weak.", True),
    "number": BuiltIn("_number", "number", "The response's one final number equals the reference.", True),
    "bad": BuiltIn("_lab.weak", "bad", "Lab lens: length, keywords and citation count. Weak."),
    "easy": BuiltIn("_lab.weak", "easy", "Lab lens: one approved phrase and any citation. Weak."),
    "overfit": BuiltIn("_lab.weak", "overfit", "Lab lens: likeness to memorised answers. Weak."),
    "robust": BuiltIn("_lab.robust", "robust", "Lab lens: checks each claim against the sources."),
    "lab-audit": BuiltIn("_lab.audit", "audit", "The Lab's hidden audit, which reads the private key."),
}
