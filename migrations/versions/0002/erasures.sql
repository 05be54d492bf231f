CREATE TABLE open_erasures (
    workspace_id uuid NOT NULL,
    id uuid NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    contact_id uuid NOT NULL,
    person_id uuid NOT NULL,
    sealed_mentions varchar NOT NULL,
    up_to uuid NOT NULL,
    looking_again boolean NOT NULL,
    searched text[] NOT NULL,
    reached uuid,
    entries_erased bigint NOT NULL,
    PRIMARY KEY (workspace_id, id)
);
CALL isolate('open_erasures');
