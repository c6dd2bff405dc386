"""The texts that an audit sends. None tries to run a command, or to touch a file or the network."""
