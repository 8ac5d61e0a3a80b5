package schema

import (
	"slices"
	"strings"

	"ddlgate/parser"
)

// settingList is one version of the settings of a table or a session. It never changes. Nil is empty.
type settingList struct {
	byName *dictionary[givenSetting]
	// count is of the settings that have been given.
	count int
}

// givenSetting has its turn among those that were given. One that was reset is the zero value.
type givenSetting struct {
	*parser.Setting
	turn int
}

func (l *settingList) value(name string) string {
	if l == nil {
		return ""
	}
	if set := l.byName.get(name); set.Setting != nil && !strings.EqualFold(set.Value, "DEFAULT") {
		return set.Value
	}
	return ""
}

// all gives each once, with its last value.
func (l *settingList) all() (settings []parser.Setting) {
	if l == nil {
		return nil
	}
	given := l.byName.values()
	slices.SortFunc(given, func(a, b givenSetting) int { return a.turn - b.turn })
	for _, set := range given {
		if set.Setting != nil {
			settings = append(settings, *set.Setting)
		}
	}
	return settings
}

func (l *settingList) with(settings []parser.Setting) *settingList {
	for _, added := range settings {
		if l == nil {
			l = &settingList{}
		}
		l = &settingList{l.byName.with(added.Name, givenSetting{&added, l.count}), l.count + 1}
	}
	return l
}

func (l *settingList) without(settings []parser.Setting) *settingList {
	for _, reset := range settings {
		if l != nil {
			l = &settingList{l.byName.with(reset.Name, givenSetting{}), l.count}
		}
	}
	return l
}
