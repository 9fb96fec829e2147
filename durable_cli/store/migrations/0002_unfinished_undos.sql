-- Attempts that ended in a FatalError before the step was last reopened. Any other attempt may have had an effect.
ALTER TABLE operations ADD COLUMN refusals INTEGER;
UPDATE operations SET refusals = counted.refusals - coalesce(json_array_length(error, '$.classes') > 0, 0)
FROM (
    SELECT run, number, count(*) AS refusals FROM attempts
    WHERE json_array_length(error, '$.classes') > 0 GROUP BY run, number
) AS counted
WHERE operations.run = counted.run AND operations.number = counted.number;
-- A run that is in the middle of its undos has to replay them as they were recorded.
UPDATE operations SET refusals = attempts - 1
WHERE kind = 'step' AND json_array_length(error, '$.classes') > 0 AND run IN (
    SELECT seq FROM runs WHERE finished_at IS NULL AND EXISTS (
        SELECT 1 FROM operations AS later WHERE later.run = seq AND role IS NOT NULL AND NOT superseded));

-- From here on, `undoable` is 0 for a step that a retry found to lie before the point of no return, and 2 for
-- one whose name another step with an undo had too.
-- `superseded` is 2 for a step or child that keeps its place until the body asks for its replacement.

-- How many steps an ended run should have undone and did not, until a person has dealt with them.
ALTER TABLE runs ADD COLUMN not_undone INTEGER;
UPDATE runs SET not_undone = (length(error) - length(replace(error, 'not undone: step', ''))) / length('not undone: step')
WHERE status IN ('failed', 'cancelled') AND instr(error, 'not undone: step');
CREATE INDEX runs_not_undone ON runs (not_undone) WHERE not_undone IS NOT NULL;

UPDATE runs SET cut = json_remove(cut, '$.was_blocked') WHERE cut IS NOT NULL;

-- The task or fan that asked for an operation: '' for the body's own task. NULL where that is not known.
ALTER TABLE operations ADD COLUMN branch TEXT;

-- The arguments with which a step acted, or may have, where a retry has since given it others.
ALTER TABLE operations ADD COLUMN first_input TEXT;
-- The defaults with which it did, of those that its undo is given.
ALTER TABLE operations ADD COLUMN defaults TEXT;
-- Of a wait for a request: whether the body has replied to it or refused it.
ALTER TABLE operations ADD COLUMN answer TEXT;
-- Of a wait for a signal: the one that it has read, whose key a retry may have to free.
ALTER TABLE operations ADD COLUMN message INTEGER;
