"""The lab's own checks. Each is a generator of findings, and none loads torch."""
