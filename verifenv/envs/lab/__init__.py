"""The Verifier Design Lab: questions over dated sources, under four verifiers and a hidden one."""
