"""Profiles: what tuning chose and what launches saw, kept under a `job_id` (docs/tuning.md)."""
