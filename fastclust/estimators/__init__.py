"""scikit-learn estimators: thin wrappers around the functions."""
