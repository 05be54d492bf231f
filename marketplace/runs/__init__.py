"""Runs: jobs that go on after their call has answered, and calls that a schedule makes."""
