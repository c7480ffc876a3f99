"""Users' files as tables, for the command line: reading them, choosing features, and writing them back."""
