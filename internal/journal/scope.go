package journal

import (
	"encoding/json"
)

// Scope says what a run's statements are aimed at: the current database where they rely on it,
// and the value of each placeholder in their targets. Runs whose scopes differ have histories of their own.
type Scope map[string]string

// KindKey is the key of a Scope that keeps SQL without a file apart from the folders.
const KindKey = "kind"

func (s Scope) String() string {
	text, _ := json.Marshal(s) // a map of strings
	return string(text)
}

// use is a run's scope, in the history that it chose.
type use struct{ history, scope string }

// history returns the one that the scope belongs to, given the earlier uses, oldest first. A scope gains and loses
// keys as files come and go, so it belongs wherever nothing contradicts it, and most where it has most in common.
func (s Scope) history(uses []use) string {
	chosen, best := s.String(), -1
	for _, u := range uses {
		var earlier Scope
		shared, agrees := 0, json.Unmarshal([]byte(u.scope), &earlier) == nil
		for key, value := range earlier {
			if own, has := s[key]; has {
				shared, agrees = shared+1, agrees && own == value
			}
		}
		if agrees && shared > best {
			chosen, best = u.history, shared
		}
	}
	return chosen
}
