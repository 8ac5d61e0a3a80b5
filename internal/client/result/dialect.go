package result

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Settings returns a query setting's value in force, and whether the server has that setting.
type Settings func(name string) (string, bool)

// On reports whether a switch is on. One that the server lacks is off.
func (s Settings) On(name string) bool {
	value, _ := s(name)
	return value == "1" || strings.EqualFold(value, "true")
}

func (s Settings) has(name string) bool {
	_, known := s(name)
	return known
}

func (s Settings) text(name, absent string) string {
	if value, known := s(name); known {
		return value
	}
	return absent
}

func (s Settings) count(name string) int {
	n, _ := strconv.ParseUint(s.text(name, ""), 10, 31)
	return int(n)
}

// Old reports whether the server is as old as 18.16, whose client prints some things otherwise.
func (s Settings) Old() bool { return !s.has("date_time_output_format") }

// Dialect is how the client of the server's own release prints, under the settings in force.
// Each change in its output came with a setting, so the settings tell the releases apart.
type Dialect struct {
	// Old is Settings.Old.
	Old bool

	settings      Settings
	zone          *time.Location
	timeFormat    string
	truth         [2]string
	trailingZeros bool

	tsvNull, csvNull, csvDelimiter                string
	csvSplitsTuples                               bool
	jsonQuotesWide, jsonEscapesSlash, jsonObjects bool
}

func newDialect(s Settings) *Dialect {
	return &Dialect{
		Old: s.Old(), settings: s, timeFormat: s.text("date_time_output_format", ""),
		truth:         [2]string{s.text("bool_false_representation", "false"), s.text("bool_true_representation", "true")},
		trailingZeros: s.On("output_format_decimal_trailing_zeros") || !s.has("output_format_decimal_trailing_zeros"),

		tsvNull: s.text("format_tsv_null_representation", `\N`), csvNull: s.text("format_csv_null_representation", `\N`),
		csvDelimiter:    s.text("format_csv_delimiter", ","),
		csvSplitsTuples: s.On("output_format_csv_serialize_tuple_into_separate_columns") || !s.has("output_format_csv_serialize_tuple_into_separate_columns"),

		jsonQuotesWide:   s.On("output_format_json_quote_64bit_integers"),
		jsonEscapesSlash: s.On("output_format_json_escape_forward_slashes"),
		jsonObjects:      s.On("output_format_json_named_tuples_as_objects"),
	}
}

// setZone chooses the zone of the times whose type names none.
func (d *Dialect) setZone(server *time.Location) (err error) {
	d.zone = server
	if name := d.settings.text("session_timezone", ""); name != "" {
		if d.zone, err = time.LoadLocation(name); err != nil {
			return &UnsupportedError{"times in the zone " + name}
		}
	} else if d.settings.On("use_client_time_zone") {
		d.zone = time.Local
	}
	return nil
}

// assumed has the settings that change the output in ways that are not followed here, with
// the value that is assumed, by the family of formats that they concern.
var assumed = map[family]map[string]string{
	everyFamily: {
		"interval_output_format": "numeric",
		"date_time_64_output_format_cut_trailing_zeros_align_to_groups_of_thousands": "0",
		"output_format_always_write_decimal_point_in_float_and_decimal":              "0",
		"output_format_float_precision":                                              "0",
		"output_format_trim_fixed_string":                                            "0",
		"output_format_values_escape_quote_with_quote":                               "0",
	},
	jsonEachRow: {
		"output_format_json_quote_denormals": "0", "output_format_json_quote_decimals": "0",
		"output_format_json_quote_64bit_floats": "0", "output_format_json_skip_null_value_in_named_tuples": "0",
		"output_format_json_array_of_rows": "0", "output_format_json_validate_utf8": "0",
		"output_format_json_map_as_array_of_tuples": "0",
	},
	pretty: {"output_format_pretty_grid_charset": "UTF-8", "output_format_pretty_use_nbsp_for_padding": "0"},
}

// cutting has the settings with which Pretty and Vertical leave out rows or parts of values.
// Outside a terminal the real client lifts both limits, unless they were asked for.
var cutting = []string{"output_format_pretty_max_rows", "output_format_pretty_max_value_width"}

func (d *Dialect) check(f family, asked []string) error {
	for _, table := range []map[string]string{assumed[everyFamily], assumed[f]} {
		for _, name := range slices.Sorted(maps.Keys(table)) {
			if value := d.settings.text(name, table[name]); value != table[name] && !strings.EqualFold(value, "false") {
				return &UnsupportedError{fmt.Sprintf("with %s = %s", name, value)}
			}
		}
	}
	for _, name := range cutting {
		if (f == pretty || f == vertical) && !d.Old && slices.Contains(asked, name) {
			return &UnsupportedError{"with " + name}
		}
	}
	return nil
}
