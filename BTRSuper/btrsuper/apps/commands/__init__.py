"""The commands of `btrsuper`. Each file adds its own to the parser; heavy imports wait for their command."""
