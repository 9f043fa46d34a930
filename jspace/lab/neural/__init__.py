"""Models and what is done to them. The only user of torch; it records, and concludes nothing."""
