package parser

import (
	"sort"
	"strings"
	"unicode/utf8"
)

// markEvery bounds the bytes that a look-up counts, so that many on one long line stay cheap.
const markEvery = 512

// lineIndex is built when a file is first asked for a position.
type lineIndex struct {
	starts []int
	// marks stand within long lines.
	marks []columnMark
}

// columnMark is the offset of a character, and how many stand before it in its line.
type columnMark struct{ offset, before int }

func (x *lineIndex) build(source string) {
	x.starts = make([]int, 0, strings.Count(source, "\n")+1)
	start := 0
	for line := range strings.SplitSeq(source, "\n") {
		x.starts = append(x.starts, start)
		if len(line) > markEvery {
			before := 0
			for at := range line {
				if before > 0 && before%markEvery == 0 {
					x.marks = append(x.marks, columnMark{start + at, before})
				}
				before++
			}
		}
		start += len(line) + 1
	}
}

// lines builds the index. Two that do so at the same time build the same.
func (f *File) lines() *lineIndex {
	x := f.index.Load()
	if x == nil {
		x = &lineIndex{}
		x.build(f.Source)
		f.index.Store(x)
	}
	return x
}

// lineNumber counts from 1. The offset is within the source.
func (f *File) lineNumber(offset int) int {
	return sort.SearchInts(f.lines().starts, offset+1)
}

// Position returns the line and column of an offset. Both start at 1, and a column counts characters.
func (f *File) Position(offset int) (line, column int) {
	offset = min(max(offset, 0), len(f.Source))
	line = f.lineNumber(offset)
	from, marks := columnMark{offset: f.lines().starts[line-1]}, f.lines().marks
	if i := sort.Search(len(marks), func(i int) bool { return marks[i].offset > offset }); i > 0 && marks[i-1].offset > from.offset {
		from = marks[i-1]
	}
	return line, from.before + utf8.RuneCountInString(f.Source[from.offset:offset]) + 1
}

// Line returns the line that holds an offset, without its line feed.
func (f *File) Line(offset int) Span {
	line := f.lineNumber(min(max(offset, 0), len(f.Source)))
	if starts := f.lines().starts; line < len(starts) {
		return Span{starts[line-1], starts[line] - 1}
	}
	return Span{f.lines().starts[line-1], len(f.Source)}
}
