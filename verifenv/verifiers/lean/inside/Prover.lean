import Session
import Wire

/-! Elaborate an answer, and write out what it declared. The answer can run any code here: trust nothing. -/
open Lean

structure Walk where
  seen : NameSet := {}
  declarations : Array Declaration := #[]

/-- List `name` after all that it uses, leaving out the first `shared` modules, which the judge has too. -/
partial def visit (env : Environment) (shared : Nat) (name : Name) : StateT Walk IO Unit := do
  if (env.getModuleIdxFor? name).any (·.toNat < shared) || (← get).seen.contains name then return
  let mark (name : Name) : StateT Walk IO Unit := modify fun s => { s with seen := s.seen.insert name }
  let find (name : Name) : IO ConstantInfo :=
    (env.toKernelEnv.find? name).getDM (throw (.userError s!"Unknown constant {name}."))
  let list (declaration : Declaration) : StateT Walk IO Unit := do
    declaration.forExprM (·.getUsedConstants.forM (visit env shared))
    modify fun s => { s with declarations := s.declarations.push declaration }
  mark name
  match ← find name with
  | .axiomInfo v => list (.axiomDecl v)
  | .thmInfo v => list (.thmDecl v)
  | .opaqueInfo v => list (.opaqueDecl v)
  | .defnInfo v => list (.defnDecl v)
  | .ctorInfo v => visit env shared v.induct
  | .recInfo v => v.all.forM (visit env shared)
  | .quotInfo _ => pure ()
  | .inductInfo v =>
    v.all.forM mark
    let types ← v.all.mapM fun name => do
      let .inductInfo v ← find name | throw (.userError s!"{name} is not an inductive type.")
      let ctors ← v.ctors.mapM fun name => return { name, type := (← find name).type }
      return { name, type := v.type, ctors }
    list (.inductDecl v.levelParams v.numParams types false)

/-- Theorems, and whatever holds a `sorry` or is an axiom. Macros and other programs are of no interest. -/
def matters : ConstantInfo → Bool
  | .thmInfo _ | .axiomInfo _ => true
  | info => (info.value? true).any (·.getUsedConstants.contains ``sorryAx)

def declared (env : Environment) (taskImports : Array String) : IO Wire.Rows := do
  -- The task's imports come first, and a module follows all that it imports.
  let places := taskImports.filterMap (env.getModuleIdx? ·.toName)
  let shared := places.foldl (fun count place => max count (place.toNat + 1)) 0
  let roots := env.toKernelEnv.constants.foldStage2
    (fun roots name info => if matters info then roots.push name else roots) #[]
  let (_, walk) ← ((roots.qsort Name.lt).forM (visit env shared)).run {}
  return (← (walk.declarations.forM Wire.write).run {}).2.rows

/-- Each source is one way to read the answer. The first that compiles counts. -/
@[export verifenv_prove]
def prove (request : String) : IO Unit := serve request fun request => do
  let mut errors := #[]
  for source in ← field request (Array String) "sources" do
    match ← elaborate source with
    | (_, some error) => errors := errors.push error
    | (env, none) =>
      try return .mkObj [("rows", toJson (← declared env (← field request _ "imports")))]
      catch error => errors := errors.push (toString error)
  return .mkObj [("errors", toJson errors)]
