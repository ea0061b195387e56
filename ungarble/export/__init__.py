"""Generate Python from derivations: stand-alone modules, and the kernels of ``numeric``."""
