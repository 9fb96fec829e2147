-- The input's type as plain data, by which clients check a start. NULL until an engine has loaded the workflow again.
ALTER TABLE workflows ADD COLUMN input_type TEXT;
ALTER TABLE workflows ADD COLUMN on_event TEXT;
ALTER TABLE workflows DROP COLUMN stored_input_schema;

-- An engine erases an input that may hold a secret. The event or the schedule that it came from holds the same text.
CREATE TRIGGER erase_source_of_input AFTER UPDATE OF input ON inputs
WHEN new.input = '"erased, because it may have held a secret"' BEGIN
    UPDATE inputs SET fingerprint = NULL WHERE run = new.run;
    UPDATE schedules SET data = new.input
    WHERE name = (SELECT schedule FROM runs WHERE seq = new.run) AND data = old.input;
    UPDATE events SET data = new.input WHERE data = old.input AND name IN (
        SELECT on_event FROM workflows WHERE name = (SELECT workflow FROM runs WHERE seq = new.run));
END;

-- Likewise a message that is set aside, which its problem then says.
CREATE TRIGGER erase_message AFTER UPDATE OF problem ON inbox
WHEN new.problem LIKE '%erased, because it may have held a secret' BEGIN
    UPDATE inbox SET data = '"erased, because it may have held a secret"' WHERE id = new.id;
    UPDATE events SET data = '"erased, because it may have held a secret"'
    WHERE new.kind = 'event' AND id = CAST(substr(new.key, length('event:') + 1) AS INTEGER);
END;
