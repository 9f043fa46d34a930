"""Running a sealed plan: units of work, workers, progress and the finished bundle."""
