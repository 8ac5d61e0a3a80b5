package reports

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"
	"pgregory.net/rapid"

	"ddlgate/estimator"
	"ddlgate/parser"
	"ddlgate/rules"
)

var (
	htmlCode = regexp.MustCompile(`(?s)<code>.*?</code>|<pre>.*?</pre>`)
	htmlTag  = regexp.MustCompile(`<[^>]*>`)
)

// outsideCode renders the Markdown as GitHub does, and returns the HTML without its code.
func outsideCode(t rapid.TB, r *Report) string {
	var out strings.Builder
	renderer := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	if err := renderer.Convert([]byte(written(t, r, Markdown)), &out); err != nil {
		t.Fatal(err)
	}
	return htmlCode.ReplaceAllString(out.String(), "")
}

func TestMarkdownKeepsTextAsText(t *testing.T) {
	want := htmlTag.FindAllString(outsideCode(t, saying("word")), -1)
	rapid.Check(t, func(t *rapid.T) {
		page := outsideCode(t, saying(awkwardText.Draw(t, "text")))
		if got := htmlTag.FindAllString(page, -1); !slices.Equal(got, want) {
			t.Fatalf("the text changed the markup:\n%s", page)
		}
		// GitHub looks for these after rendering.
		if text := htmlTag.ReplaceAllString(page, ""); strings.ContainsAny(text, "@#$") || strings.Contains(text, ":smile:") {
			t.Fatalf("a mention, reference or emoji is outside code:\n%s", page)
		}
	})
}

func TestMarkdownCostTable(t *testing.T) {
	r := flagged("1.sql", "DROP TABLE a;\nDROP TABLE b;\nDROP TABLE c;\nDROP TABLE d;")
	if out := written(t, r, Markdown); strings.Contains(out, "Cost") {
		t.Errorf("a cost without a server:\n%s", out)
	}
	for i, e := range []estimator.Estimate{
		{Total: &estimator.Figures{Parts: 2, Rows: 1500, WriteBytes: 1 << 20}},
		{Total: &estimator.Figures{Parts: 9, Rows: 10, WriteBytes: 3 << 30}, Precision: estimator.Bound, Removal: estimator.Unknown, Reason: "no probe"},
		{Hosts: []estimator.HostEstimate{{Host: &estimator.Host{Address: "ch2:9000", Fault: "down"}}}},
	} {
		e.Table = parser.Name{Database: "shop", Table: r.Statements[i].Step.Target.Table}
		r.Statements[i].Step.Estimate = &e
	}
	r.Verdict = "refused"
	const want = "**Verdict:** refused\n\n4 statements in 1 file: 4 errors.\n\n| Statement | Findings | Cost |\n| --- | --- | --- |\n" +
		"| `1.sql:1`<br>`DROP TABLE a` | **error** `unparsed` | 2 parts, writes 1.0 MiB |\n" +
		"| `1.sql:2`<br>`DROP TABLE b` | **error** `unparsed` | at most 9 parts, writes at most 3.0 GiB |\n" +
		"| `1.sql:3`<br>`DROP TABLE c` | **error** `unparsed` | not known<br>not read: `ch2:9000` |\n" +
		"| `1.sql:4`<br>`DROP TABLE d` | **error** `unparsed` |  |\n\n" +
		"<details><summary>Cost in detail</summary>\n\n`1.sql:2`: at most 9 parts, writes at most 3.0 GiB (no probe)\n"
	if out := written(t, r, Markdown); !strings.Contains(out, want) || !strings.HasSuffix(out, "</details>\n") {
		t.Errorf("got:\n%s\nwant the start:\n%s", out, want)
	}
}

func TestMarkdownProse(t *testing.T) {
	for text, want := range map[string]string{
		"this rewrites shop.events_v2 (71% of it), so wait": "this rewrites shop.events_v2 (71% of it), so wait",
		"run `ddlgate lint --fix`, or use --by-partition.":  "run `ddlgate lint --fix`, or use `--by-partition`.",
		"ask @team <b> now": "ask `@team <b>` now",
		"a`b":               "`` a`b ``",
	} {
		if got := markdownProse(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestMarkdownFitsInAComment(t *testing.T) {
	huge := saying(strings.Repeat("`@a ", 50_000))
	r := flagged("1.sql", strings.Repeat("DROP TABLE t;\n", 3000))
	r.Queue, r.Verdict, r.Since, r.Notices = huge.Queue, huge.Verdict, huge.Since, slices.Repeat([]string{"a notice"}, 3000)
	for i, s := range r.Statements {
		s.Outcome, r.Findings[i].Severity, s.Step.Estimate = Done, rules.Warning, huge.Statements[0].Step.Estimate
	}
	r.Statements[2999].Outcome, r.Findings[2999].Severity = Failed, rules.Error
	out := written(t, r, Markdown)
	if len(out) > 65_536 {
		t.Errorf("%d bytes", len(out))
	}
	for _, want := range []string{"| `1.sql:3000`<br>`DROP TABLE t` | **error** `unparsed` |", " | failed |", "#### `1.sql:3000`\n- **error**", " statements. `--format json` lists all"} {
		if !strings.Contains(out, want) {
			t.Errorf("it lacks %q", want)
		}
	}
}
