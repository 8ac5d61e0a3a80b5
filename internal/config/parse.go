package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"ddlgate/internal/nearest"
	"ddlgate/rules"
)

var (
	ownKeys = []string{"rules", "exclude", "on-cluster", "vars", "server-version", "fail-on", "schema"}
	// flagKeys may stand in the file in place of the flag of the same name.
	flagKeys = []string{"max-rewrite", "max-removed", "allow-rewrite-below", "no-probe", "blocked-after", "wait", "timeout",
		"ddl-path", "cluster", "journal", "baseline", "history-table"}
	pathKeys = []string{"journal", "baseline"}
	// flagOnly stays out of the file: a pull request can edit it, and must not
	// be able to send the password elsewhere, to start a program or to force the queue.
	flagOnly = []string{"host", "port", "user", "password", "database", "secure", "dsn", "zookeeper", "force-queue", "skip-host", "allow", "rehearse"}
)

// lineError is a fault at a place in the file.
type lineError struct {
	line int
	err  error
}

func (e lineError) Error() string { return fmt.Sprintf("line %d: %v", e.line, e.err) }

func (f *File) parse(data []byte) error {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	var root, second yaml.Node
	if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return explainSyntax(data, err)
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) && (err != nil || second.Content[0].Tag != "!!null") {
		return errors.New("the file holds more than one YAML document")
	}
	f.Severity, f.Vars, f.Flags = map[string]rules.Severity{}, map[string]string{}, map[string]string{}
	return eachPair(root.Content[0], f.set)
}

// explainSyntax names the slips that cannot be seen in an editor, or that YAML's own message hides.
func explainSyntax(data []byte, err error) error {
	for i, line := range strings.Split(string(data), "\n") {
		switch {
		case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
			return lineError{i + 1, errors.New("YAML is indented with spaces, and this line has a tab")}
		case strings.Contains(line, ":\u00a0") || strings.HasPrefix(strings.TrimLeft(line, " "), "\u00a0"):
			return lineError{i + 1, errors.New("this line has a no-break space where YAML needs a plain one")}
		case strings.HasPrefix(line, "```"):
			return lineError{i + 1, errors.New("a Markdown fence is not YAML; remove it")}
		}
	}
	return err
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func eachPair(node *yaml.Node, visit func(key string, value *yaml.Node) error) error {
	if node.Tag == "!!null" {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		return lineError{node.Line, errors.New("expected lines of the form `key: value`")}
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0].Value
		err := visit(key, resolved(pair[1]))
		if seen[key] {
			err = fmt.Errorf("%q is set twice", key)
		}
		if seen[key] = true; errors.As(err, new(lineError)) {
			return err
		} else if err != nil {
			return lineError{pair[0].Line, err}
		}
	}
	return nil
}

// scalar keeps the text as written, so that 24.10 is not the number 24.1.
func scalar(key string, node *yaml.Node) (string, error) {
	if node.Kind != yaml.ScalarNode {
		return "", fmt.Errorf("%s takes a single value", key)
	}
	return node.Value, nil
}

func list(key string, node *yaml.Node) ([]string, error) {
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode || node.Tag == "!!null" {
		items = node.Content
	}
	var values []string
	for _, item := range items {
		if item = resolved(item); item.Kind != yaml.ScalarNode || item.Value == "" {
			return nil, fmt.Errorf("%s takes a list of paths", key)
		}
		values = append(values, item.Value)
	}
	return values, nil
}

// OneOf checks that a value is among those allowed. The error suggests the nearest.
func OneOf[T ~string](what, value string, allowed ...T) (T, error) {
	names := make([]string, len(allowed))
	for i, a := range allowed {
		if names[i] = string(a); strings.EqualFold(value, names[i]) {
			return a, nil
		}
	}
	return "", fmt.Errorf("%s is one of %s, not %q%s", what, strings.Join(names, ", "), value, nearest.Hint(value, names))
}

func (f *File) set(key string, node *yaml.Node) (err error) {
	switch key {
	case "rules":
		return eachPair(node, f.setSeverity)
	case "vars":
		return eachPair(node, func(name string, value *yaml.Node) error {
			f.Vars[name], err = scalar(name, value)
			return err
		})
	case "exclude":
		f.exclude, err = list(key, node)
		if i := slices.IndexFunc(f.exclude, func(p string) bool { return !doublestar.ValidatePattern(p) }); i >= 0 {
			return fmt.Errorf("the pattern %q is malformed", f.exclude[i])
		}
		return err
	case "schema":
		f.Schema, err = list(key, node)
		for i, path := range f.Schema {
			f.Schema[i] = f.beside(path)
		}
		return err
	}
	if slices.Contains(flagOnly, key) {
		return fmt.Errorf("%s cannot be set in this file; use --%s", key, key)
	}
	if known := slices.Concat(ownKeys, flagKeys); !slices.Contains(known, key) {
		return fmt.Errorf("there is no key %q%s", key, nearest.Hint(key, known))
	}
	value, err := scalar(key, node)
	if err != nil {
		return err
	}
	return f.setScalar(key, value)
}

func (f *File) setScalar(key, value string) (err error) {
	switch {
	case key == "on-cluster":
		f.OnCluster, err = OneOf(key, value, rules.Consistent, rules.Require, rules.Forbid)
	case key == "fail-on":
		f.FailOn, err = OneOf(key, value, rules.Error, rules.Warning)
	case key == "server-version":
		f.Server, err = rules.ParseVersion(value)
	case slices.Contains(pathKeys, key):
		f.Flags[key] = f.beside(value)
	default:
		f.Flags[key] = value
	}
	return err
}

func (f *File) setSeverity(id string, node *yaml.Node) error {
	if _, err := rules.Find(id); err != nil {
		return err
	}
	value, err := scalar(id, node)
	if err == nil {
		f.Severity[id], err = OneOf("a severity", value, rules.Error, rules.Warning, rules.Note, rules.Off)
	}
	return err
}

func (f *File) beside(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(f.Path), path)
}
