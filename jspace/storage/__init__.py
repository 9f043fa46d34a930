"""Files: atomic writes, confined reads, strict JSON documents and validated tables."""
