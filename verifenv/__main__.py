from verifenv.cli import main

main()
