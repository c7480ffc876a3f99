"""The ways to skip distances in Lloyd's iteration. All give the same labels."""
