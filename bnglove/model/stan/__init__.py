"""The reference Stan programs, and the means to run them through CmdStan."""
