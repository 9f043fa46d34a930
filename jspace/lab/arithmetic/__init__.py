"""Problems, samplers, arms, panels and scoring: everything about the task, and no model."""
