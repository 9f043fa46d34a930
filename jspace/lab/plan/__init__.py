"""The lab's plan and its profiles."""
