"""The results folder and its inventory, for any kind of study."""
