package parser

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestPositionsOnLongLines(t *testing.T) {
	long := strings.Repeat("é表a\xff", markEvery)
	f := &File{Source: "a\n" + long + "\n\n" + long + "\nb"}
	for at := range f.Source + " " {
		start := strings.LastIndexByte(f.Source[:at], '\n') + 1
		text, _, _ := strings.Cut(f.Source[start:], "\n")
		line, column := f.Position(at)
		if line != strings.Count(f.Source[:at], "\n")+1 || column != utf8.RuneCountInString(f.Source[start:at])+1 || f.Text(f.Line(at)) != text {
			t.Fatalf("offset %d is at %d:%d, in %v", at, line, column, f.Line(at))
		}
	}
}
