package parser

import (
	"os"
	"strings"
	"testing"
)

// form is a statement that ClickHouse parses, with its kind and commands.
type form struct{ class, sql string }

func readForms(t testing.TB) []form {
	t.Helper()
	data, err := os.ReadFile("testdata/forms.txt")
	if err != nil {
		t.Fatal(err)
	}
	var forms []form
	for line := range strings.Lines(string(data)) {
		if class, sql, ok := strings.Cut(strings.TrimSpace(line), " | "); ok {
			forms = append(forms, form{class, sql})
		}
	}
	return forms
}

func formTexts(t testing.TB) []string {
	t.Helper()
	var texts []string
	for _, f := range readForms(t) {
		texts = append(texts, f.sql)
	}
	return texts
}

func classOf(st *Statement) string {
	class := string(st.Kind)
	for _, cmd := range st.Commands {
		class += " " + string(cmd.Op)
	}
	return class
}

func words(sql string) []string {
	c := lex(sql)
	list := make([]string, len(c.tokens))
	for i := range list {
		list[i] = c.textOf(i)
	}
	return list
}

func TestFormsAreClassified(t *testing.T) {
	for _, form := range readForms(t) {
		for _, sql := range []string{
			form.sql, strings.ToLower(form.sql), strings.Join(words(form.sql), "\n"), strings.Join(words(form.sql), " /* ; */ "),
		} {
			f := Parse("1_a.sql", []byte(sql+";"), Options{})
			if problem := misread(f); problem != "" {
				t.Errorf("%q: %s", sql, problem)
			} else if st := f.Statements[0]; classOf(st) != form.class || st.SQL != sql || f.Text(st.Span) != sql {
				t.Errorf("%q: read as %s, %q; want %s", sql, classOf(st), st.SQL, form.class)
			}
		}
	}
}
