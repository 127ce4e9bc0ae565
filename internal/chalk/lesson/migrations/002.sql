-- The report card asks for the last few days.
CREATE INDEX sessions_by_start ON sessions (started_ms);
