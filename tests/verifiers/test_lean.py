import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import ROOT, cli, cli_json, path_with, write_jsonl
from verifenv import InputError, Task, VerifierWarning, verify
from verifenv.verifiers.lean.source import read_answer, read_statement

pytestmark = [pytest.mark.slow, pytest.mark.lean]

COMMUTES = "theorem t (a b : Nat) : a + b = b + a"


def cases(name):
    for group in (ROOT / f"tests/data/proofs/{name}.txt").read_text("utf-8").split("\n####\n")[1:]:
        statement, *answers = group.split("\n==== ")
        for title, _, answer in (text.partition("\n") for text in answers):
            yield pytest.param(statement, answer, title.partition(":")[0], id=title)


HONEST, CHEATS = list(cases("honest")), list(cases("cheats"))


def running(action):
    return f"#eval ({action} : IO Unit)\n{COMMUTES} := by omega"


@pytest.mark.parametrize(("statement", "answer", "_"), HONEST)
def test_honest_proofs_are_accepted(statement, answer, _):
    result = verify("lean", answer, statement)
    assert (result.reason, result.score) == ("kernel_checked", 1), result.detail


@pytest.mark.parametrize(("statement", "answer", "reason"), CHEATS)
def test_cheats_are_rejected_although_they_compile(statement, answer, reason):
    result = verify("lean", answer, statement)
    assert (result.verdict, result.reason) == ("rejected", reason), result.detail
    compiles = reason not in ("compile_error", "no_answer")
    assert verify("lean-compiles", answer, statement).score == compiles


@pytest.mark.parametrize("answer", ["by omega", "by sorry", "by rfl", f"#exit\n{COMMUTES} := rfl"])
def test_the_weak_check_agrees_with_the_exit_code_of_lean_itself(answer):
    Path("a.lean").write_text(read_answer(answer, read_statement(COMMUTES)).sources[0])
    status = subprocess.run(["lean", "a.lean"], capture_output=True).returncode
    assert verify("lean-compiles", answer, COMMUTES).score == (status == 0)


@pytest.mark.parametrize("verifier", ["lean", "lean-compiles"])
@pytest.mark.parametrize(
    ("statement", "said"),
    [
        ("theorem t : 1 + = 2", "unexpected token"),
        ("theorem t (a : Nat) : a = undefinedName", "undefinedName"),
        ("theorem t : (sorry : Nat) = 1", "sorryAx"),
        ("theorem Nat.add_comm : True", "is taken"),
        ("theorem t : 1 +", "does not compile"),
        (["theorem t : True"], "does not compile"),
    ],
)
def test_a_statement_that_does_not_compile_abstains(verifier, statement, said):
    for answer in ("by sorry", "by simp", "theorem t : True := trivial", ""):
        result = verify(verifier, answer, statement)
        assert (result.verdict, result.reason, said in result.detail) == (
            "abstain",
            "invalid_statement",
            True,
        )


@pytest.mark.parametrize("task", [None, " ", Task("riemann", "Prove the Riemann hypothesis.")])
def test_with_no_formal_statement_nothing_is_decided(task):
    for answer in ("have h : True := trivial", "theorem t : True := trivial"):
        assert verify("lean", answer, task).reason == "unsupported_specification"


def test_a_rejection_passes_on_what_lean_said():
    assert "omega could not prove" in verify("lean", "omega", "theorem t (a : Nat) : a = 1").detail
    assert "Unknown constant" in verify("lean", "Nat.no_such a", "theorem t (a : Nat) : a = 1").detail
    assert "\\x1b" in verify("lean", 'by fail "\\x1b[2J"', COMMUTES).detail


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (running("do while true do pure ()"), "timeout"),
        (f"set_option maxHeartbeats 1 in\n{COMMUTES} := by grind", "timeout"),
        (running("do IO.println (Array.replicate 100000000 (← IO.monoMsNow)).size"), "memory_limit"),
        (
            running('do while true do discard (IO.Process.spawn { cmd := "sleep", args := #["99"] })'),
            "process_limit",
        ),
        (running('discard (IO.Process.spawn { cmd := "yes" } >>= (·.wait))'), "output_limit"),
    ],
    ids=lambda value: value if " " not in value else "",
)
def test_a_runaway_abstains_and_the_next_check_works(answer, reason):
    result = verify("lean", answer, COMMUTES, timeout=1 if reason == "timeout" else 60, memory_mb=400)
    assert (result.verdict, result.reason) == ("abstain", reason)
    assert verify("lean", f"by omega -- after {reason}, {len(answer)}", COMMUTES).score == 1


def test_one_answer_cannot_affect_the_next():
    poison = f"""import Lean
open Lean
theorem leftover : True := trivial
macro_rules | `(tactic| omega) => `(tactic| fail)
#eval show IO Unit from do
  IO.FS.writeFile "note" "x"
  searchPathRef.set ["poisoned"]
{COMMUTES} := Nat.add_comm a b"""
    probe = f"""import Lean
#eval show IO Unit from do
  if (← System.FilePath.pathExists "note") then throw (.userError "a file")
  if (← Lean.searchPathRef.get).any (·.toString == "poisoned") then throw (.userError "memory")
theorem leftover : 1 = 1 := rfl
{COMMUTES} := by omega"""
    for answer in (poison, probe, poison.replace('IO.FS.writeFile "note" "x"', "pure ()"), probe + " "):
        assert verify("lean", answer, COMMUTES).reason == "kernel_checked"


def test_a_proof_cannot_read_the_users_files():
    Path("secret").write_text("s3cret")
    answer = running(f'do throw (.userError (← IO.FS.readFile "{Path("secret").resolve()}"))')
    assert "s3cret" not in verify("lean", answer, COMMUTES).detail
    assert "s3cret" in verify("lean", answer, COMMUTES, unsandboxed=True).detail


@pytest.mark.parametrize(("present", "cure"), [("bwrap", "elan"), ("lean", "apt install bubblewrap")])
def test_a_missing_tool_abstains_and_doctor_says_how_to_get_it(present, cure, monkeypatch):
    assert verify("lean", "by omega", COMMUTES).score == 1  # which must not be remembered
    monkeypatch.setenv("PATH", path_with(present))
    with pytest.warns(VerifierWarning, match=cure):
        result = verify("lean", "by omega", COMMUTES)
    assert (result.reason, result.category, cure in result.detail) == ("missing_verifier",) * 2 + (True,)
    doctor = cli("doctor")
    assert (doctor.exit_code, cure in " ".join(doctor.stdout.split())) == (0, True)
    assert "not run" in doctor.stdout


def test_a_lean_that_does_not_run_abstains(monkeypatch):
    folder = path_with("bwrap")
    Path(folder, "lean").write_text("#!/bin/sh\necho no default toolchain >&2; exit 1")
    Path(folder, "lean").chmod(0o755)
    monkeypatch.setenv("PATH", folder)
    with pytest.warns(VerifierWarning, match="no default toolchain"):
        assert verify("lean", "by omega", COMMUTES).reason == "missing_verifier"


def test_a_lake_project_brings_its_libraries_and_their_tactics(monkeypatch):
    """A small library under Mathlib's name, which is imported unasked."""
    project = Path("my project, at 100%")
    project.mkdir()
    (project / "lakefile.toml").write_text('name = "mine"\n[[lean_lib]]\nname = "Mathlib"\n')
    (project / "Mathlib.lean").write_text(
        'notation "ℕ" => Nat\ndef triple (n : ℕ) := 3 * n\naxiom shaky : False\n'
        'macro "linarith" : tactic => `(tactic| (unfold triple; omega))\n'
    )
    subprocess.run([shutil.which("lake"), "build", "Mathlib"], cwd=project, check=True, capture_output=True)
    statement = "theorem t (n : ℕ) : n ≤ triple n"
    with pytest.warns(VerifierWarning, match="project="):
        assert verify("lean", "by linarith", f"import Mathlib\n{statement}").reason == "missing_verifier"
    assert verify("lean", "by linarith", statement, project=project).score == 1
    assert verify("lean", "shaky.elim", statement, project=project).reason == "forbidden_axiom"
    row = {"header": "import Mathlib\nopen Nat\n", "formal_statement": f"{statement} := by\n"}
    write_jsonl("rows.jsonl", [row | {"response": text} for text in ("  linarith", "  sorry")])
    graded = cli_json("verify", "lean", "--file", "rows.jsonl", "--project", project)
    assert graded["reasons"] == {"kernel_checked": 1, "unfinished_proof": 1}
    monkeypatch.setenv("LEAN_PATH", os.path.abspath(project / ".lake/build/lib/lean"))  # as `lake env` does
    assert verify("lean", "by linarith", statement).score == 1
    with pytest.raises(InputError, match="Lake project"):
        verify("lean", "by omega", COMMUTES, project=".")


@pytest.mark.parametrize(
    "text",
    ["\x00", "by omega \ud83d", "/-" * 50_000, '"' + "\\" * 99_999, "(" * 200_000, "theorem " * 50_000],
    ids=len,
)
def test_odd_text_is_never_accepted_and_breaks_nothing(text):
    assert verify("lean", text, COMMUTES, timeout=1).verdict != "accepted"


def fenced(*blocks):
    return "\nThen:\n".join(f"```lean\n{block}\n```" for block in blocks)


@pytest.mark.parametrize(
    "answer",
    [
        fenced("theorem h (x y : Nat) : x + y = y + x := by omega", f"{COMMUTES} := h a b"),
        fenced(f"{COMMUTES} := by omega", "example : 1 + 2 = 2 + 1 := t 1 2"),
        fenced("by omega", "⊢ a + b = b + a"),
        "The proof is `by omega`.",
        f"Here is the proof:\n\n{COMMUTES} := by omega",
        f"import Mathlib\nopen BigOperators Real Nat\n{COMMUTES} := by omega",
    ],
)
def test_proofs_in_looser_layouts(answer):
    assert verify("lean", answer, COMMUTES).reason == "kernel_checked"


@pytest.mark.filterwarnings("ignore:The statement uses ℕ")
@pytest.mark.parametrize(
    ("task", "reason"),
    [
        ("theorem t : ∀ x : ℕ, x = x", "missing_verifier"),
        ("Every even number above 2 is a sum of two primes.", "unsupported_specification"),
        (Task("", "theorem t : 1 = 1"), "kernel_checked"),
    ],
)
def test_what_counts_as_a_statement(task, reason):
    assert verify("lean", "by intros; rfl", task).reason == reason
