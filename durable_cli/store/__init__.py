"""All the SQL: one module a table, and the numbered migrations. Every function takes a transaction."""
