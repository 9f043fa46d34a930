"""The `replay` check: regenerating rows and bases from the checkpoints. It needs torch."""
