"""Float64 routines and argument checks that generated code calls. Imports only NumPy and SciPy."""
