"""Tables in, conclusions out. It does no IO, and `execute` and `verify` both call it."""
