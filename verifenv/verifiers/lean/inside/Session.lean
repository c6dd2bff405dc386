import Lean.Elab.Frontend

/-! What the prover and the judge share: the imports, loaded once, and one request and reply for each job. -/
open Lean Elab

initialize imported : IO.Ref (Option Environment) ← IO.mkRef none

@[export verifenv_import]
def importHeader (header : String) : IO Unit := do
  searchPathRef.set (System.SearchPath.parse ((← IO.getEnv "LEAN_PATH").getD ""))
  unsafe enableInitializersExecution
  let input := Parser.mkInputContext header "header"
  let (stx, _, messages) ← Parser.parseHeader input
  let (env, messages) ← processHeader stx {} messages input (leakEnv := true)
  for message in messages.toList do throw (.userError (← message.data.toString))
  imported.set (env.setMainModule `Answer)

/-- The environment after `source`, and its first error. -/
def elaborate (source : String) : IO (Environment × Option String) := do
  let some env ← imported.get | throw (.userError "Nothing is imported.")
  let state := Command.mkState env {} (Options.empty.setBool `linter.all false)
  let state ← IO.processCommands (Parser.mkInputContext source "answer") {} state
  let error := state.commandState.messages.toList.find? (·.severity == .error)
  return (state.commandState.env, ← error.mapM (·.data.toString))

def field (request : Json) (α) [FromJson α] (key : String) : IO α := .ofExcept (request.getObjValAs? α key)

/-- Run on a thread of Lean's own, which has the large stack that it expects. -/
def serve (request : String) (reply : Json → IO Json) : IO Unit := do
  let task ← IO.asTask (prio := .dedicated) do reply (← .ofExcept (Json.parse request))
  IO.FS.writeFile "/dev/fd/3" (← IO.ofExcept task.get).compress

@[export verifenv_warm_up]
def warmUp (source : String) : IO Unit := discard (elaborate source)
