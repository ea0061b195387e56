"""The native target: SIMD machine code from llvmlite, without fast-math."""
