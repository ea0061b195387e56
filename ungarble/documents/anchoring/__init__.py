"""Location of a derivation's claims in a scan."""
