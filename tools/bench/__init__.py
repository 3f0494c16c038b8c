"""The benchmark. Each suite is a module here whose `measure()` returns a list of rows."""
