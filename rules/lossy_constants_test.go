package rules

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"testing"
)

// TestConstants takes every constant to every column of its kind in every way. Exactly those are reported that the server accepts, and stores as another value.
func TestConstants(t *testing.T) {
	s, price := newSandbox(t), regexp.MustCompile(`19\.99`)
	ways := []string{
		"INSERT INTO t VALUES (1, %s)", "INSERT INTO t SELECT 1, %s", "ALTER TABLE t UPDATE c = %s WHERE 1 SETTINGS mutations_sync = 1",
		"ALTER TABLE t MODIFY COLUMN c DEFAULT %s; INSERT INTO t (id) VALUES (1)",
	}
	for types, constants := range map[string]string{
		"UInt8|Nullable(Int8)|Int64|UInt64":     "0|127|128|255|256|-1|-128|-129|1.5|2.0|'300'|9223372036854775808",
		"Decimal(9, 2)|Decimal(18, 4)":          "1|0.5|0.29|19.99|1.1|-4.35|1.234|'19.99'|'1.234'|toDecimal64(19.99, 2)|toDecimal128('19.99', 2)|CAST(19.99 AS TYPE)|if(1, 19.99, 19.99)",
		"Date|Date32|Nullable(DateTime('UTC'))": "'1800-01-01'|'1968-05-01'|'1970-01-01'|'2024-02-30'|'2106-02-07'|'2149-06-06'|'2199-12-31'|'2999-12-31'",
	} {
		for kind := range strings.SplitSeq(types, "|") {
			table := "CREATE OR REPLACE TABLE t (id UInt8, c " + kind + ") ENGINE = MergeTree ORDER BY id"
			for constant := range strings.SplitSeq(constants, "|") {
				for _, way := range ways {
					sql := fmt.Sprintf(way, strings.Replace(constant, "TYPE", kind, 1))
					if s.run(table + "; INSERT INTO t (id) VALUES (0)"); !s.accepts(sql) {
						continue
					}
					meant, stored := cmp.Or(price.FindString(constant), strings.Trim(constant, "'")), strings.TrimSuffix(s.value("SELECT toString(c) FROM t ORDER BY id DESC LIMIT 1"), " 00:00:00")
					a, isNumber := new(big.Rat).SetString(meant)
					b, _ := new(big.Rat).SetString(stored)
					kept := meant == stored || isNumber && b != nil && a.Cmp(b) == 0
					if kept == fires("lossy-conversion", table, sql) {
						t.Errorf("a %s stores %s after %s, and the rule says otherwise", kind, stored, sql)
					}
				}
			}
		}
	}
}

func (s sandbox) accepts(script string) bool {
	for sql := range strings.SplitSeq(script, "; ") {
		if _, err := s.node.Query(s.t.Context(), sql, s.params...); err != nil {
			return false
		}
	}
	return true
}
