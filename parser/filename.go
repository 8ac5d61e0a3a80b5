package parser

import (
	"cmp"
	"path/filepath"
	"strings"
)

// FileName is what a migration tool reads from a file's name.
type FileName struct {
	// Version is the leading number without its zeros, such as "7", or Flyway's "1.2". It may be empty.
	Version string
	// Rollback marks a down or undo file.
	Rollback bool
	// Repeatable marks a Flyway file that runs after the versioned ones, again whenever it changes.
	Repeatable bool
	// Tool is golang-migrate or Flyway, if the name has that form.
	Tool Tool

	stem string
}

// ParseFileName reads the naming conventions of golang-migrate, goose, dbmate, Flyway and bun.
func ParseFileName(path string) FileName {
	base := filepath.Base(path)
	stem := strings.TrimSuffix(strings.ToLower(base), ".sql")
	name := FileName{Repeatable: strings.HasPrefix(base, "R__")}
	name.Rollback = stem == "down" || strings.HasSuffix(stem, ".down") || strings.HasSuffix(stem, ".undo")
	name.stem = strings.TrimSuffix(strings.TrimSuffix(stem, ".down"), ".up")

	if version, _, ok := strings.Cut(stem, "__"); ok && len(version) > 1 && (stem[0] == 'v' || stem[0] == 'u') &&
		isDigit(version[1]) && strings.Trim(version[1:], "0123456789._") == "" {
		parts := strings.FieldsFunc(version[1:], func(r rune) bool { return r == '.' || r == '_' })
		for i, part := range parts {
			parts[i] = trimZeros(part)
		}
		name.Version = strings.Join(parts, ".")
		name.Rollback = name.Rollback || stem[0] == 'u'
		name.stem = name.Version
		if base[0] == 'V' {
			name.Tool = Flyway
		}
	} else if n := digits(stem); n > 0 {
		name.Version = trimZeros(stem[:n])
		if strings.HasPrefix(stem[n:], "_") && strings.HasSuffix(base, ".up.sql") {
			name.Tool = GolangMigrate
		}
	} else if name.Repeatable {
		name.Tool = Flyway
	}
	return name
}

// CompareFiles orders the files of one folder as migration tools run them:
// by number, each rollback after its migration, and repeatable files last.
func CompareFiles(a, b string) int {
	x, y := ParseFileName(a), ParseFileName(b)
	return cmp.Or(
		compareBools(x.Repeatable, y.Repeatable),
		compareNatural(x.stem, y.stem),
		compareBools(x.Rollback, y.Rollback),
		strings.Compare(a, b),
	)
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// compareNatural compares runs of digits as numbers of any length.
func compareNatural(a, b string) int {
	for a != "" && b != "" {
		i, j := digits(a), digits(b)
		var order int
		if i > 0 && j > 0 {
			x, y := trimZeros(a[:i]), trimZeros(b[:j])
			order = cmp.Or(len(x)-len(y), strings.Compare(x, y))
		} else {
			i, j = 1, 1
			order = cmp.Compare(a[0], b[0])
		}
		if order != 0 {
			return order
		}
		a, b = a[i:], b[j:]
	}
	return len(a) - len(b)
}

func digits(s string) int {
	n := 0
	for n < len(s) && isDigit(s[n]) {
		n++
	}
	return n
}

func trimZeros(number string) string { return cmp.Or(strings.TrimLeft(number, "0"), "0") }
