package schema

import (
	"cmp"
	"sync/atomic"

	"ddlgate/parser"
)

// Session is what USE and SET have said so far in one file. A copy keeps the state of its moment.
type Session struct {
	// Database is the current one, or "" if that is not known.
	Database string
	// EachHost names the cluster on whose hosts DDL runs directly, without the queue, or is empty.
	EachHost string

	settings *settingList
	// temporaries marks the names of its temporary tables, which hide those of the current database.
	temporaries *dictionary[bool]
	id          sessionID
}

// TemporaryDatabase is where ClickHouse keeps temporary tables.
const TemporaryDatabase = "_temporary_and_external_tables"

// sessionID tells the sessions of a process apart. Zero is none.
type sessionID uint32

var sessions atomic.Uint32

func newSessionID() sessionID { return sessionID(sessions.Add(1)) }

// NewSession starts a file with a current database and the settings of the connection.
func NewSession(database string, settings []parser.Setting) Session {
	return Session{Database: database, id: newSessionID()}.With(settings)
}

// Anew returns another session that starts with the same database and settings.
func (s Session) Anew() Session {
	s.id = newSessionID()
	return s
}

// Setting returns the value of a query setting, or "" if it has not been set.
func (s Session) Setting(name string) string { return s.settings.value(name) }

// Settings returns those that have been set, each once, with its last value.
func (s Session) Settings() []parser.Setting { return s.settings.all() }

// With returns the session with further settings.
func (s Session) With(settings []parser.Setting) Session {
	s.settings = s.settings.with(settings)
	return s
}

// Resolve gives a table's name the current database, if it has none.
func (s Session) Resolve(name parser.Name) parser.Name {
	if name.Database == "" && s.temporaries.get(name.Table) {
		name.Database = TemporaryDatabase
	} else if name.Table != "" {
		name.Database = cmp.Or(name.Database, s.Database)
	}
	return name
}

// Empty reports whether this session created the table, and nothing has filled it since.
func (s Session) Empty(t *Table) bool { return t.emptyIn != 0 && t.emptyIn == s.id }
