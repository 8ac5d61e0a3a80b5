package journal

import "time"

// Key names what is run: a statement, or one step of it.
type Key struct {
	// File is the file's path in its project, or "query:" and a digest for SQL that has no file.
	File string `json:"file"`
	// Statement counts from 1, and leaves out SET and USE.
	Statement int `json:"statement,omitempty"`
	// Step is empty for the statement as a whole.
	Step string `json:"step,omitempty"`
}

// State is how far a statement has come.
type State string

// The states. The zero value is that of a statement that the journal does not know.
const (
	// Submitted is written before the statement is sent, so it may not have arrived.
	Submitted State = "submitted"
	// Queued says that its entries were found.
	Queued State = "queued"
	// Ran says that every host ran it. Its mutation, or other replicas, may have work left.
	Ran State = "ran"
	// Failing says that it ran, and that its mutation was seen to fail.
	Failing State = "failing"
	// Stuck says that its entries are unfinished, and that the hosts were seen to fail at them again and again.
	Stuck State = "stuck"
	// Killed says that it ran, and that its mutation went unfinished.
	Killed State = "killed"
	Failed State = "failed"
	// NotRun says that it may be submitted again: it never arrived, or the operator said so.
	NotRun State = "not-run"
	// Split says that it runs as steps, which have records of their own.
	Split State = "split"
	// ByHost says that it goes to hosts one by one, which have records of their own.
	ByHost State = "by-host"
	Done   State = "done"
)

var states = []State{Submitted, Queued, Ran, Failing, Stuck, Killed, Failed, NotRun, Split, ByHost, Done}

// InFlight reports whether the servers may be at work on the statement, or have finished it unseen.
func (s State) InFlight() bool { return s == Submitted || s == Queued || s == Ran || s == ByHost }

// Troubled reports whether the statement was last seen to fail. It may be edited, or tried again.
func (s State) Troubled() bool { return s == Failing || s == Stuck || s == Killed || s == Failed }

// Binding reports whether the statement has run or may have, so that its text may no longer change.
func (s State) Binding() bool { return s.InFlight() || s == Done }

// Attempt is all that is known of the last try at a statement. It holds no SQL.
type Attempt struct {
	Key
	State  State  `json:"state,omitempty"`
	Digest string `json:"digest,omitempty"`
	Line   int    `json:"line,omitempty"`
	Among

	// QueryID and Sent, which is on the server's clock, identify the submission.
	QueryID string    `json:"query_id,omitempty"`
	Sent    time.Time `json:"sent,omitzero"`
	// Server is the id of the server that it was sent to. Local says that no queue carried it to others.
	Server     string `json:"server,omitempty"`
	ServerName string `json:"server_name,omitempty"`
	Local      bool   `json:"local,omitempty"`

	// Reached lists the ids of the other servers to which replication carried a local statement.
	Reached []string `json:"reached,omitempty"`

	// Positions has the number of the newest entry before the submission, or -1, for each log that
	// the statement may have entered. A Replicated database's goes by its name, and the DDL queue by "".
	Positions map[string]int64 `json:"positions,omitempty"`
	// Position stands in place of Positions in version 1.
	Position *int64 `json:"position,omitempty"`
	// Log is the one that has the Entries.
	Log string `json:"log,omitempty"`
	// Initiator is how the server signs its entries, where that is known.
	Initiator string   `json:"initiator,omitempty"`
	Entries   []string `json:"entries,omitempty"`

	// Marks has, for each host, the number of the table's newest mutation before the submission.
	Marks map[string]int64 `json:"marks,omitempty"`
	// Mutations has the ids of the statement's mutations, by Keeper path or else by host.
	Mutations map[string][]string `json:"mutations,omitempty"`
	// Created has, for a host whose table is not replicated, when the last of those was made, in Unix time. After a restart, a killed one's id is given again.
	Created map[string]int64 `json:"created,omitempty"`
	// Mutates says that the statement is not done without a finished mutation.
	Mutates bool `json:"mutates,omitempty"`
	// UUIDs has, for each host, that of the table which the statement is to replace.
	UUIDs map[string]string `json:"uuids,omitempty"`
	// Followed says that later statements were queued behind it, and may have changed its definitions again.
	Followed bool `json:"followed,omitempty"`
	// Definition is a digest of how the server defined the target before the submission.
	Definition string `json:"definition,omitempty"`

	// Unaltered is the target before a statement that changes its definition, and its parts only through a mutation.
	Unaltered Shape `json:"unaltered,omitzero"`

	// Copy is for a later DROP, or for one that stood here. It stays whatever takes that place, since the DROP may only have moved down.
	Copy Copy `json:"copy,omitzero"`

	// Code is the server's error. Partial says that the statement took effect in part, and
	// Succeeded lists the hosts on which an attempt went well.
	Code      int      `json:"code,omitempty"`
	Partial   bool     `json:"partial,omitempty"`
	Succeeded []string `json:"succeeded,omitempty"`

	// Harmless says that a second run straight after the first is safe.
	Harmless bool `json:"harmless,omitempty"`

	// EachHost is the cluster of a statement that goes ByHost, and Groups has its hosts, of which one in each runs it.
	// UUID is what they all give a new table, if they must agree.
	EachHost string     `json:"each_host,omitempty"`
	Groups   [][]string `json:"groups,omitempty"`
	UUID     string     `json:"uuid,omitempty"`

	// Owed lists the hosts that were left out, and have not since been seen to run it.
	Owed []string `json:"owed,omitempty"`

	// Steps names those of a Split statement, in order.
	Steps []string `json:"steps,omitempty"`
	// Resolved says that the state is the operator's word.
	Resolved bool `json:"resolved,omitempty"`

	// At is when it was recorded, and Version the format's version then.
	At      time.Time `json:"-"`
	Version int       `json:"-"`
}

// Among tells a statement that was removed or moved from one that was edited.
type Among struct {
	// Of is how many statements its file had, and Next the digest of the one after it.
	Of   int    `json:"of,omitempty"`
	Next string `json:"next,omitempty"`
}

// Copy names a table, and the one that must have all its rows when it is dropped. The record of the DROP that has run names the first alone.
type Copy struct {
	Of       string `json:"of"`
	Database string `json:"database"`
	Table    string `json:"table"`
	// Late says that rows reached the table after its copy began.
	Late bool `json:"late,omitempty"`
}

// Shape is a table, with a digest of its columns, indexes, projections and TTLs.
type Shape struct {
	Database string `json:"database"`
	Table    string `json:"table"`
	Digest   string `json:"digest"`
}

// MayHaveWritten reports whether the statement has failed after work that a second run would repeat.
func (a Attempt) MayHaveWritten() bool {
	return !a.Harmless && (a.Partial || a.State.Troubled() && a.State != Failed)
}

// MayHaveLeftWork is also true where the definition may have changed without the parts. No other text would then start their mutation.
func (a Attempt) MayHaveLeftWork() bool {
	return a.MayHaveWritten() || a.Unaltered != Shape{} && (a.State.Troubled() || a.State == NotRun && a.Partial)
}

// HalfRun reports whether the statement is known to have left some rows or hosts changed, and others not.
func (a Attempt) HalfRun() bool {
	if a.State == Failed || a.State == NotRun {
		return a.Partial && a.MayHaveLeftWork()
	}
	return a.State.Troubled()
}

// Finished returns the attempt as done, without what served to follow it.
func (a Attempt) Finished() Attempt {
	if a.Owed != nil {
		return a
	}
	return Attempt{
		Key: a.Key, State: Done, Digest: a.Digest, Line: a.Line, Entries: a.Entries,
		Server: a.Server, ServerName: a.ServerName, Local: a.Local, Reached: a.Reached, Resolved: a.Resolved, Copy: a.Copy,
	}
}

// Run describes the run that writes the records after it.
type Run struct {
	// Cluster holds ids of the cluster's servers and shared databases.
	Cluster []string `json:"cluster"`
	// Address is for people to read. It identifies nothing.
	Address string `json:"address,omitempty"`
}

// The types of record.
const (
	typeRun       = "run"
	typeStatement = "statement"
	typeBaseline  = "baseline"
	typeForget    = "forget"
	typeForced    = "forced"
)

// record is one line.
type record struct {
	Type string    `json:"type"`
	At   time.Time `json:"at"`
	// Format is the version. It stands in each run, so that an old program stops at what a newer one added.
	Format int `json:"version,omitempty"`
	// AfterTorn vouches that the unreadable lines just before this one were the file's end.
	AfterTorn bool `json:"after_torn,omitempty"`
	// Imported identifies the file whose records begin here.
	Imported string `json:"imported,omitempty"`
	Reason   string `json:"reason,omitempty"`
	*Run
	*Attempt
}
