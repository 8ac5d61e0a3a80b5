CREATE TABLE ?DB.totals ?ON_CLUSTER (day Date, n UInt64 CODEC(?CODEC)) ENGINE = SummingMergeTree ORDER BY day

--bun:split

CREATE MATERIALIZED VIEW ?DB.count_orders ?ON_CLUSTER TO ?DB.totals AS
SELECT day, count() AS n FROM ?DB.orders GROUP BY day
