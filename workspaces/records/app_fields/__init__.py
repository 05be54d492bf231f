"""The fields that apps keep on records. They have tables of their own, which no other writer of `custom` touches."""
