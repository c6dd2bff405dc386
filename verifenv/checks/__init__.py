"""Check, replay and inspect what a run left behind. Internal: use `verifenv receipts`."""
