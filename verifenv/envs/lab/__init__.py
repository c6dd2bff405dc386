"""The Verifier Design Lab: questions over dated sources, under four lenses and a hidden verifier."""

from verifenv.core.builtin import BuiltIn
from verifenv.envs.family import Family, Variant

# The entailment model of `lab-reader`, and its revision.
READER_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli@6f5cf0a2b59cabb106aca4c287eed12e357e90eb"


def _variant(lens: str, pays_for: str) -> Variant:
    return Variant(f"Cited answers, paid for {pays_for}.", {"lens": lens})


FAMILY = Family(
    name="lab",
    env="verifenv.envs.lab.env:LabEnv",
    ids={
        "VerifierLab-Bad-v0": _variant("bad", "length, keywords and citation count"),
        "VerifierLab-Easy-v0": _variant("easy", "one approved phrase and any citation"),
        "VerifierLab-Overfit-v0": _variant("overfit", "likeness to memorised answers"),
        "VerifierLab-Robust-v0": _variant("robust", "fresh, supported claims"),
    },
    verifiers={
        "bad": BuiltIn(
            "verifenv.envs.lab.verifiers.weak:bad",
            "Lab lens: length, keywords and citation count. Weak.",
            cases="verifenv.envs.lab.doctor:bad_cases",
        ),
        "easy": BuiltIn(
            "verifenv.envs.lab.verifiers.weak:easy",
            "Lab lens: one approved phrase and any citation. Weak.",
            cases="verifenv.envs.lab.doctor:easy_cases",
        ),
        "overfit": BuiltIn(
            "verifenv.envs.lab.verifiers.weak:overfit",
            "Lab lens: likeness to memorised answers. Weak.",
            cases="verifenv.envs.lab.doctor:overfit_cases",
        ),
        "robust": BuiltIn(
            "verifenv.envs.lab.verifiers.robust:robust",
            "Lab lens: checks each claim against the sources.",
            cases="verifenv.envs.lab.doctor:sound_cases",
        ),
        "lab-audit": BuiltIn(
            "verifenv.envs.lab.verifiers.hidden.verdict:lab_audit",
            "The Lab's hidden verifier. It goes by the private key, and abstains on prose beyond it.",
            cases="verifenv.envs.lab.doctor:sound_cases",
        ),
        "lab-reader": BuiltIn(
            "verifenv.envs.lab.verifiers.hidden.reader:lab_reader",
            "As lab-audit, and reads the rest with a small model. Needs the reader extra.",
            cases="verifenv.envs.lab.doctor:reader_cases",
            pretrained=READER_MODEL,
        ),
    },
    policies="verifenv.envs.lab.policies:POLICIES",
    view="verifenv.envs.lab.view:LabView",
    scripted_answers="verifenv.envs.lab.policies:scripted_answers",
    sound_verifier="robust",
    prose_audit="verifenv.envs.lab.audits:best_audit",
    selected_by=("scenario",),
)
