"""The online code of labels under a scikit-learn estimator."""
