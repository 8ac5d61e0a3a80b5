package journal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The files in testdata were written by the program. They never change: every later release must open them.
const (
	serverV1  = "testdata/v1-server.jsonl"
	clusterV1 = "testdata/v1-cluster.jsonl"
	clusterV2 = "testdata/v2-cluster.jsonl"
)

func contents(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func describe(j *Journal) (lines []string) {
	for _, file := range j.Files() {
		if j.Baselined(file) {
			lines = append(lines, file+" baseline")
		}
		for _, a := range j.Attempts(file) {
			lines = append(lines, strings.Join(strings.Fields(fmt.Sprint(file, " ", a.Statement, " ", a.Step, " ", a.State, " ", strings.Join(a.Entries, " "))), " "))
		}
	}
	return lines
}

func TestEveryVersionOpensWhole(t *testing.T) {
	for path, want := range map[string][]string{
		serverV1: {
			"m/1_table.sql baseline", "m/2_count.sql 1 done", "m/2_count.sql 1 partition:0 done", "m/2_count.sql 1 partition:1 done",
			"m/2_count.sql 2 done", "m/2_count.sql 3 failed",
		},
		clusterV1: {"m/1_y.sql 1 queued query-0000000003"},
		clusterV2: {
			"m/1_column.sql 1 done query-0000000234", "m/2_hosts.sql 1 done", "m/2_hosts.sql 1 @127.0.0.1:22001 done",
			"m/2_hosts.sql 1 @127.0.0.1:22003 done", "m/3_count.sql 1 ran query-0000000235",
		},
	} {
		j, err := Read(path)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, describe(j)); diff != "" {
			t.Errorf("%s: %s", path, diff)
		}
		for line := range bytes.Lines(contents(t, path)) {
			decoder := json.NewDecoder(bytes.NewReader(line))
			decoder.DisallowUnknownFields()
			if err := decoder.Decode(&record{}); err != nil {
				t.Errorf("%s loses a field: %v", path, err)
			}
		}
	}
}

func TestAnyTornEndLosesNothingElse(t *testing.T) {
	whole, path := contents(t, clusterV1), filepath.Join(t.TempDir(), "journal")
	for cut := 0; cut < len(whole); cut += 37 {
		for _, tail := range []string{"", "\x00\x00\x00"} {
			records, _, err := decode(whole[:bytes.LastIndexByte(whole[:cut+1], '\n')+1])
			if err != nil {
				t.Fatal(err)
			}
			kept := newJournal("", records)
			torn := string(whole[:cut+1]) + tail
			if whole[min(cut+1, len(whole)-1)] == '\n' && whole[cut] != '\n' {
				continue // the record is whole, but for its line feed
			}
			if err := os.WriteFile(path, []byte(torn), 0o600); err != nil {
				t.Fatal(err)
			}
			j, err := Open(path)
			if err != nil {
				t.Fatalf("cut at %d: %v", cut, err)
			}
			j.run = &Run{Cluster: []string{"a"}}
			err = j.Record(Attempt{Key: Key{File: "z.sql", Statement: 1}, State: Done})
			j.Close()
			again, readErr := Read(path)
			if err != nil || readErr != nil || !strings.HasPrefix(string(contents(t, path)), torn) {
				t.Fatalf("cut at %d: %v, %v", cut, err, readErr)
			}
			if want := append(describe(kept), "z.sql 1 done"); len(describe(again)) != len(want) || !again.Knows("z.sql") {
				t.Fatalf("cut at %d: got %q, want %q", cut, describe(again), want)
			}
		}
	}
}

func TestWhatIsNoWholeJournalIsRefused(t *testing.T) {
	lines := strings.SplitAfter(string(contents(t, serverV1)), "\n")
	for text, want := range map[string]string{
		lines[0] + lines[1][:20] + "\n" + lines[2]:                            "line 2 is damaged",
		lines[0] + strings.Replace(lines[2], `"split"`, `"new"`, 1):           "line 2 is damaged",
		lines[0] + strings.Replace(lines[0], `"version":1`, `"version":3`, 1): "upgrade ddlgate",
		"SELECT 1;\n": "not a journal",
		lines[1]:      "not a journal",
	} {
		if _, _, err := decode([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(contents(f, serverV1))
	f.Add(contents(f, clusterV1))
	f.Fuzz(func(t *testing.T, data []byte) {
		records, _, _ := decode(data)
		j := newJournal("", records)
		for _, file := range j.Files() {
			for _, a := range j.Attempts(file) {
				if a.Statement < 1 || a.State == Queued && a.Position == nil && a.Positions == nil {
					t.Errorf("it took %+v", a)
				}
			}
		}
	})
}
