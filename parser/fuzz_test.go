package parser

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

var awkwardSeeds = []string{
	"a..1 1e+ 0x 1_a .5.6 x'0 $a$ $$ ‘ “ − /* /* */ \xff",
	"-- +goose Up\nUSE ${A:-b};{{if .C}}USE {{- .B -}} {{else}}?DB{{end}}\n-- +goose Down\nSELECT '<<A>>;\nDROP TABLE t;",
	"--liquibase formatted sql\n--changeset a:1 endDelimiter:GO\nINSERT INTO t FORMAT CSV\n1,'\n\nGO\n--rollback USE $A\n-- ddlgate:x",
	"CREATE USER u IDENTIFIED BY 'x' -- s3('a', 'b')\nDROP TABLE a ${X} PARALLEL WITH DROP TABLE b",
}

func FuzzLexer(f *testing.F) {
	for _, seed := range awkwardSeeds {
		f.Add(seed)
	}
	f.Fuzz(checkLexer)
}

func checkLexer(t *testing.T, text string) {
	l := lexer{filled: &filled{text: text}}
	for end := 0; ; {
		next := l.next()
		if int(next.start) < end || strings.TrimFunc(text[end:next.start], isBlank) != "" {
			t.Fatalf("text is lost or read twice before %d", next.start)
		}
		if end = int(next.end); next.kind == tokenEnd {
			break
		}
		if next.end <= next.start {
			t.Fatalf("empty token at %d", next.start)
		}
		if next.kind == tokenString || next.kind == tokenName {
			unquote(text[next.start:end])
		}
	}
	if len(Mask(text)) != len(text) {
		t.Fatal("Mask changed the length")
	}
	if back := unquote(QuoteString(text)); back != text {
		t.Fatalf("quoted, it comes back as %q", back)
	}
}

func isBlank(r rune) bool { return r == ' ' || '\t' <= r && r <= '\r' || isWideSpace(r) }

func FuzzSplitter(f *testing.F) {
	for _, seed := range awkwardSeeds {
		f.Add(seed, "a")
	}
	f.Fuzz(checkSplitter)
}

func checkSplitter(t *testing.T, text, value string) {
	file := Parse("1_a.sql", []byte(text), Options{Rollbacks: true, Vars: map[string]string{"A": value, "B": "", "TOKEN": value}})
	checkSpans(t, file, reflect.ValueOf(file))
	for i, st := range file.Statements {
		if i > 0 && st.Span.Start < file.Statements[i-1].Span.Start || st.Kind == "" || st.Kind == Unparsed && st.Fault == nil {
			t.Fatalf("statement %d is out of order or has no class: %+v", i, st)
		}
	}
	checkNothingIsLost(t, ParseSQL(text))
}

// checkNothingIsLost requires that only comments and separators stand between the statements.
func checkNothingIsLost(t *testing.T, f *File) {
	end := 0
	for _, st := range append(f.Statements, &Statement{Span: Span{len(f.Source), len(f.Source)}}) {
		if st.Span.Start < end || st.SQL != f.Text(st.Span) {
			t.Fatalf("%q overlaps another statement, or is not the file's text", st.SQL)
		}
		for gap := lex(f.Source[end:st.Span.Start]); !gap.done(); {
			if !gap.accept(";", "PARALLEL WITH") {
				t.Fatalf("%q is in no statement", gap.take())
			}
		}
		end = st.Span.End
	}
}

// checkSpans requires that every span below v lies in the file.
func checkSpans(t *testing.T, f *File, v reflect.Value) {
	switch v = reflect.Indirect(v); v.Kind() {
	case reflect.Slice:
		for i := range v.Len() {
			checkSpans(t, f, v.Index(i))
		}
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[Span]() {
			if s := v.Interface().(Span); s.Start < 0 || s.End < s.Start || s.End > len(f.Source) {
				t.Fatalf("span %v in a file of %d bytes", s, len(f.Source))
			}
		}
		for field, value := range v.Fields() {
			if field.IsExported() {
				checkSpans(t, f, value)
			}
		}
	}
}

func FuzzGrammar(f *testing.F) {
	for _, sql := range formTexts(f) {
		f.Add(sql)
	}
	f.Fuzz(checkGrammar)
}

func checkGrammar(t *testing.T, text string) {
	file := ParseSQL(text)
	checkSpans(t, file, reflect.ValueOf(file))
	checkNothingIsLost(t, file)
	ParseExpr(text)
	for _, st := range file.Statements {
		describe(reflect.ValueOf(st))
		if st.Query != nil {
			st.Query.Reads("a")
			st.Query.SelectsAll()
		}
		// What is sent must mean alone what it meant in the file.
		if alone := ParseSQL(st.SQL + "\n"); st.Fault == nil && alone.Source == st.SQL+"\n" && classes(alone) != classOf(st) {
			t.Fatalf("%q is %s in the file, and %s alone", st.SQL, classOf(st), classes(alone))
		}
	}
}

// Changing whole words reaches corners of the grammar that changing bytes seldom does.
func TestSplicedForms(t *testing.T) {
	var pieces [][]string
	for _, sql := range formTexts(t) {
		pieces = append(pieces, words(sql))
	}
	odd := strings.Split("'|\"|`|‘|/*|*/|--|\n|\n\n|;|(|)|,|.|${A}|${X}|{{.X}}|{{- .B -}}|{{if .C}}|{{else}}|{{end}}|?XX|<<x>>|$$|~|CASE|INTERVAL|"+
		"PARALLEL WITH|FORMAT CSV|\n-- +goose Down\n|\n--changeset a:1 endDelimiter:GO\n|\nGO\n|--liquibase formatted\n--rollback ", "|")
	random := rand.New(rand.NewPCG(5, 6))
	for range 10_000 {
		var list []string
		for range 1 + random.IntN(3) {
			piece := pieces[random.IntN(len(pieces))]
			list = append(list, piece[random.IntN(2)*random.IntN(len(piece)):]...)
			list = list[:len(list)-random.IntN(2)*random.IntN(len(list))]
		}
		for range random.IntN(5) {
			list = slices.Insert(list, random.IntN(len(list)+1), odd[random.IntN(len(odd))])
		}
		text := strings.Join(list, []string{" ", "\n"}[random.IntN(2)])
		func() {
			defer func() {
				if t.Failed() {
					t.Logf("in %q", text)
				}
			}()
			checkLexer(t, text)
			checkSplitter(t, text, "a b")
			checkGrammar(t, text)
		}()
	}
}
