"""The implementation of each command, without option parsing."""
