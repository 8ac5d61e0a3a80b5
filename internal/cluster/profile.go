package cluster

import (
	"maps"

	"ddlgate/parser"
)

// WholeResult returns the settings by which a profile lets a query give up half way and still succeed, with the value that turns each off.
func WholeResult() map[string]string {
	return map[string]string{
		"read_overflow_mode": "throw", "read_overflow_mode_leaf": "throw", "timeout_overflow_mode": "throw", "timeout_overflow_mode_leaf": "throw",
		"group_by_overflow_mode": "throw", "sort_overflow_mode": "throw", "result_overflow_mode": "throw", "set_overflow_mode": "throw",
		"join_overflow_mode": "throw", "transfer_overflow_mode": "throw", "distinct_overflow_mode": "throw", "limit": "0", "offset": "0",
		"skip_unavailable_shards": "0",
	}
}

// Faithful returns, as SQL, the settings that keep the user's profile from cutting an answer short or changing it.
func (s *Server) Faithful() map[string]string {
	wanted := WholeResult()
	maps.Copy(wanted, map[string]string{"final": "0", "use_query_cache": "0", "additional_table_filters": "{}", "additional_result_filter": ""})
	settings := map[string]string{}
	for name, value := range wanted {
		if own, known := s.Setting(name); known && own != value {
			if settings[name] = value; value != "0" && value != "{}" {
				settings[name] = parser.QuoteString(value)
			}
		}
	}
	return settings
}
