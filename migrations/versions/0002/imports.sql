CREATE INDEX imported_records_workspace_id_fingerprint_idx ON imported_records (workspace_id, fingerprint)
WHERE fingerprint IS NOT NULL;
