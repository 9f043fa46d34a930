"""Findings, the checks that every bundle gets, and the audit that they add up to."""
