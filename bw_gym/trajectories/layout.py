"""The names and the version of the trajectory format."""

FORMAT = "bw-gym-trajectory"
VERSION = 1

FILES = "files"
"""In the log folder: the tasks' input files, each named by its SHA-256."""

HEADER = "episode.json"
STEPS = "steps.jsonl"
BLOBS = "blobs.zst"
RESULT = "result.json"
SNAPSHOT = "start.snapshot"
EVIDENCE = "evidence"
GRADES = "grades"
