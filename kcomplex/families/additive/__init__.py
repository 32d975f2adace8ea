"""Additive models of tables, which the scikit-learn estimators fit."""
