package cluster_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ddlgate/internal/cluster"
)

func TestResolve(t *testing.T) {
	type options = cluster.Options
	for name, test := range map[string]struct{ in, want options }{
		"zero":          {options{}, options{Host: "localhost", Port: 9000, User: "default"}},
		"secure":        {options{Secure: true}, options{Host: "localhost", Port: 9440, User: "default", Secure: true}},
		"http":          {options{DSN: "http://h"}, options{Host: "h", Port: 8123, User: "default", HTTP: true}},
		"https":         {options{DSN: "https://h"}, options{Host: "h", Port: 8443, User: "default", HTTP: true, Secure: true}},
		"host and port": {options{Host: "[::1]:9001"}, options{Host: "::1", Port: 9001, User: "default"}},
		"bare IPv6":     {options{Host: "::1"}, options{Host: "::1", Port: 9000, User: "default"}},
		"whole DSN": {
			options{DSN: "clickhouse://u:p%40ss@h:1/db?secure&skip_verify=true&x-multi-statement=true&compress=lz4"},
			options{Host: "h", Port: 1, User: "u", Password: "p@ss", Database: "db", Secure: true, TLS: cluster.TLS{SkipVerify: true}},
		},
		"credentials as parameters": {
			options{DSN: "tcp://h:1?username=u&password=p@ss&database=db"},
			options{Host: "h", Port: 1, User: "u", Password: "p@ss", Database: "db"},
		},
		"fields override the DSN": {
			options{DSN: "tcp://u:p@h:1/db", Host: "other", Password: "q"},
			options{Host: "other", Port: 1, User: "u", Password: "q", Database: "db"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := test.in.Resolve()
			if err != nil {
				t.Fatal(err)
			}
			test.want.DialTimeout, test.want.ReadTimeout, test.want.WakeTimeout = 5*time.Second, 30*time.Second, 3*time.Minute
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestBadOptionsAreRefusedWithoutThePassword(t *testing.T) {
	for _, options := range []cluster.Options{
		{DSN: "clickhouse://u:sesame%zz@h"},
		{DSN: "clickhouse://u:sesame"},
		{DSN: "clickhouse://u:12/sesame@h"},
		{DSN: "clickhouse://u:12?sesame@h"},
		{DSN: "clickhouse://u:12?a=sesame@h"},
		{DSN: "clickhouse://u:12#sesame@h"},
		{DSN: "u:sesame@h:9000"},
		{DSN: "sesame://h"},
		{DSN: "tcp://h?password=open&sesame"},
		{DSN: "tcp://u:sesame@h?mutations_sync=2"},
		{DSN: "tcp://u:sesame@h?secure=maybe"},
		{DSN: "tcp://u:sesame@a:1,b:2"},
		{Host: "clickhouse://u:sesame@h"},
		{Host: "u:sesame"},
		{Port: 70000},
		{SkipHosts: []string{"no-port"}},
	} {
		if _, err := options.Resolve(); err == nil || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%+v: got %v", options, err)
		}
	}
}

func FuzzDSN(f *testing.F) {
	f.Add("clickhouse://u:p@h:9000/db?secure=1")
	f.Add("https://h?password=x&dial_timeout=3")
	f.Fuzz(func(t *testing.T, dsn string) {
		options, err := cluster.Options{DSN: dsn}.Resolve()
		if err == nil && (options.Host == "" || options.Port < 1 || options.Port > 65535) {
			t.Errorf("accepted as %+v", options)
		}
	})
}

func TestExpand(t *testing.T) {
	server := cluster.Server{Macros: map[string]string{"cluster": "{env}_main", "env": "prod", "loop": "{loop}"}}
	if got, err := server.Expand("{cluster}-2"); got != "prod_main-2" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	for name, want := range map[string]string{"{nope}": "no macro {nope}", "{loop}": "without end"} {
		if _, err := server.Expand(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
