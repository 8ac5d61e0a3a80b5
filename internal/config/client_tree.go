package config

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"ddlgate/internal/lazy"
)

// element is a node of a config file, which ClickHouse reads as XML also where it is written as YAML.
type element struct {
	name, text string
	attributes map[string]string
	children   []*element
}

// maxElements bounds what YAML's aliases may expand to.
const maxElements = 100_000

var lineNumber = lazy.Regexp(`line \d+`)

func readTree(path string) (*element, error) {
	const maxSize = 1 << 20
	// It may be a pipe, as in --config-file <(...).
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	if err != nil {
		return nil, err
	} else if len(data) > maxSize {
		return nil, errors.New("it is larger than 1 MiB")
	}
	extension := filepath.Ext(path)
	return parseTree(data, extension == ".yaml" || extension == ".yml" || extension != ".xml" && !strings.HasPrefix(strings.TrimSpace(string(data)), "<"))
}

func parseTree(data []byte, isYAML bool) (*element, error) {
	root, language := &element{}, "XML"
	var err error
	if isYAML {
		language, err = "YAML", root.readYAML(data)
	} else {
		err = xml.Unmarshal(data, root)
	}
	if err != nil {
		// The library's message may quote a password.
		return nil, errors.New(strings.TrimSuffix("it is not valid "+language+"; see "+lineNumber().FindString(err.Error()), "; see "))
	}
	return root, root.substitute()
}

// UnmarshalXML keeps the order of the children, and the attributes.
func (e *element) UnmarshalXML(d *xml.Decoder, start xml.StartElement) error {
	var node struct {
		Text     string     `xml:",chardata"`
		Children []*element `xml:",any"`
	}
	err := d.DecodeElement(&node, &start)
	*e = element{name: start.Name.Local, text: node.Text, children: node.Children, attributes: map[string]string{}}
	if strings.TrimSpace(e.text) == "" {
		e.text = ""
	}
	for _, attribute := range start.Attr {
		e.attributes[attribute.Name.Local] = attribute.Value
	}
	return err
}

func (e *element) readYAML(data []byte) error {
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil || len(document.Content) == 0 {
		return err
	}
	budget := maxElements
	if e.fill(document.Content[0], &budget); budget < 0 || document.Content[0].Kind != yaml.MappingNode {
		return errors.New("no mapping")
	}
	if len(e.children) == 1 && e.children[0].name == "clickhouse" {
		*e = *e.children[0]
	}
	return nil
}

// fill reads a mapping's keys as children, "@name" as an attribute, and a sequence as a repeated child.
func (e *element) fill(node *yaml.Node, budget *int) {
	if *budget--; *budget < 0 {
		return
	}
	switch node.Kind {
	case yaml.AliasNode:
		e.fill(node.Alias, budget)
	case yaml.ScalarNode:
		if node.Tag != "!!null" {
			e.text = node.Value
		}
	case yaml.SequenceNode:
		for _, item := range node.Content {
			e.fill(item, budget)
		}
	case yaml.MappingNode:
		e.attributes = map[string]string{}
		for pair := range slices.Chunk(node.Content, 2) {
			e.add(pair[0].Value, pair[1], budget)
		}
	}
}

func (e *element) add(key string, value *yaml.Node, budget *int) {
	items := []*yaml.Node{value}
	switch {
	case strings.HasPrefix(key, "@"):
		e.attributes[key[1:]], items = value.Value, nil
	case key == "#text":
		e.text, items = value.Value, nil
	case value.Kind == yaml.SequenceNode && key != "connections_credentials":
		items = value.Content
	}
	for _, item := range items {
		child := &element{name: key}
		child.fill(item, budget)
		e.children = append(e.children, child)
	}
}

// substitute fills from_env, and refuses the substitutions that need more than the file.
func (e *element) substitute() error {
	for _, name := range []string{"incl", "from_zk", "encrypted_by"} {
		if _, ok := e.attributes[name]; ok {
			return fmt.Errorf("<%s> has the attribute %s, which is not supported; write the value, or use from_env", e.name, name)
		}
	}
	if name, ok := e.attributes["from_env"]; ok {
		if value, set := os.LookupEnv(name); set {
			e.text = value
		}
	}
	for _, child := range e.children {
		if err := child.substitute(); err != nil {
			return err
		}
	}
	return nil
}

// merge lays another file's element over e. Each of e's children is matched once at most, so repeated ones add up.
func (e *element) merge(over *element) {
	if over.text != "" {
		e.text = over.text
	}
	unmatched := slices.Clone(e.children)
	for _, child := range over.children {
		_, remove := child.attributes["remove"]
		_, replace := child.attributes["replace"]
		i := slices.IndexFunc(unmatched, func(old *element) bool { return old.name == child.name })
		if i < 0 {
			if !remove {
				e.children = append(e.children, child)
			}
			continue
		}
		old := unmatched[i]
		switch unmatched = slices.Delete(unmatched, i, i+1); {
		case remove:
			e.children = slices.DeleteFunc(e.children, func(c *element) bool { return c == old })
		case replace:
			*old = *child
		default:
			old.merge(child)
		}
	}
}

// flatten keeps the first of several elements with one path, as the real client does.
func (e *element) flatten(prefix string, values map[string]string) {
	if _, seen := values[prefix+e.name]; !seen && len(e.children) == 0 {
		values[prefix+e.name] = e.text
	}
	for _, child := range e.children {
		child.flatten(prefix+e.name+".", values)
	}
}
