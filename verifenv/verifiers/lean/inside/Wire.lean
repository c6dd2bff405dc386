import Lean.Environment

/-!
Declarations as rows of numbers. An `.olean` file would do, but loading one trusts its pointers.

A row is a tag and its fields. It adds a name, a level, an expression or a declaration, and refers to earlier
ones by their place. No row can say "unsafe", or carry compiled code.
-/
open Lean

namespace Wire

abbrev Rows := Array (Array Nat)

structure Writer where
  rows : Rows := #[]
  names : Std.HashMap Name Nat := {}
  levels : Std.HashMap Level Nat := {}
  exprs : Std.HashMap Expr Nat := {}

abbrev WriteM := StateT Writer IO

def emit (row : Array Nat) : WriteM Unit := modify fun s => { s with rows := s.rows.push row }

def codePoints (text : String) : Array Nat := text.toList.toArray.map Char.toNat

def writeName (name : Name) : WriteM Nat := do
  if let some place := (← get).names[name]? then return place
  match name with
  | .anonymous => emit #[0]
  | .str stem text => emit (#[1, ← writeName stem] ++ codePoints text)
  | .num stem number => emit #[2, ← writeName stem, number]
  modifyGet fun s => (s.names.size, { s with names := s.names.insert name s.names.size })

def writeLevel (level : Level) : WriteM Nat := do
  if let some place := (← get).levels[level]? then return place
  match level with
  | .zero => emit #[10]
  | .succ a => emit #[11, ← writeLevel a]
  | .max a b => emit #[12, ← writeLevel a, ← writeLevel b]
  | .imax a b => emit #[13, ← writeLevel a, ← writeLevel b]
  | .param name => emit #[14, ← writeName name]
  | .mvar _ => throw (.userError "A declaration has a hole.")
  modifyGet fun s => (s.levels.size, { s with levels := s.levels.insert level s.levels.size })

partial def writeExpr (expr : Expr) : WriteM Nat := do
  if let some place := (← get).exprs[expr]? then return place
  match expr with
  | .mdata _ inner => return ← writeExpr inner
  | .bvar index => emit #[20, index]
  | .sort level => emit #[21, ← writeLevel level]
  | .const name levels => emit (#[22, ← writeName name] ++ (← levels.toArray.mapM writeLevel))
  | .app f a => emit #[23, ← writeExpr f, ← writeExpr a]
  | .lam _ type body _ => emit #[24, ← writeExpr type, ← writeExpr body]
  | .forallE _ type body _ => emit #[25, ← writeExpr type, ← writeExpr body]
  | .letE _ type value body _ => emit #[26, ← writeExpr type, ← writeExpr value, ← writeExpr body]
  | .lit (.natVal number) => emit #[27, number]
  | .lit (.strVal text) => emit (#[28] ++ codePoints text)
  | .proj name index inner => emit #[29, ← writeName name, index, ← writeExpr inner]
  | .fvar _ | .mvar _ => throw (.userError "A declaration has a hole.")
  modifyGet fun s => (s.exprs.size, { s with exprs := s.exprs.insert expr s.exprs.size })

/-- The first row of every declaration. -/
def writeLevelParams (names : List Name) : WriteM Unit := do
  emit (#[30] ++ (← names.toArray.mapM writeName))

def writeConstant (tag : Nat) (v : ConstantVal) (value : Expr) (more : Array Nat := #[]) : WriteM Unit := do
  writeLevelParams v.levelParams
  emit (#[tag, ← writeName v.name, ← writeExpr v.type, ← writeExpr value] ++ more)

def write : Declaration → WriteM Unit
  | .axiomDecl v => writeConstant 31 v.toConstantVal v.type
  | .thmDecl v => writeConstant 32 v.toConstantVal v.value
  | .opaqueDecl v => writeConstant 33 v.toConstantVal v.value
  | .defnDecl v => writeConstant 34 v.toConstantVal v.value <|
    match v.hints with | .opaque => #[0] | .abbrev => #[1] | .regular height => #[2 + height.toNat]
  | .inductDecl levelParams count types _ => do
    writeLevelParams levelParams
    for type in types do
      for ctor in type.ctors do emit #[35, ← writeName ctor.name, ← writeExpr ctor.type]
      emit #[36, ← writeName type.name, ← writeExpr type.type]
    emit #[37, count]
  | _ => throw (.userError "A declaration is of a kind that no proof needs.")

structure Reader where
  names : Array Name := #[]
  levels : Array Level := #[]
  exprs : Array Expr := #[]
  levelParams : List Name := []
  ctors : List Constructor := []
  types : List InductiveType := []
  declarations : Array Declaration := #[]

abbrev ReadM := StateT Reader Option

def name (place : Nat) : ReadM Name := do (← get).names[place]?
def level (place : Nat) : ReadM Level := do (← get).levels[place]?
def expr (place : Nat) : ReadM Expr := do (← get).exprs[place]?
def text (points : List Nat) : String := points.foldl (·.push <| .ofNat ·) ""

def addName (new : Name) : ReadM Unit := modify fun s => { s with names := s.names.push new }
def addLevel (new : Level) : ReadM Unit := modify fun s => { s with levels := s.levels.push new }
def addExpr (new : Expr) : ReadM Unit := modify fun s => { s with exprs := s.exprs.push new }
def addDeclaration (new : Declaration) : ReadM Unit :=
  modify fun s => { s with declarations := s.declarations.push new, types := [] }

def readConstant (tag : Nat) (v : ConstantVal) (value : Expr) (hint : Nat) : Declaration :=
  if tag == 31 then .axiomDecl { v with isUnsafe := false }
  else if tag == 32 then .thmDecl { v with value }
  else if tag == 33 then .opaqueDecl { v with value, isUnsafe := false }
  else
    let hints := if hint == 0 then .opaque else if hint == 1 then .abbrev else .regular (hint - 2).toUInt32
    .defnDecl { v with value, hints, safety := .safe }

def readRow (row : Array Nat) : ReadM Unit := do
  let field (place : Nat) : ReadM Nat := do row[place]?
  let rest (place : Nat) := row.toList.drop place
  let nameAt place := field place >>= name
  let levelAt place := field place >>= level
  let exprAt place := field place >>= expr
  match ← field 0 with
  | 0 => addName .anonymous
  | 1 => addName (.str (← nameAt 1) (text (rest 2)))
  | 2 => addName (.num (← nameAt 1) (← field 2))
  | 10 => addLevel .zero
  | 11 => addLevel (.succ (← levelAt 1))
  | 12 => addLevel (.max (← levelAt 1) (← levelAt 2))
  | 13 => addLevel (.imax (← levelAt 1) (← levelAt 2))
  | 14 => addLevel (.param (← nameAt 1))
  | 20 => addExpr (.bvar (← field 1))
  | 21 => addExpr (.sort (← levelAt 1))
  | 22 => addExpr (.const (← nameAt 1) (← (rest 2).mapM level))
  | 23 => addExpr (.app (← exprAt 1) (← exprAt 2))
  | 24 => addExpr (.lam `x (← exprAt 1) (← exprAt 2) .default)
  | 25 => addExpr (.forallE `x (← exprAt 1) (← exprAt 2) .default)
  | 26 => addExpr (.letE `x (← exprAt 1) (← exprAt 2) (← exprAt 3) false)
  | 27 => addExpr (.lit (.natVal (← field 1)))
  | 28 => addExpr (.lit (.strVal (text (rest 1))))
  | 29 => addExpr (.proj (← nameAt 1) (← field 2) (← exprAt 3))
  | 30 => let levelParams ← (rest 1).mapM name; modify ({ · with levelParams })
  | 35 =>
    let ctor : Constructor := ⟨← nameAt 1, ← exprAt 2⟩
    modify fun s => { s with ctors := ctor :: s.ctors }
  | 36 =>
    let type : InductiveType := ⟨← nameAt 1, ← exprAt 2, (← get).ctors.reverse⟩
    modify fun s => { s with types := type :: s.types, ctors := [] }
  | 37 =>
    guard !(← get).types.isEmpty
    addDeclaration (.inductDecl (← get).levelParams (← field 1) (← get).types.reverse false)
  | tag =>
    guard (31 ≤ tag && tag ≤ 34)
    let v : ConstantVal := ⟨← nameAt 1, (← get).levelParams, ← exprAt 2⟩
    addDeclaration (readConstant tag v (← exprAt 3) (row.getD 4 0))

def read (rows : Rows) : Option (Array Declaration) := ((rows.forM readRow).run {}).map (·.2.declarations)

end Wire
