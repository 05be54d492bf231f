ALTER TABLE outbox ADD COLUMN trace jsonb;
