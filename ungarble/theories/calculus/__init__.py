"""The theories of calculus beyond plain derivatives."""
