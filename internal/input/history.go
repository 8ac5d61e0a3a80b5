package input

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ddlgate/internal/source"
	"ddlgate/parser"
	"ddlgate/rules"
)

// NoBaseline is the baseline which says that no file has been applied, however the server looks.
const NoBaseline = "none"

// Tool returns the one that the folder's files belong to, or "". Marks say more than names.
func (folder *Folder) Tool() (named parser.Tool) {
	if folder.Dir == "" {
		return ""
	}
	for _, file := range folder.Files {
		if file.Parsed.Tool != "" {
			return file.Parsed.Tool
		}
		if named == "" {
			named = parser.ParseFileName(file.Path).Tool
		}
	}
	return named
}

// Baselines returns the path of the named file in each folder that has it.
func Baselines(folders []*Folder, name string) (map[*Folder]string, error) {
	paths := map[*Folder]string{}
	if name == "" || name == NoBaseline {
		return paths, nil
	}
	named, _ := os.Stat(name) // a bare name may be no path from here
	for _, folder := range folders {
		// The second is for a file in a numbered folder.
		for _, path := range []string{filepath.Join(folder.Dir, filepath.Base(name)), filepath.Join(folder.Dir, filepath.Base(filepath.Dir(name)), filepath.Base(name))} {
			inFolder, err := os.Stat(path)
			if err == nil && folder.Dir != "" && !inFolder.IsDir() && (path == filepath.Join(folder.Dir, name) || os.SameFile(named, inFolder)) {
				paths[folder] = path
			}
		}
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("--baseline %s is no file in the folders that were named", name)
	}
	return paths, nil
}

// UpTo reports whether a file is the baseline, which may be empty, or comes before it.
func (file *File) UpTo(baseline string) bool {
	return baseline != "" && source.Compare(file.Path, baseline) <= 0
}

// History returns the folder as the rules on files see it. describe says whether a file that is
// judged is still of interest, and whether a tool's table has it.
func (folder *Folder) History(baseline string, describe func(*File) (judged, applied bool)) *rules.Folder {
	baseline = cmp.Or(baseline, folder.baseline)
	h := &rules.Folder{Tool: folder.Tool()}
	if folder.Dir == "" {
		return h
	}
	files := slices.Clone(folder.Files)
	for _, path := range folder.later {
		files = append(files, &File{Path: path, Parsed: &parser.File{Name: path}})
	}
	for _, path := range folder.gone {
		if baseline == "" {
			files = append(files, &File{Path: path, Parsed: &parser.File{Name: path}, change: rules.Removed})
		}
	}
	if files = append(files, folder.Unread...); len(folder.Unread)+len(folder.gone) > 0 {
		slices.SortStableFunc(files, func(a, b *File) int { return source.Compare(a.Path, b.Path) })
	}
	h.Migrations = make([]rules.Migration, 0, len(files))
	for _, file := range files {
		if parser.ParseFileName(file.Path).Rollback {
			continue
		}
		m := rules.Migration{File: file.Parsed, Version: placeOf(file.Path, h.Tool), Unread: folder.Whole && !source.IsSQL(file.Path)}
		if !file.UpTo(baseline) {
			if m.Change = file.change; file.Judged {
				m.Judged, m.Applied = describe(file)
			}
		}
		h.Migrations = append(h.Migrations, m)
	}
	return h
}

// placeOf returns what no other file of the history may share. A tool reads the first number of a name.
// Without one, all the leading numbers count, as in 2024_01_name.sql, and a date is no version.
func placeOf(path string, tool parser.Tool) string {
	dir, name := filepath.Split(source.Numbered(path))
	version := parser.ParseFileName(name).Version
	if version == "" || tool == parser.Liquibase {
		return ""
	}
	if tool == "" {
		words := strings.FieldsFunc(name, func(r rune) bool { return r == '_' || r == '-' || r == '.' })
		for i := 1; i < len(words) && strings.Trim(words[i], "0123456789") == ""; i++ {
			version += "." + words[i]
		}
		if digits := strings.ReplaceAll(version, ".", ""); len(digits) == len("20060102") {
			if _, err := time.Parse("20060102", digits); err == nil {
				return ""
			}
		}
	}
	return dir + version
}
