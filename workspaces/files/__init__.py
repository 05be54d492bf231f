"""Short-lived links that carry files in and out, since a model cannot type one."""
