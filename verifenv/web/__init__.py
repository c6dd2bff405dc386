"""The page of `verifenv lab`: a bench of the Lab's lenses, lessons on them, and a viewer of receipts."""
