-- So that it can be erased with the contact. The rest of a write-off never changes.
GRANT UPDATE (reason) ON write_offs TO tradehall_serving;
