"""Reading users' files, choosing features, and writing them back."""
