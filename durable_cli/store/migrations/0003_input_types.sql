-- The input's type as plain data, by which clients check a start. NULL until an engine has loaded the workflow again.
ALTER TABLE workflows ADD COLUMN input_type TEXT;
ALTER TABLE workflows ADD COLUMN on_event TEXT;
ALTER TABLE workflows DROP COLUMN stored_input_schema;
