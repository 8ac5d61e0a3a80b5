// Package parser reads ClickHouse migration files into classified statements.
//
// It never fails as a whole: what it cannot read becomes a statement with a
// [Fault], and the rest of the file is still read. Every [Span] points into the
// file as it was written, before placeholders were filled.
package parser

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
)

// MaxFileSize is the size in bytes of the largest file that [Parse] reads.
const MaxFileSize = 64 << 20

const (
	maxStatementSize = 16 << 20
	// The server's own max_parser_depth and max_ast_depth stop at the same figure.
	maxNesting = 1000
)

var tooLarge = fmt.Sprintf("the file is over the size limit of %d MiB", MaxFileSize>>20)

// Options says how to read a file.
type Options struct {
	// Vars fills placeholders of every form.
	Vars map[string]string
	// Env fills the shell placeholders that Vars lacks. It may be nil.
	Env func(name string) (string, bool)
	// Rollbacks keeps down sections and down files, which are otherwise skipped.
	Rollbacks bool
	// Verbatim reads plain SQL, without placeholders or migration marks.
	Verbatim bool
	// ReadOnly promises that nothing in the result will be changed, so that files may share the types of their columns.
	ReadOnly bool
}

// Span is a range of bytes in [File.Source].
type Span struct{ Start, End int }

// Comment is a comment addressed to ddlgate.
type Comment struct {
	// Text is what follows "ddlgate:".
	Text string
	Span Span
}

// Remark is any comment that starts a line.
type Remark struct {
	// Text has the comment's own marks.
	Text string
	Span Span
	// Mark says that a migration tool divides the file here.
	Mark bool
}

// Placeholder is a use of a variable that has no value.
type Placeholder struct {
	Name string
	Span Span
}

// File is a parsed migration file.
type File struct {
	Name string
	// Source is the text as written. UTF-16 is decoded, and where lines end in CR alone, that becomes LF.
	// Other bytes are unchanged.
	Source     string
	Statements []*Statement
	Comments   []Comment
	Remarks    []Remark
	// Templating has the place of every placeholder and template action, with a value or not, in order.
	Templating []Span
	// Unfilled lists the placeholders that keep the statements from being run.
	Unfilled []Placeholder
	// Tool is the one whose marks the file has, if any. HasUp says that one of them opens an up section.
	Tool  Tool
	HasUp bool

	encoding encoding
	secrets  []secretValue
	index    atomic.Pointer[lineIndex]
}

// Parse reads a migration file. The name tells a down file from an up file.
func Parse(name string, data []byte, opts Options) *File {
	f := &File{Name: name}
	rollback := !opts.Verbatim && ParseFileName(name).Rollback
	if rollback && !opts.Rollbacks {
		return f
	}
	if len(data) > MaxFileSize {
		return f.unreadable(FaultTooLarge, tooLarge)
	}
	var err error
	if f.Source, f.encoding, err = decode(data); err != nil {
		return f.unreadable(FaultEncoding, err.Error())
	}
	f.read(f.Source, opts, rollback)
	if opts.Rollbacks && !opts.Verbatim {
		if text := liquibaseRollbacks(f); text != "" {
			f.read(text, opts, true)
		}
	}
	slices.SortStableFunc(f.Statements, func(a, b *Statement) int { return a.Span.Start - b.Span.Start })
	// The longest first, or one secret that starts another would leave the other's end showing.
	slices.SortFunc(f.secrets, func(a, b secretValue) int {
		return cmp.Or(len(b.value)-len(a.value), strings.Compare(a.value, b.value))
	})
	f.secrets = slices.Compact(f.secrets)
	return f
}

// ParseSQL reads plain SQL, such as a queue entry or a table's definition on a server.
func ParseSQL(sql string) *File {
	return Parse("", []byte(sql), Options{Verbatim: true})
}

func (f *File) unreadable(code FaultCode, reason string) *File {
	f.Statements = []*Statement{{Kind: Unparsed, Fault: &Fault{Message: reason, Code: code}}}
	return f
}

// read adds the statements of source, which has the offsets of f.Source.
func (f *File) read(source string, opts Options, rollback bool) {
	room := borrowScratch()
	defer room.release()
	var guesses guesses
	text := fill(room, source, opts, &guesses)
	if text == nil {
		f.unreadable(FaultTooLarge, tooLarge+" once its placeholders are filled")
		return
	}
	first := split(room, text, opts, rollback)
	f.Tool, f.HasUp = cmp.Or(f.Tool, first.tool), f.HasUp || first.hasUp
	f.Statements = append(f.Statements, first.statements...)
	f.Comments = append(f.Comments, first.comments...)
	if source == f.Source {
		f.Remarks, f.Templating = first.remarks, text.templating
	}
	for _, condition := range text.conditions {
		if !first.skips(condition.Span.Start) {
			f.Unfilled = append(f.Unfilled, condition)
		}
	}
	f.Unfilled = append(f.Unfilled, first.unfilled...)
	f.secrets = append(f.secrets, text.secrets...)
	// Any branch of an undecided condition may run, so all are checked.
	for guesses.next() {
		if text = fill(room, source, opts, &guesses); text != nil {
			f.addAlternatives(split(room, text, opts, rollback))
			f.secrets = append(f.secrets, text.secrets...)
		}
	}
}

// addAlternatives adds the statements of another reading that do something that no earlier one does.
func (f *File) addAlternatives(other *splitter) {
	seen := make(map[string]bool, len(f.Statements))
	for _, st := range f.Statements {
		seen[outline(st)] = true
	}
	for _, st := range other.statements {
		if !seen[outline(st)] {
			st.Alternative = true
			f.Statements = append(f.Statements, st)
		}
	}
	f.Comments = append(f.Comments, other.comments...)
	slices.SortStableFunc(f.Comments, func(a, b Comment) int { return a.Span.Start - b.Span.Start })
	f.Comments = slices.Compact(f.Comments)
}

// outline is the same for two readings of a statement that differ only in such details as the cluster or the engine.
func outline(st *Statement) string {
	text := fmt.Appendln(nil, st.Span.Start, st.Kind)
	for _, cmd := range st.Commands {
		text = fmt.Appendln(text, cmd.Span.Start, cmd.Op)
	}
	return string(text)
}

// Text returns the source of a span.
func (f *File) Text(s Span) string { return f.Source[s.Start:s.End] }

// Encode returns text in the file's own encoding, with its byte order mark.
func (f *File) Encode(text string) []byte { return f.encoding.encode(text) }

// Redact puts a placeholder back wherever text shows a secret value that filled it.
func (f *File) Redact(text string) string {
	if len(f.secrets) == 0 {
		return text
	}
	var pairs []string
	for _, s := range f.secrets {
		pairs = append(pairs, s.value, s.placeholder)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
