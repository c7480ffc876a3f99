"""scikit-learn estimators: thin faces over the functions."""
