package schema

import (
	"slices"
	"strconv"

	"ddlgate/parser"
)

// grownEnums has the newest version of each enum that ADD ENUM VALUES has made. The next one goes on in the same array. Nil keeps none.
type grownEnums map[*parser.Type]enumMembers

type enumMembers struct {
	all     []*parser.Type
	highest int
}

// count returns a member's number. One that has none follows the highest.
func (m *enumMembers) count(member *parser.Type) int {
	n, err := strconv.Atoi(member.Label)
	if err != nil {
		n = m.highest + 1
	}
	m.highest = max(m.highest, n)
	return n
}

func (g grownEnums) withMembers(t *parser.Type, added []*parser.Type) *parser.Type {
	if t.Name == "Nullable" && len(t.Args) == 1 {
		return &parser.Type{Name: t.Name, Args: []*parser.Type{g.withMembers(t.Args[0], added)}}
	}
	members, grown := g[t]
	delete(g, t)
	if !grown {
		members.all = slices.Clone(t.Args)
		for _, member := range t.Args {
			members.count(member)
		}
	}
	for _, member := range added {
		members.all = append(roomy(members.all), &parser.Type{Name: member.Name, Label: strconv.Itoa(members.count(member))})
	}
	next := &parser.Type{Name: t.Name, Args: slices.Clip(members.all)}
	if g != nil {
		g[next] = members
	}
	return next
}
