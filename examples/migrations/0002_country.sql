ALTER TABLE shop.events ON CLUSTER '{cluster}' ADD COLUMN IF NOT EXISTS country LowCardinality(String)
SETTINGS alter_sync = 2;
