"""Apps that use only the public protocol. Copy this folder anywhere and they still run."""
