"""`python -m verifenv`."""

from verifenv.cli import main

main()
