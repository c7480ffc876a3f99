"""Every public job beside its fastest peer, on inputs that vary one thing at a time from a base."""
