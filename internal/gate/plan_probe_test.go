package gate

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"ddlgate/estimator"
	"ddlgate/internal/chtest"
	"ddlgate/internal/cluster"
	"ddlgate/rules"
)

// scans counts the probes that have read a table of the database.
func (p planner) scans() uint64 {
	p.node.Exec(p.t, "SYSTEM FLUSH LOGS")
	return p.number(`SELECT count() FROM system.query_log WHERE type = 'QueryStart' AND query LIKE '%_probed\\_rows%'
		AND query NOT LIKE '%query_log%' AND position(query, currentDatabase() || '.') > 0`)
}

// countsExactly wants the estimate of a DELETE from t to be the server's own count.
func (p planner) countsExactly(where string) {
	p.t.Helper()
	want := p.number("SELECT count() FROM t WHERE " + where)
	if r := p.plan("ALTER TABLE t DELETE WHERE " + where); r.last().Total.RowsRemoved != want || r.last().Removal != estimator.Exact {
		p.t.Errorf("%s: want exactly %d rows:\n%s", where, want, r)
	}
}

func TestProbesCountWhatTheServerWould(t *testing.T) {
	p := modernPlanner(t)
	p.exec(monthly + `ALTER TABLE t ADD COLUMN twice UInt64 ALIAS id * 2, ADD COLUMN tags Array(UInt8) DEFAULT [c1, 99],
ADD COLUMN pair Tuple(a UInt8, b UInt8) DEFAULT (c1, 0), ADD COLUMN ` + "`odd name` Nullable(UInt8)" + ` DEFAULT nullIf(c1, 3)`)
	for _, where := range []string{
		"id BETWEEN 5 AND 9 OR NOT c1 != 2", "id NOT BETWEEN 5 AND 39000", "c1 IN (1)", "(c1, id) IN ((1, 1), (2, 2))", "(c1, id) IN ((1, 1))",
		"c1 GLOBAL NOT IN (1, 2)", "s LIKE 'A%' AND s NOT ILIKE '_b%'", `s LIKE '%\_%' OR s = 'it''s; -- no'`, "LOWER(SUBSTRING(s FROM 1 FOR 1)) = 'f'",
		"dt < now() - INTERVAL 3 MONTH", "toDate(dt) >= today() - 65", "CASE c1 WHEN 1 THEN 1 ELSE 0 END", "c1 = 1 ? id < 100 : false",
		"twice < 10", "arrayExists(x -> x = twice, tags)", "tags[1] = 4", "pair.a = 1", "pair.1 = 2", "`odd name` IS NULL", "`odd name` > 7",
		"t.c1 = 1", "CAST(c1 AS String) = '1' OR id::UInt8 = 0x10", "id % 7 = -(-3) -- a comment\n", "n > 4e9", "_part LIKE '%_1_1_0'",
		"toYYYYMM(dt) = toYYYYMM(now() - INTERVAL 1 MONTH) AND c1 = 1",
	} {
		p.countsExactly(where)
	}
}

func TestWhatReachesOutsideIsNeverProbed(t *testing.T) {
	p := modernPlanner(t)
	own := "toOwn_" + p.database
	p.exec(monthly + fmt.Sprintf(`CREATE TABLE ids (id UInt64, v UInt8) ENGINE = Memory;
CREATE DICTIONARY d (id UInt64, v UInt8) PRIMARY KEY id SOURCE(CLICKHOUSE(TABLE 'ids')) LAYOUT(FLAT()) LIFETIME(0);
CREATE FUNCTION %[2]s AS x -> x + sleep(0);
ALTER TABLE t ADD COLUMN looked UInt8 ALIAS dictGet('%[1]s.d', 'v', id), ADD COLUMN deeper UInt8 ALIAS looked + 1,
  ADD COLUMN late UInt8 DEFAULT dictGet('%[1]s.d', 'v', id)`, p.database, own))
	for _, where := range []string{
		"id IN (SELECT id FROM ids)", "id = (SELECT 1)", "EXISTS (SELECT 1)", "id IN ids", "id IN (ids)", "in(id, ids)", "id GLOBAL IN " + p.database + ".ids",
		"id IN numbers(5)", "dictGet('d', 'v', id) = 1", "sleep(0) = 1", "sleepEachRow(0) = 1", own + "(id) = 1", "TOYYYYMM(dt) = 1",
		"looked = 1", "deeper = 1", "late = 1", "file('a.txt') = s", "hostName() = s", "has(range(id), 5)", "id = {id:UInt64}",
		"arrayExists(x -> arrayExists(y -> x = y, [1]), [id])", "dt > now() - INTERVAL 'sleep(0) DAY'", "ids = 1",
		"isNull(CAST(s, 'AggregateFunction(uniq, String)'))", "CAST(s AS FixedString(16000000)) = ''", "CAST(s, concat('Str', 'ing')) = ''",
	} {
		r := p.plan("ALTER TABLE t DELETE WHERE " + where)
		if e := r.last(); e.Precision != estimator.Bound || e.Total.RowsRemoved != 40000 || !strings.Contains(e.Reason, "never probed") {
			t.Errorf("%s: want a bound:\n%s", where, r)
		}
	}
	p.plan("ALTER TABLE t MODIFY TTL dt + toIntervalDay(dictGet('d', 'v', id))").finds("ttl-expires-data", rules.Warning, "could not check", "dictGet")
	// The harmless half still narrows it, through the index alone.
	r := p.plan("ALTER TABLE t DELETE WHERE id = 5 AND n IN (SELECT id FROM ids)")
	if e := r.last(); e.Total.Parts != 1 || e.Total.RowsRemoved > 10000 || string(r.estimateJSON()["exact"]) != "false" {
		t.Error(r)
	}
	if scans := p.scans(); scans != 0 {
		t.Errorf("%d probes ran", scans)
	}
	if p.plan("ALTER TABLE t DELETE WHERE c1 = 1"); p.scans() != 1 {
		t.Error("the count of probes misses one that ran")
	}
}

func TestAFailingProbeShowsNoStoredValue(t *testing.T) {
	p := modernPlanner(t)
	p.exec("CREATE TABLE t ENGINE = MergeTree ORDER BY tuple() AS SELECT 'confidential' AS s")
	r := p.plan("ALTER TABLE t DELETE WHERE toUInt8(s) = 1").exits(Refused, "at most", "the condition fails on "+p.node.Addr()+" with code 6")
	if strings.Contains(r.String()+r.render("json"), "confidential") {
		t.Error(r)
	}
}

func TestNoProbeGivesABound(t *testing.T) {
	p := modernPlanner(t)
	p.exec(monthly)
	p.live.Probes.Off = true
	oldest := p.node.Value(t, "SELECT min(_partition_id) FROM "+p.database+".t")
	for sql, want := range map[string]struct {
		parts     int
		precision estimator.Precision
	}{
		"DELETE WHERE c1 = 1":                                   {4, estimator.Bound},
		"DELETE WHERE id = 5":                                   {1, estimator.Bound},
		"DELETE WHERE id = 99999":                               {0, estimator.Exact},
		"DELETE WHERE toYYYYMM(dt) = " + oldest:                 {1, estimator.Exact},
		"DELETE WHERE toYYYYMM(dt) = " + oldest + " AND c1 = 1": {1, estimator.Bound},
		"MODIFY TTL dt + INTERVAL 10 YEAR":                      {4, estimator.Exact},
		"MODIFY TTL dt + INTERVAL 3 MONTH":                      {4, estimator.Bound},
	} {
		r := p.plan("ALTER TABLE t " + sql)
		if e := r.last(); e.Total.Parts != want.parts || e.Precision != want.precision || e.Precision == estimator.Bound && !strings.Contains(r.String(), "at most") {
			t.Errorf("%s: want %v:\n%s", sql, want, r)
		}
	}
	p.plan("ALTER TABLE t MODIFY COLUMN s UInt8").finds("failing-conversion", rules.Warning, "--no-probe")
	if scans := p.scans(); scans != 0 {
		t.Errorf("%d probes ran", scans)
	}
}

// leastGrants are those of docs/estimates.md.
var leastGrants = []string{
	"GRANT SELECT ON shop.*", "GRANT SHOW TABLES, REMOTE ON *.*",
	"GRANT SELECT ON system.clusters", "GRANT SELECT ON system.macros", "GRANT SELECT ON system.parts", "GRANT SELECT ON system.parts_columns",
	"GRANT SELECT ON system.projection_parts", "GRANT SELECT ON system.data_skipping_indices", "GRANT SELECT ON system.mutations",
	"GRANT SELECT ON system.replicas", "GRANT SELECT ON system.disks", "GRANT SELECT ON system.server_settings",
	"GRANT SELECT ON system.merge_tree_settings", "GRANT SELECT ON system.row_policies", "GRANT SELECT ON system.part_log",
	"GRANT SELECT ON system.zookeeper", "GRANT SELECT ON system.distributed_ddl_queue", "GRANT SELECT ON system.merges",
	"GRANT SELECT ON system.processes", "GRANT SELECT ON system.metrics",
}

func grantsWithout(word string) (grants []string) {
	for _, grant := range leastGrants {
		if !strings.HasSuffix(grant, word) {
			grants = append(grants, grant)
		}
	}
	return grants
}

// withUsers starts two shards that hold shop.t, with users of many kinds.
func withUsers(t *testing.T) *chtest.Cluster {
	t.Helper()
	c := chtest.NewModern(t, chtest.Options{Shards: 2, Users: func(*chtest.Node) string {
		return `<profiles><hasty><materialize_ttl_after_modify>0</materialize_ttl_after_modify></hasty>
<narrow><additional_table_filters>{'shop.t': 'id &lt; 100'}</additional_table_filters></narrow>
<setter><readonly>2</readonly></setter><cut><readonly>1</readonly><max_rows_to_read>30000</max_rows_to_read><read_overflow_mode>break</read_overflow_mode></cut></profiles>` +
			chtest.UserXML("reader", "secret", "readonly", leastGrants...) + chtest.UserXML("hasty", "secret", "hasty") + chtest.UserXML("cut", "secret", "cut") +
			chtest.UserXML("setter", "secret", "setter", leastGrants...) +
			chtest.UserXML("narrow", "secret", "narrow") + chtest.UserXML("partless", "secret", "readonly", grantsWithout("system.parts")...) +
			chtest.UserXML("diskless", "secret", "readonly", grantsWithout("system.disks")...) +
			chtest.UserXML("blind", "secret", "readonly", append(grantsWithout("shop.*"), "GRANT SHOW ON shop.*")...) +
			strings.Replace(chtest.UserXML("tenant", "secret", "default"), "</tenant>", "<databases><shop><t><filter>id &lt; 100</filter></t></shop></databases></tenant>", 1)
	}})
	for _, node := range c.Nodes {
		node.Exec(t, "CREATE DATABASE shop")
		plannerOn(t, node, "shop").exec(monthly + "ALTER TABLE t ADD " + onS + ", ADD PROJECTION p (SELECT c1, count() GROUP BY c1)")
	}
	return c
}

func TestUsersAndProtocols(t *testing.T) {
	c := withUsers(t)
	node, authority := c.Nodes[0], chtest.NewAuthority(t)
	as := func(t *testing.T, user string) planner {
		p := plannerOn(t, node, "shop")
		p.live.Connection.User, p.live.Connection.Password = user, "secret"
		return p
	}
	const deletion = "ALTER TABLE t ON CLUSTER '{cluster}' DELETE WHERE c1 = 1"

	for name, dsn := range map[string]string{
		"native": "clickhouse://" + node.Addr(), "HTTP": "http://" + node.HTTPAddr(),
		"TLS":   "clickhouse://" + authority.NewProxy(t, node.Addr()).Addr() + "?secure=true",
		"HTTPS": "https://" + authority.NewProxy(t, node.HTTPAddr()).Addr(),
	} {
		t.Run("a read-only user with the least grants, over "+name, func(t *testing.T) {
			p := as(t, "reader")
			p.live.Connection = cluster.Options{DSN: dsn, User: "reader", Password: "secret", Database: "shop"}
			p.live.Connection.TLS.CAFile = map[string]string{"TLS": authority.CAFile, "HTTPS": authority.CAFile}[name]
			r := p.plan("ALTER TABLE t ON CLUSTER main UPDATE n = 0 WHERE id = 5;"+deletion).exits(Refused).finds("disk-space", rules.Off)
			if e := r.last(); len(e.Hosts) != 2 || e.Total.Parts != 8 || e.Total.RowsRemoved != 8000 || e.Precision != estimator.Exact {
				t.Error(r)
			}
		})
	}
	t.Run("a missing grant is named", func(t *testing.T) {
		r := as(t, "partless").plan(deletion).exits(Unchecked, "ON system.parts TO partless")
		if r.estimateJSON()["parts"] != nil {
			t.Errorf("what was not read has a figure:\n%s", r.render("json"))
		}
		as(t, "diskless").plan(deletion).finds("disk-space", rules.Warning, "ON system.disks TO diskless")
		as(t, "blind").plan(deletion).exits(Refused, "at most", "ON shop.t TO blind")
	})
	t.Run("the profile's settings count", func(t *testing.T) {
		r := as(t, "hasty").plan("ALTER TABLE t MODIFY TTL dt + INTERVAL 3 MONTH").finds("ttl-materialize", rules.Off).finds("ttl-expires-data", rules.Warning)
		if r.last().Total.WriteBytes != 0 {
			t.Error(r)
		}
	})
	t.Run("a count that would be cut short is a bound", func(t *testing.T) {
		as(t, "cut").plan("ALTER TABLE t DELETE WHERE c1 = 1").exits(Refused, "at most 40,000 rows", "read_overflow_mode")
		as(t, "narrow").plan("ALTER TABLE t DELETE WHERE c1 = 1").exits(Refused, "removes 4,000 rows")
		as(t, "tenant").plan("ALTER TABLE t DELETE WHERE c1 = 1").exits(Refused, "at most 40,000 rows", "row policy")
	})
	t.Run("a copy that would lack hidden rows is not approved", func(t *testing.T) {
		for user, exit := range map[string]Exit{"tenant": Unchecked, "narrow": Unchecked, "hasty": Approved} {
			as(t, user).plan("CREATE TABLE copy ENGINE = Memory AS SELECT id FROM t").exits(exit)
		}
	})
	for _, user := range []string{"hasty", "reader", "setter"} {
		t.Run("the limits hold for "+user, func(t *testing.T) {
			p := as(t, user)
			p.live.Probes.Bytes = 600_000
			r := p.plan("ALTER TABLE t ON CLUSTER main DELETE WHERE s LIKE '%AB%'").exits(Refused, "--probe-bytes", "at most 80,000 rows")
			if r.last().Precision != estimator.Bound {
				t.Error(r)
			}
			if r := p.plan("ALTER TABLE t ON CLUSTER main DELETE WHERE id = 5 AND s != ''"); r.last().Precision != estimator.Exact {
				t.Errorf("the index brings this under the limit:\n%s", r)
			}
			p.live.Probes.Off = true
			for _, on := range []string{"", "ON CLUSTER main"} {
				if r := p.plan("ALTER TABLE t " + on + " DELETE WHERE id = 5"); r.last().Total.Parts != len(r.last().Hosts) {
					t.Errorf("the index leaves one part on each host:\n%s", r)
				}
			}
			p.live.Probes = cluster.ProbeLimits{Time: time.Nanosecond}
			p.plan(deletion).exits(Refused, "--probe-time", "at most")
		})
	}
	t.Run("a host that is down is named", func(t *testing.T) {
		down := c.Nodes[1]
		down.Stop(t)
		p := as(t, "hasty")
		p.options.Allow = []string{"delete-mutation", "unbounded-mutation"}
		if r := p.plan(deletion).exits(Unchecked, "not read: "+down.Addr()); r.last().Total != nil || r.last().Hosts[0].Figures.RowsRemoved != 4000 {
			t.Error(r)
		}
		p.plan("CREATE TABLE u ON CLUSTER main AS t").exits(Unchecked, down.Addr())
		p.live.Connection.SkipHosts = []string{down.Addr()}
		if r := p.plan(deletion).exits(Approved, down.Addr()+" was left out"); r.estimateJSON()["rows_removed"] != nil {
			t.Errorf("a skipped shard counts as zero:\n%s", r.render("json"))
		}
	})
}

func TestUsualPredicatesAreProbed(t *testing.T) {
	p := modernPlanner(t)
	p.exec(monthly)
	var terms []string
	for unit := range strings.FieldsSeq("Second Minute Hour Day Week Month Quarter Year") {
		terms = append(terms, fmt.Sprintf("dt + INTERVAL 1 %[1]s < now() OR add%[1]ss(dt, 1) < subtract%[1]ss(now(), 1)", unit))
	}
	for _, where := range []string{
		strings.Join(terms, " OR "), "dt < date_sub(DAY, 40, now())", "dt < DATE_ADD(now(), INTERVAL -40 DAY)", "dateDiff('day', dt, now()) > 70",
		"date_diff(day, dt, now()) > 70", "EXTRACT(DAY FROM dt) = 1", "age('day', dt, now()) > 70", "dt < toDateTime64('2030-01-01', 3, 'UTC')",
		"dt < timestamp('2030-01-01')", "dt < DATE '2030-01-01'", "toStartOfInterval(dt, INTERVAL 1 HOUR) = dt", "s || 'x' LIKE 'A%'", "s REGEXP '^A'",
		"extract(second from dt) = 7", "extract(s, '^A') = 'A'", "dt > date_sub(MONTH, 3, now())", "c1 IS NOT NULL AND id DIV 2 = 1",
		"mapContainsKey(map(s, 1), 'x')", "notEmpty(arrayIntersect([c1], [1, 2]))", "CHAR_LENGTH(s) = 32", "isZeroOrNull(c1)",
	} {
		p.countsExactly(where)
	}
}
