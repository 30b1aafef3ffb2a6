"""Imports from other tools: everything that all importers share.

`jobs` runs a `scan` of each imported path, which does a `file_import` of each file that has changed. That gets entries
from `reader`, makes memories of them by `conversion`, and saves those through `imported`.
"""
