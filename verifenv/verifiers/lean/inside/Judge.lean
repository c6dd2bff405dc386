import Lean.Util.CollectAxioms
import Session
import Wire

/-!
Decide whether some declarations prove the task's statement. No text or code of the answer's is run here: the
statement is elaborated from the task alone, and every declaration goes through the kernel.
-/
open Lean

def goalName := `verifenv_goal
def allowedAxioms := [``propext, ``Quot.sound, ``Classical.choice]

abbrev JudgeM := ExceptT (String × String) IO  -- a reason, and what it is about

def has (env : Environment) (name : Name) : Bool := (env.toKernelEnv.find? name).isSome

/-- The axioms, beyond the allowed ones, behind those of `names` that `env` has. -/
def otherAxioms (env : Environment) (names : Array Name) : Array Name :=
  let _ : MonadEnv (StateM Environment) := { getEnv := get, modifyEnv := modify }
  let used := (names.filter (has env)).mapM (collectAxioms (m := StateM Environment)) |>.run' env
  used.flatten.filter (!allowedAxioms.contains ·)

/-- Equal as written, up to bound names. A statement's own helpers, such as matchers, are named after it. -/
partial def sameShape (own theirs : Expr) : Bool :=
  own == theirs || match own.consumeMData, theirs with
  | .const name levels, .const other others =>
    goalName.isPrefixOf name || name == other && levels == others
  | .app f a, .app g b => sameShape f g && sameShape a b
  | .lam _ t b _, .lam _ u c _ | .forallE _ t b _, .forallE _ u c _ => sameShape t u && sameShape b c
  | .letE _ t v b _, .letE _ u w c _ => sameShape t u && sameShape v w && sameShape b c
  | .proj _ i a, .proj _ j b => i == j && sameShape a b
  | own, _ => own == theirs

def nameOf : Declaration → Name
  | .axiomDecl v | .thmDecl v | .opaqueDecl v | .defnDecl v => v.name
  | .inductDecl _ _ (type :: _) _ => type.name
  | _ => .anonymous

/-- Whether the answer only repeats what the task declared under that name. -/
def repeats (env : Environment) (own : ConstantInfo) : Declaration → Bool
  | .axiomDecl v | .thmDecl v => sameShape own.type v.type
  | .opaqueDecl v | .defnDecl v => sameShape own.type v.type && (own.value? true).any (sameShape · v.value)
  | .inductDecl _ _ types _ => types.all fun type =>
    match env.find? type.name with
    | some (.inductInfo v) =>
      v.ctors == type.ctors.map (·.name) &&
        type.ctors.all fun ctor => (env.find? ctor.name).any (sameShape ·.type ctor.type)
    | _ => false
  | _ => false

def throughKernel (kernel : Kernel.Environment) (declaration : Declaration) : JudgeM Kernel.Environment := do
  match Kernel.Environment.addDecl kernel {} declaration with
  | .ok kernel => return kernel
  | .error .deterministicTimeout => throw ("timeout", "")
  | .error .deepRecursion | .error .excessiveMemory => throw ("memory_limit", "")
  | .error _ => throw ("kernel_rejected", "")

def readGoal (request : Json) : JudgeM (Environment × ConstantInfo) := do
  let (env, error) ← elaborate (← field request String "goal")
  if let some error := error then throw ("invalid_statement", error)
  let some goal := env.find? goalName | throw ("invalid_statement", "It states no theorem.")
  let name ← field request String "name"
  if has env name.toName then throw ("invalid_statement", s!"The name {name} is taken. Rename the theorem.")
  if let some other := (otherAxioms env goal.type.getUsedConstants)[0]? then
    throw ("invalid_statement", s!"It rests on {other}.")
  return (env, goal)

def decide (request : Json) : JudgeM Unit := do
  let (env, goal) ← readGoal request
  let rows := Json.parse (← (← IO.getStdin).getLine) >>= (·.getObjValAs? Wire.Rows "rows")
  let some declarations := rows.toOption >>= Wire.read | throw ("kernel_rejected", "")
  let (known, new) := declarations.partition (has env <| nameOf ·)
  for declaration in known do
    unless (env.find? (nameOf declaration)).any (repeats env · declaration) do throw ("other_statement", "")
  -- Before the kernel sees them, since one of these axioms lets it run compiled code.
  let mut used : NameSet := {}
  for declaration in new do
    if declaration matches .axiomDecl _ then throw ("forbidden_axiom", "")
    used ← declaration.foldExprM (fun used expr => return expr.foldConsts used fun n s => s.insert n) used
  let others := otherAxioms env used.toList.toArray
  if others.contains ``sorryAx then throw ("unfinished_proof", "")
  unless others.isEmpty do throw ("forbidden_axiom", "")
  let kernel ← new.foldlM throughKernel env.toKernelEnv
  let levels := goal.levelParams.map Level.param
  for declaration in new do
    if let .thmDecl v := declaration then
      if v.levelParams.length == levels.length then
        if sameShape goal.type (v.type.instantiateLevelParams v.levelParams levels) then
          -- The shape only picks the theorem. This is the check.
          let value := Expr.const v.name levels
          let checked := { goal.toConstantVal with name := goalName ++ `checked, value }
          if (Kernel.Environment.addDecl kernel {} (.thmDecl checked)).isOk then return
  throw ("other_statement", "")

@[export verifenv_judge]
def judge (request : String) : IO Unit := serve request fun request => do
  let (reason, about) := match ← (decide request).run with
    | .ok () => ("kernel_checked", "")
    | .error finding => finding
  return .mkObj [("reason", reason), ("about", about)]
