"""Plans and seals, for any kind of study."""
