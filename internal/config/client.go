package config

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ddlgate/internal/nearest"
)

// Client is a config file of clickhouse-client. The zero value stands for none.
type Client struct {
	Path string
	// Values has the text of each element, by a path such as openSSL.client.caConfig.
	Values map[string]string

	connections []map[string]string
}

var clientExtensions = []string{".xml", ".yaml", ".yml"}

// FindClient reads the file at path or, if that is empty, the first of those that clickhouse-client looks for.
func FindClient(path string) (*Client, error) {
	if path != "" {
		return readClient(path)
	}
	bases := []string{"clickhouse-client"}
	if home, err := os.UserHomeDir(); err == nil {
		xdg := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
		bases = append(bases, filepath.Join(xdg, "clickhouse", "config"), filepath.Join(home, ".clickhouse-client", "config"))
	}
	for _, base := range append(bases, "/etc/clickhouse-client/config") {
		for _, extension := range clientExtensions {
			if _, err := os.Stat(base + extension); err == nil {
				return readClient(base + extension)
			}
		}
	}
	return &Client{}, nil
}

func readClient(path string) (*Client, error) {
	root := &element{}
	for _, file := range append([]string{path}, overlays(path)...) {
		tree, err := readTree(file)
		if err != nil {
			return nil, fmt.Errorf("cannot read the client's config %s: %w", file, err)
		}
		root.merge(tree)
	}
	c := &Client{Path: path, Values: map[string]string{}}
	for _, e := range root.children {
		if e.name != "connections_credentials" {
			e.flatten("", c.Values)
			continue
		}
		for _, connection := range e.children {
			values := map[string]string{}
			for _, field := range connection.children {
				field.flatten("", values)
			}
			c.connections = append(c.connections, values)
		}
	}
	return c, nil
}

// overlays returns the files that are merged into one: for config.xml, those in config.d and conf.d.
func overlays(path string) []string {
	var files []string
	for _, dir := range []string{strings.TrimSuffix(path, filepath.Ext(path)) + ".d", filepath.Join(filepath.Dir(path), "conf.d")} {
		entries, _ := os.ReadDir(dir) // most have none
		for _, entry := range entries {
			if extension := filepath.Ext(entry.Name()); entry.Name()[0] != '.' && (extension == ".conf" || slices.Contains(clientExtensions, extension)) {
				files = append(files, filepath.Join(dir, entry.Name()))
			}
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// Connection returns the values with those of a named connection on top.
// With no name, a connection that is named after the host applies, if there is one.
func (c *Client) Connection(name, host string) (map[string]string, error) {
	values := map[string]string{}
	maps.Copy(values, c.Values)
	var names []string
	for _, connection := range c.connections {
		if names = append(names, connection["name"]); connection["name"] == cmp.Or(name, host) {
			maps.Copy(values, connection)
			values["host"] = cmp.Or(connection["hostname"], connection["name"])
		}
	}
	switch {
	case name == "" || slices.Contains(names, name):
		return values, nil
	case c.Path == "":
		return nil, fmt.Errorf("--connection %s: there is no config file of clickhouse-client; name one with --config-file", name)
	}
	return nil, fmt.Errorf("%s has no connection %q%s", c.Path, name, nearest.Hint(name, names))
}
