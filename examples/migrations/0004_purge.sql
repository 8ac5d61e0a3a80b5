-- Remove test traffic. No key narrows the search, so every part is read, and most are rewritten.
ALTER TABLE shop.events ON CLUSTER '{cluster}' DELETE WHERE kind = 'test';
