"""Reference values computed from definitions: quadrature, finite differences, simulation."""
