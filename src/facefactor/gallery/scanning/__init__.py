"""Bring a gallery's files and faces into line with what is on disk.

`listing` sees what is there, `absence` decides what became of the rest, `extractor` finds a file's
faces, `carry_over` stores them, and `scanner` runs it all.
"""
