"""The steps of a hook, a file for each subject. `hooks/pipeline.py` says when they run, and in which order."""
