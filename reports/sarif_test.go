package reports

import (
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"ddlgate/parser"
	"ddlgate/rules"
)

// dig follows a path such as "runs.0.results" through decoded JSON, whose values have no one type.
func dig(value any, path string) any {
	for key := range strings.SplitSeq(path, ".") {
		if object, ok := value.(map[string]any); ok {
			value = object[key]
			continue
		}
		list, _ := value.([]any)
		i, err := strconv.Atoi(key)
		if err != nil || i >= len(list) {
			return nil
		}
		value = list[i]
	}
	return value
}

func TestSARIFHasWhatCodeScanningRequires(t *testing.T) {
	r := flagged("a:b/7 é#%.sql", "\nDROP TABLE /* 😀 */ events")
	f := &r.Findings[0]
	f.Message, f.Fix = "ON CLUSTER '{cluster}' [a](b)", []rules.Edit{{Span: parser.Span{Start: f.Span.End, End: f.Span.End}, Text: " SYNC"}}
	log := decoded[any](t, r, SARIF)
	const result, place = "runs.0.results.0.", "runs.0.results.0.locations.0.physicalLocation."
	const replacement = result + "fixes.0.artifactChanges.0.replacements.0."
	for path, want := range map[string]any{
		"version": "2.1.0", "$schema": sarifSchema, "runs.0.tool.driver.name": "ddlgate", "runs.0.columnKind": "unicodeCodePoints",
		"runs.0.invocations.0.executionSuccessful": true,
		result + "ruleId":                          "unparsed", result + "level": "error",
		result + "message.text":        "ON CLUSTER '{{cluster}}' [a]\\x28b)\ndo this\n  SELECT 1;",
		place + "artifactLocation.uri": "a%3Ab/7%20%C3%A9%23%25.sql",
		place + "region.startLine":     2.0, place + "region.startColumn": 20.0, place + "region.endLine": 2.0, place + "region.endColumn": 26.0,
		replacement + "deletedRegion.startColumn": 26.0, replacement + "deletedRegion.endColumn": 26.0, replacement + "insertedContent.text": " SYNC",
	} {
		if got := dig(log, path); got != want {
			t.Errorf("%s is %#v, want %#v", path, got, want)
		}
	}
	if dig(log, result+"partialFingerprints."+sarifFingerprint) == nil {
		t.Error("there is no fingerprint")
	}
	descriptors := dig(log, "runs.0.tool.driver.rules").([]any)
	if id := dig(descriptors[int(dig(log, result+"ruleIndex").(float64))], "id"); id != "unparsed" {
		t.Errorf("ruleIndex leads to %v", id)
	}
	for i, rule := range rules.All() {
		for _, path := range []string{"id", "shortDescription.text", "fullDescription.text", "help.text", "help.markdown"} {
			text, _ := dig(descriptors[i], path).(string)
			if text == "" || !strings.HasPrefix(path, "help") && utf8.RuneCountInString(text) > 1024 {
				t.Errorf("%s has the %s %q", rule.ID, path, text)
			}
		}
		if dig(descriptors[i], "defaultConfiguration.level") == string(rules.Off) {
			t.Errorf("%s has a level that SARIF lacks", rule.ID)
		}
	}
}

func TestSARIFWithoutFindingsHasAnEmptyList(t *testing.T) {
	if results, ok := dig(decoded[any](t, &Report{}, SARIF), "runs.0.results").([]any); !ok || len(results) != 0 {
		t.Errorf("results is %#v", results)
	}
}

func TestSARIFKeepsTheWorstOfTooManyResults(t *testing.T) {
	r := flagged("1.sql", strings.Repeat("DROP TABLE t;\n", sarifMaxResults+2))
	for i := range sarifMaxResults + 1 {
		r.Findings[i].Severity = rules.Note
	}
	run := decoded[sarifLog](t, r, SARIF).Runs[0]
	if len(run.Results) != sarifMaxResults || run.Results[0].Level != rules.Error {
		t.Errorf("%d results, the first a %s", len(run.Results), run.Results[0].Level)
	}
	if said := run.Invocations[0].Notifications[0].Message.Text; !strings.HasPrefix(said, "2 findings") {
		t.Errorf("the notification is %q", said)
	}
}
