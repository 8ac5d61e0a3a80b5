-- Keep one week of events. This is the statement that blocks the DDL queue for hours.
ALTER TABLE shop.events ON CLUSTER '{cluster}' MODIFY TTL dt + INTERVAL 1 WEEK;
