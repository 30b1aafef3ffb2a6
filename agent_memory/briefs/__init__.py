"""The brief that starts a conversation, and digests of what happened."""
