package pending

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ddlgate/internal/cluster"
	"ddlgate/internal/input"
	"ddlgate/internal/journal"
	"ddlgate/parser"
)

// Recorder writes another tool's table as that tool would, so that the two can take turns.
// The journal holds a file only while it is under way: after that the tool may roll it back.
type Recorder struct {
	client  *cluster.Client
	session *cluster.Session
	writer  *writer
	table   parser.Name
	// exists says that the table does, and record is what it held when the run began.
	exists bool
	record record
}

// writer has the statements by which a tool keeps its table. The rows come from a SELECT, which a server never buffers.
type writer struct {
	// create follows CREATE TABLE and the name. first is the row that the tool then adds, if any.
	create func(cluster.Migrate) string
	first  string
	// begun, which may be nil, and done follow INSERT INTO and the name.
	begun, done func(r *Recorder, file *input.File) string
}

var writers = map[parser.Tool]*writer{
	parser.Goose: {
		create: func(cluster.Migrate) string {
			return "(version_id Int64, is_applied UInt8, date Date DEFAULT now(), tstamp DateTime DEFAULT now()) ENGINE = MergeTree ORDER BY date"
		},
		first: "(version_id, is_applied) SELECT 0, 1",
		done: func(_ *Recorder, file *input.File) string {
			return "(version_id, is_applied) SELECT " + fileVersion(file) + ", 1"
		},
	},
	parser.Dbmate: {
		create: func(cluster.Migrate) string {
			return "(version String, ts DateTime DEFAULT now(), applied UInt8 DEFAULT 1) ENGINE = ReplacingMergeTree(ts) PRIMARY KEY version ORDER BY version"
		},
		done: func(_ *Recorder, file *input.File) string {
			// Its versions are text, and keep their zeros.
			name := filepath.Base(file.Path)
			return "(version) SELECT " + parser.QuoteString(strings.TrimSuffix(name, strings.TrimLeft(name, "0123456789")))
		},
	},
	parser.GolangMigrate: {
		create: func(m cluster.Migrate) string {
			engine := cmp.Or(m.Engine, "TinyLog")
			if strings.HasSuffix(engine, "Tree") {
				engine += " ORDER BY sequence"
			}
			return "(version Int64, dirty UInt8, sequence UInt64) ENGINE = " + engine
		},
		begun: func(r *Recorder, file *input.File) string { return r.migrateRow(file, 1) },
		done:  func(r *Recorder, file *input.File) string { return r.migrateRow(file, 0) },
	},
}

// migrateRow comes after every row so far, whatever clock those were written by.
func (r *Recorder) migrateRow(file *input.File, dirty int) string {
	r.record.sequence = max(r.record.sequence+1, uint64(time.Now().UnixNano()))
	return fmt.Sprintf("(version, dirty, sequence) SELECT %s, %d, %d", fileVersion(file), dirty, r.record.sequence)
}

// UpdateHistory is ReadHistory for a run that will record what it applies in the tool's table.
func UpdateHistory(ctx context.Context, client *cluster.Client, folders []*input.Folder, o Options) (*History, error) {
	// An excluded archive is no second folder.
	folders = slices.DeleteFunc(slices.Clone(folders), func(f *input.Folder) bool {
		return f != folders[0] && !slices.ContainsFunc(f.Files, func(file *input.File) bool { return file.Judged })
	})
	folder := folders[0]
	t := toolOf(folder)
	switch {
	case len(folders) > 1 || !folder.Whole:
		return nil, errors.New("--update-history takes one folder, since the tool's table stands for all of it")
	case t == nil || writers[t.name] == nil:
		return nil, fmt.Errorf("--update-history is for folders of goose, golang-migrate and dbmate, and %s is none of theirs", folder.Dir)
	case o.Baseline != "" && o.Baseline != input.NoBaseline:
		return nil, fmt.Errorf("--update-history goes by %s's table, so it takes no --baseline FILE; mend the table with that tool", t.name)
	}
	o.Baseline = ""
	h, err := ReadHistory(ctx, client, folders, o)
	if err != nil {
		return nil, err
	}
	table, exists := h.tables[folder]
	wanted := o.ownTable(client, t, folder)
	h.Recorder = &Recorder{client, client.NewSession(), writers[t.name], parser.Name{Database: wanted.Databases[0], Table: wanted.Name}, exists, table.record}
	if !exists {
		if t.name == parser.GolangMigrate && client.Options().Migrate.Cluster != "" {
			return nil, fmt.Errorf("%s does not exist, and x-cluster-name wants it on every host; let `migrate version` make it first", h.Recorder.table)
		}
		return h, nil
	}
	// The tool reads the table of the server that it reaches, so a second copy would split the history.
	fullest := slices.MaxFunc(table.copies, func(a, b cluster.HistoryCopy) int { return len(a.Rows) - len(b.Rows) })
	own := table.copies[0]
	if h.Recorder.table = own.Table; own.Host != client.Self() || len(own.Rows) == 0 && len(fullest.Rows) > 0 {
		return nil, fmt.Errorf("%s keeps its history in %s on %s; connect to that host", t.name, fullest.Table, fullest.Host.Address())
	}
	return h, nil
}

// Close ends the session of a recorder, which may be nil.
func (r *Recorder) Close() {
	if r != nil {
		r.session.Close()
	}
}

// Check refuses what the tool would not run, or would be misled by.
func (r *Recorder) Check(w *Work) error {
	folder := w.Folders[0]
	tool := folder.Tool()
	var newest *input.File
	for _, file := range slices.Backward(folder.Files) {
		switch applied := w.history.applied[file] != ""; {
		case applied:
			newest = cmp.Or(newest, file)
		case !file.Judged && fileVersion(file) == "":
		case !file.Judged || w.skipped[file]:
			return fmt.Errorf("%s has not run by %s's table, but the config or the journal's baseline leaves it out; record it with that tool first", file.Path, tool)
		case fileVersion(file) == "" || tool == parser.GolangMigrate && parser.ParseFileName(file.Path).Tool != tool || tool != parser.GolangMigrate && !file.Parsed.HasUp:
			return fmt.Errorf("%s would not run %s, which lacks the name or the mark of a migration; mend that, or list it under exclude in .ddlgate.yml", tool, file.Path)
		case newest != nil && tool == parser.Goose:
			return fmt.Errorf("%s is pending, but goose has applied %s, which comes after it; give it a higher version, or run it with goose -allow-missing", file.Path, newest.Path)
		}
	}
	failed := r.record.failed
	if failed != "" && !slices.ContainsFunc(w.Migrations, func(m *Migration) bool { return fileVersion(m.File) == failed && w.Journal.Knows(m.Name) }) {
		return fmt.Errorf("%s left version %s half done, and nothing shows which of its statements ran; "+
			"finish or undo it by hand, and then say which with `migrate force`", tool, failed)
	}
	return nil
}

// Begin comes before a file's first statement. golang-migrate then refuses to go on until the file is done.
func (r *Recorder) Begin(ctx context.Context, w *Work, m *Migration) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if !r.exists {
		err := r.send(ctx, "CREATE TABLE IF NOT EXISTS ", r.writer.create(r.client.Options().Migrate))
		if err == nil && r.writer.first != "" {
			err = r.send(ctx, "INSERT INTO ", r.writer.first)
		}
		if r.exists = err == nil; err != nil {
			return err
		}
	}
	if r.writer.begun == nil || m.Submitted() {
		return nil
	}
	// By this a later run knows that the half-done version is its own.
	if !w.Journal.Knows(m.Name) {
		if err := recordedOf(m.Statements)[0].Record(journal.NotRun, nil); err != nil {
			return err
		}
	}
	return r.send(ctx, "INSERT INTO ", r.writer.begun(r, m.File))
}

// Finish records a file whose statements are all done, even if the run has been interrupted since.
func (r *Recorder) Finish(ctx context.Context, w *Work, m *Migration) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	if !m.Skipped {
		// Of two rows in one second, nothing tells which is the later.
		if rolledBack, ok := r.record.at[fileVersion(m.File)]; ok && r.writer.begun == nil {
			time.Sleep(min(rolledBack.Add(2*time.Second).Sub(r.client.Server.Now()), 2*time.Second))
		}
		if err := r.send(ctx, "INSERT INTO ", r.writer.done(r, m.File)); err != nil {
			return err
		}
	}
	if len(w.Journal.Attempts(m.Name)) == 0 {
		return nil
	}
	return w.Journal.Forget(m.Name)
}

func (r *Recorder) send(ctx context.Context, verb, rest string) error {
	if err := r.session.Do(ctx, cluster.Call{SQL: verb + r.table.SQL() + " " + rest}); err != nil {
		return fmt.Errorf("cannot write %s: %w", r.table, err)
	}
	return nil
}
