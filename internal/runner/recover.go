package runner

import "ddlgate/internal/journal"

// evidence is what the servers show of a statement that was sent and not answered. A zero field has not been read.
type evidence struct {
	// harmless says that a second run straight after the first is safe. fills marks a CREATE that goes on to insert.
	harmless, fills bool
	// mayMakeNoEntry says that its absence from every log proves nothing.
	mayMakeNoEntry bool

	log        logEvidence
	query      queryEvidence
	mutation   mutationEvidence
	definition definitionEvidence
	queryLog   queryLogEvidence
}

type logEvidence int

const (
	logHasEntries logEvidence = iota + 1
	logHasSimilar             // an entry resembles the statement
	logHasSome                // there are entries for only some of its tables
	logLacksEntry             // it has every entry since, and none that the hosts will run is the statement
	logCleaned                // the oldest entries since are gone
	logLost                   // the server no longer has the log
	logUnread                 // the statement went to a cluster without a log that could be read
	logNone                   // the statement enters none
)

type queryEvidence int

const (
	queryEnded       queryEvidence = iota + 1 // it neither runs on its server, nor can still arrive
	queryUnreachable                          // the address no longer leads to its server
)

type mutationEvidence int

const (
	mutationFound  mutationEvidence = iota + 1
	mutationAbsent                  // the statement would have made one, and the list has lost none
	mutationSilent
)

type definitionEvidence int

const (
	definitionChanged definitionEvidence = iota + 1
	definitionSame                       // and with a UUID, or the statement is harmless
	definitionSilent
)

type queryLogEvidence int

const (
	queryLogFinished queryLogEvidence = iota + 1
	queryLogFailed
	queryLogLacks // it has the SET before the statement, has lost nothing since, and lacks the statement
	queryLogSilent
)

// source is a place to look for evidence.
type source int

const (
	fromLog source = iota + 1
	fromProcesses
	fromMutations
	fromDefinition
	fromQueryLog
)

// decision is one of: a source to read next, the state to go on from, or the reason why the outcome stays unknown.
type decision struct {
	read  source
	state journal.State
	doubt string
}

// decide says what to do about a statement that was sent and not answered. It says that
// the statement never ran only where that is shown, or where a second run does no harm.
func decide(e evidence) decision {
	switch {
	case e.log == 0:
		return decision{read: fromLog}
	case e.log == logHasEntries:
		return decision{state: journal.Queued}
	case e.log == logLost:
		return decision{doubt: "the server no longer has the log that the statement was sent to"}
	case e.query == 0:
		// An entry may yet come, so the log is read again after this.
		return decision{read: fromProcesses}
	case e.query == queryUnreachable:
		return decision{doubt: "the address no longer leads there"}
	case e.log == logHasSimilar:
		return decision{doubt: "an entry in the log is much like it, but not surely the same"}
	case e.log == logHasSome:
		return decision{doubt: "the log has entries for only some of its tables"}
	case e.log == logCleaned:
		return decision{doubt: "the log has been cleaned up since"}
	case e.log == logUnread:
		return decision{doubt: "the DDL queue could not be read"}
	case e.log == logLacksEntry && !e.mayMakeNoEntry:
		return decision{state: journal.NotRun}
	}
	return decideWithoutEntry(e)
}

func decideWithoutEntry(e evidence) decision {
	switch {
	case e.mutation == 0:
		return decision{read: fromMutations}
	case e.mutation == mutationFound:
		return decision{state: journal.Ran}
	case e.mutation == mutationAbsent && e.harmless:
		return decision{state: journal.NotRun}
	case e.definition == 0:
		return decision{read: fromDefinition}
	case e.definition == definitionSame:
		return decision{state: journal.NotRun}
	case e.definition == definitionChanged && !e.fills:
		return decision{state: journal.Ran}
	case e.queryLog == 0:
		return decision{read: fromQueryLog}
	case e.queryLog == queryLogFinished:
		// If its mutation is absent all the same, that was killed, and the next state says so.
		return decision{state: journal.Ran}
	case e.queryLog == queryLogLacks, e.harmless, e.mutation == mutationAbsent && e.queryLog == queryLogSilent:
		return decision{state: journal.NotRun}
	case e.queryLog == queryLogFailed:
		// The error may well be the lost connection's, half way through.
		return decision{doubt: "it ended with an error, perhaps half done"}
	}
	return decision{doubt: "the server does not show whether it ran"}
}
