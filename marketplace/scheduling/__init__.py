"""Calling apps' tools when their schedules say so, and what owners and developers can do about that."""
