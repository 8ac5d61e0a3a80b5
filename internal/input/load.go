// Package input reads the files and texts of a run, and judges them without a server.
package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"sync"

	"ddlgate/estimator"
	"ddlgate/internal/config"
	"ddlgate/internal/parallel"
	"ddlgate/internal/source"
	"ddlgate/parser"
	"ddlgate/rules"
	"ddlgate/schema"
)

// Options says what to read and how to judge it. What is set here beats the config file.
type Options struct {
	// Paths are files, folders, globs, or "-" for Stdin.
	Paths []string
	Stdin io.Reader
	// Texts stand in place of paths. They run in turn, in one history.
	Texts []Text
	// Schema holds paths that are read for the schema only.
	Schema []string
	// Since is a git revision. If it is set, only what changed since then is reported on.
	Since string
	// Baseline is, for lint, a file that counts as applied, with those before it.
	Baseline string

	Vars map[string]string
	Env  func(string) (string, bool)
	// Verbatim reads plain SQL, without placeholders or migration marks.
	Verbatim  bool
	Rollbacks bool

	// Database and Settings are those that every file's session starts with.
	Database string
	Settings []parser.Setting

	// Rehearse is the DSN of a scratch server, or a clickhouse program. Notify, if set, is told of a wait for that server.
	Rehearse string
	Notify   func(message string)

	Configs *config.Finder
	Allow   []string
	FailOn  rules.Severity
	Server  rules.Version
}

// Text is SQL that has no file.
type Text struct {
	// Name stands for the file's in reports.
	Name string
	SQL  []byte
}

// Folder is one history of migrations, or the texts of a run.
type Folder struct {
	// Dir is empty for texts.
	Dir string
	// Whole says that the folder was named, rather than files in it.
	Whole  bool
	Config *config.File
	// Dumps come before the Files, for the schema only.
	Dumps, Files []*File
	// Unread has the migrations that are no SQL. Their Parsed has only a name.
	Unread []*File
	// Within is the folder that was named, if this one was found in it.
	Within string

	syntax parser.Options
	// baseline is the path of Options.Baseline, if that is in this folder.
	baseline string
	// later has the paths of the files after the last that was named, and gone those that only the merge base has.
	later, gone []string
	// With --since, baseFiles holds the files as the merge base had them, and untouched is left out of the report.
	baseFiles map[string]source.Former
	untouched untouched
}

// File is a file or a text.
type File struct {
	// Path is empty for a text.
	Path string
	// Judged is false for a file that only gives the schema.
	Judged bool
	Parsed *parser.File
	// Script is the file on the schema that the earlier ones give, once the folder has been replayed.
	Script *estimator.Script

	// change is known with --since.
	change rules.Change
}

// All returns the dumps, and then the files.
func (folder *Folder) All() []*File { return slices.Concat(folder.Dumps, folder.Files) }

// longList is the length at which copying a table's list for each change starts to cost more than sharing it.
const longList = 128

// Replay gives each file its Script. Each has a session of its own, which begins as start.
func (folder *Folder) Replay(start schema.Session) {
	known := schema.NewLean(longList)
	for _, file := range folder.All() {
		file.Script = estimator.Replay(known, file.Parsed, start.Anew())
	}
}

func (o *Options) session() schema.Session { return schema.NewSession(o.Database, o.Settings) }

// Load finds, reads and parses all that the options name. Offline, no server has a say in how a
// session starts, so each file is also replayed, while later ones are still being parsed.
func Load(ctx context.Context, o *Options, offline bool) ([]*Folder, error) {
	texts, paths := o.Texts, slices.DeleteFunc(slices.Clone(o.Paths), func(path string) bool { return path == "-" })
	if len(paths) < len(o.Paths) {
		data, err := source.ReadAll(ctx, o.Stdin)
		if err != nil {
			return nil, fmt.Errorf("cannot read standard input: %w", err)
		}
		texts = append(slices.Clip(texts), Text{"<stdin>", data})
	}
	if len(texts)+len(paths) == 0 {
		return nil, errors.New("nothing to check: name a file or a folder, - for standard input, or use --query")
	}
	found, err := source.Find(paths)
	if err != nil {
		return nil, err
	}
	if len(texts) > 0 {
		found = append(found, &source.Folder{})
	}
	folders := make([]*Folder, len(found))
	for i := range found {
		if folders[i], err = newFolder(o, found[i]); err != nil {
			return nil, err
		}
	}
	baselines, err := Baselines(folders, o.Baseline)
	if err != nil {
		return nil, err
	}
	for folder, baseline := range baselines {
		for _, file := range folder.Files {
			file.Judged = file.Judged && !file.UpTo(baseline)
		}
		folder.baseline = baseline
	}
	for _, text := range texts {
		last := folders[len(folders)-1]
		last.Files = append(last.Files, &File{Judged: true, Parsed: parser.Parse(text.Name, text.SQL, last.syntax)})
	}
	if err := parseAll(ctx, o, folders, offline); err != nil {
		return nil, err
	}
	return folders, narrow(o, folders)
}

func newFolder(o *Options, found *source.Folder) (*Folder, error) {
	file, err := o.Configs.For(found.Dir)
	if err != nil {
		return nil, err
	}
	folder := &Folder{Dir: found.Dir, Whole: found.Whole, Within: found.Within, later: found.Later, Config: file}
	folder.syntax = parser.Options{Vars: map[string]string{}, Env: o.Env, Rollbacks: o.Rollbacks, Verbatim: o.Verbatim, ReadOnly: true}
	for name, value := range file.Vars {
		// The environment beats the file.
		if fromEnv, ok := lookup(o.Env, name); ok {
			value = fromEnv
		}
		folder.syntax.Vars[name] = value
	}
	maps.Copy(folder.syntax.Vars, o.Vars)

	dumps, err := source.Find(slices.Concat(file.Schema, o.Schema))
	if err != nil {
		return nil, fmt.Errorf("reading the schema: %w", err)
	}
	for _, dump := range dumps {
		// Read first, the migrations would seem to have run already.
		if dump.Whole && found.Dir != "" && sameFolder(dump.Dir, found.Dir) {
			continue
		}
		for _, f := range dump.Files {
			if f.Named {
				folder.Dumps = append(folder.Dumps, &File{Path: f.Path})
			}
		}
	}
	folder.Files = slices.Grow(folder.Files, len(found.Files))
	for _, f := range found.Files {
		if o.Rollbacks && f.Named || !parser.ParseFileName(f.Path).Rollback {
			folder.Files = append(folder.Files, &File{Path: f.Path, Judged: f.Named && !file.Excludes(f.Path)})
		}
	}
	for _, path := range found.Unread {
		folder.Unread = append(folder.Unread, &File{Path: path, Judged: !file.Excludes(path), Parsed: &parser.File{Name: path}})
	}
	return folder, nil
}

func sameFolder(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return errors.Join(firstErr, secondErr) == nil && os.SameFile(first, second)
}

func lookup(env func(string) (string, bool), name string) (string, bool) {
	if env == nil {
		return "", false
	}
	return env(name)
}

func parseAll(ctx context.Context, o *Options, folders []*Folder, replay bool) (failed error) {
	type job struct {
		*File
		folder *Folder
		known  *schema.Schema
	}
	count := 0
	for _, folder := range folders {
		count += len(folder.Dumps) + len(folder.Files)
	}
	jobs := make([]job, 0, count)
	for _, folder := range folders {
		known := schema.NewLean(longList)
		for _, file := range folder.All() {
			jobs = append(jobs, job{file, folder, known})
		}
	}
	buffers := sync.Pool{New: func() any { return new([]byte) }}
	const batchSize = 32
	parallel.Pipeline(len(jobs), batchSize, func(from, to int) (err error) {
		// The parser copies what it keeps.
		data := buffers.Get().(*[]byte)
		defer buffers.Put(data)
		for _, j := range jobs[from:to] {
			if j.Parsed != nil || ctx.Err() != nil {
				continue
			}
			if *data, err = source.ReadInto(*data, j.Path); err != nil {
				return err
			}
			syntax := j.folder.syntax
			syntax.Rollbacks = syntax.Rollbacks && j.Judged
			j.Parsed = parser.Parse(j.Path, *data, syntax)
		}
		return context.Cause(ctx)
	}, func(from, to int, err error) {
		if failed = cmp.Or(failed, err); failed == nil && replay {
			for _, j := range jobs[from:to] {
				j.Script = estimator.Replay(j.known, j.Parsed, o.session())
			}
		}
	})
	return failed
}
