ALTER TABLE calls ADD COLUMN answered_from TEXT;
