package gate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"ddlgate/internal/config"
	"ddlgate/internal/parallel"
	"ddlgate/internal/source"
	"ddlgate/parser"
)

// history is a folder of migrations, or the texts of a run.
type history struct {
	// dir is empty for texts.
	dir string
	// whole says that the folder was named, rather than files in it.
	whole  bool
	config *config.File
	syntax parser.Options
	// dumps come before the files, for the schema only.
	dumps []*input
	files []*input
	// With --since, formers holds the files as the merge base had them, and untouched is left out of the report.
	formers   map[string]source.Former
	untouched untouched
}

// input is a file or a text.
type input struct {
	// path is empty for a text.
	path string
	// judged is false for a file that only gives the schema.
	judged bool
	parsed *parser.File
}

// load finds, reads and parses all that the options name.
func load(o *Options) ([]*history, error) { return loadEach(o, func(*history, *input) {}) }

// loadEach also hands over each input, in order, while later ones are being parsed.
func loadEach(o *Options, each func(*history, *input)) ([]*history, error) {
	texts, paths := o.Texts, slices.DeleteFunc(slices.Clone(o.Paths), func(path string) bool { return path == "-" })
	if len(paths) < len(o.Paths) {
		data, err := source.ReadAll(o.Stdin)
		if err != nil {
			return nil, fmt.Errorf("cannot read standard input: %w", err)
		}
		texts = append(slices.Clip(texts), Text{"<stdin>", data})
	}
	if len(texts)+len(paths) == 0 {
		return nil, errors.New("nothing to check: name a file or a folder, - for standard input, or use --query")
	}
	folders, err := source.Find(paths)
	if err != nil {
		return nil, err
	}
	if len(texts) > 0 {
		folders = append(folders, &source.Folder{})
	}
	histories := make([]*history, len(folders))
	for i, folder := range folders {
		if histories[i], err = newHistory(o, folder); err != nil {
			return nil, err
		}
	}
	for _, text := range texts {
		h := histories[len(histories)-1]
		h.files = append(h.files, &input{judged: true, parsed: parser.Parse(text.Name, text.SQL, h.syntax)})
	}
	if err := parseAll(histories, each); err != nil {
		return nil, err
	}
	return histories, narrow(o, histories)
}

func newHistory(o *Options, folder *source.Folder) (*history, error) {
	file, err := o.Configs.For(folder.Dir)
	if err != nil {
		return nil, err
	}
	h := &history{dir: folder.Dir, whole: folder.Whole, config: file}
	h.syntax = parser.Options{Vars: map[string]string{}, Env: o.Env, Rollbacks: o.Rollbacks, Verbatim: o.Verbatim}
	for name, value := range file.Vars {
		// The environment beats the file.
		if fromEnv, ok := lookup(o.Env, name); ok {
			value = fromEnv
		}
		h.syntax.Vars[name] = value
	}
	maps.Copy(h.syntax.Vars, o.Vars)

	dumps, err := source.Find(slices.Concat(file.Schema, o.Schema))
	if err != nil {
		return nil, fmt.Errorf("reading the schema: %w", err)
	}
	for _, dump := range dumps {
		for _, f := range dump.Files {
			if f.Named {
				h.dumps = append(h.dumps, &input{path: f.Path})
			}
		}
	}
	for _, f := range folder.Files {
		if o.Rollbacks && f.Named || !parser.ParseFileName(f.Path).Rollback {
			h.files = append(h.files, &input{path: f.Path, judged: f.Named && !file.Excludes(f.Path)})
		}
	}
	return h, nil
}

func lookup(env func(string) (string, bool), name string) (string, bool) {
	if env == nil {
		return "", false
	}
	return env(name)
}

func parseAll(histories []*history, each func(*history, *input)) (failed error) {
	type job struct {
		*input
		history *history
	}
	var jobs []job
	for _, h := range histories {
		for _, in := range slices.Concat(h.dumps, h.files) {
			jobs = append(jobs, job{in, h})
		}
	}
	const batchSize = 32
	parallel.Pipeline(len(jobs), batchSize, func(from, to int) (err error) {
		// The parser copies what it keeps.
		var data []byte
		for _, j := range jobs[from:to] {
			if j.parsed != nil {
				continue
			}
			if data, err = source.ReadInto(data, j.path); err != nil {
				return err
			}
			syntax := j.history.syntax
			syntax.Rollbacks = syntax.Rollbacks && j.judged
			j.parsed = parser.Parse(j.path, data, syntax)
		}
		return nil
	}, func(from, to int, err error) {
		if failed = cmp.Or(failed, err); failed == nil {
			for _, j := range jobs[from:to] {
				each(j.history, j.input)
			}
		}
	})
	return failed
}
