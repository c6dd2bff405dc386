from verifenv.verifiers import verify
