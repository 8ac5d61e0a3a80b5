package schema

import (
	"cmp"
	"slices"
	"sync/atomic"

	"ddlgate/parser"
)

// Session is what USE and SET have said so far in one file. A copy keeps the state of its moment.
type Session struct {
	// Database is the current one, or "" if that is not known.
	Database string
	// EachHost names the cluster on whose hosts DDL runs directly, without the queue, or is empty.
	EachHost string

	// last is nil until a setting is given.
	last *sessionSettings
	// temporaries marks the names of its temporary tables, which hide those of the current database.
	temporaries *dictionary[bool]
	id          sessionID
}

type sessionSettings struct {
	byName *dictionary[sessionSetting]
	// count is of the settings that have been given.
	count int
}

func (s Session) settings() sessionSettings {
	if s.last == nil {
		return sessionSettings{}
	}
	return *s.last
}

// sessionSetting has its turn among those that a session was given.
type sessionSetting struct {
	*parser.Setting
	turn int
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
func (s Session) Setting(name string) string {
	if set := s.settings().byName.get(name); set.Setting != nil {
		return lastValue([]parser.Setting{*set.Setting}, name)
	}
	return ""
}

// Settings returns those that have been set, each once, with its last value.
func (s Session) Settings() (settings []parser.Setting) {
	all := s.settings().byName.appendValues(nil)
	slices.SortFunc(all, func(a, b sessionSetting) int { return a.turn - b.turn })
	for _, set := range all {
		settings = append(settings, *set.Setting)
	}
	return settings
}

// With returns the session with further settings.
func (s Session) With(settings []parser.Setting) Session {
	for _, added := range settings {
		old := s.settings()
		s.last = &sessionSettings{old.byName.with(added.Name, sessionSetting{&added, old.count}), old.count + 1}
	}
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
