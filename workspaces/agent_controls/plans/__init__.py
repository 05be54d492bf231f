"""The parts of a plan: its shape, its references, and steps that repeat."""
