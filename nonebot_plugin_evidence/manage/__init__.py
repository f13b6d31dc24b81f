"""What people and the clock do to a memory: edits, undo, erasure, lifetimes and checks."""
