"""The Verifier Design Lab's tasks: questions over dated sources, each with a private key."""
