package chtest

import (
	"fmt"
	"html"
	"strings"
)

// ClusterXML defines one cluster inside <remote_servers>.
func ClusterXML(name string, shards ...[]*Node) string {
	var xml strings.Builder
	for _, shard := range shards {
		xml.WriteString("<shard><internal_replication>true</internal_replication>")
		for _, n := range shard {
			fmt.Fprintf(&xml, "<replica><host>%s</host><port>%d</port>%s</replica>",
				n.Host, n.Port, optional("password", n.cluster.options.Password))
		}
		xml.WriteString("</shard>")
	}
	return element(name, xml.String())
}

// UserXML defines a user, for [Options.Users]. The profiles "default" and
// "readonly" exist. grants are GRANT statements without TO, not for 18.16; a
// user with none may do everything that the profile allows.
func UserXML(name, password, profile string, grants ...string) string {
	xml := element("password", html.EscapeString(password)) + element("profile", profile) +
		element("quota", "default") + element("networks", element("ip", loopback))
	if len(grants) > 0 {
		var queries strings.Builder
		for _, grant := range grants {
			queries.WriteString(optional("query", grant))
		}
		xml += element("grants", queries.String())
	}
	return element("users", element(name, xml))
}

func (n *Node) configure() error {
	options := n.cluster.options
	files := map[string]string{"config.xml": n.configXML(), "users.xml": n.usersXML()}
	if options.Config != nil {
		files["config.d/test.xml"] = options.Config(n)
	}
	if options.Macros != nil {
		var macros strings.Builder
		for name, value := range options.Macros(n) {
			macros.WriteString(optional(name, value))
		}
		files["config.d/macros.xml"] = element("macros", macros.String())
	}
	if options.Profile != "" {
		files["users.d/profile.xml"] = element("profiles", element("default", options.Profile)+element("readonly", options.Profile))
	}
	if options.Users != nil {
		// A server reads only the first <users> of a file, and merges files.
		for i, xml := range strings.SplitAfter(options.Users(n), "</users>") {
			files[fmt.Sprintf("users.d/test%03d.xml", i)] = xml
		}
	}
	for name, xml := range files {
		files[name] = element("yandex", xml) // the root that every release accepts
	}
	return writeFiles(n.process.dir, files)
}

func (n *Node) configXML() string {
	c := n.cluster
	servers := ClusterXML("main", c.Shards()...)
	if c.options.RemoteServers != nil {
		servers = c.options.RemoteServers(c, n)
	}
	xml := fmt.Sprintf(`
<logger><level>debug</level><log>%[1]s/%[2]s</log></logger>
<path>%[1]s/data/</path>
<tmp_path>%[1]s/data/tmp/</tmp_path>
<users_config>%[1]s/users.xml</users_config>
<default_profile>default</default_profile>
<listen_host>%[3]s</listen_host>
<tcp_port>%[4]d</tcp_port>
<http_port>%[5]d</http_port>
<timezone>UTC</timezone>
<mark_cache_size>268435456</mark_cache_size>
<macros><cluster>main</cluster><shard>%[6]d</shard><replica>%[7]s</replica></macros>
<remote_servers>%[8]s</remote_servers>
<part_log><database>system</database><table>part_log</table></part_log>
<query_log><database>system</database><table>query_log</table></query_log>
<interserver_http_host>%[3]s</interserver_http_host>
<interserver_http_port>%[9]d</interserver_http_port>
`, html.EscapeString(n.process.dir), logFile, n.Host, n.Port, n.HTTPPort, n.Shard, n.Name, servers, n.interserverPort)
	if c.ZooKeeper == nil {
		return xml
	}
	session := c.options.SessionTimeout.Milliseconds()
	return xml + fmt.Sprintf(`
<zookeeper>
  <node><host>%[1]s</host><port>%[2]d</port></node>
  <session_timeout_ms>%[3]d</session_timeout_ms>
  <operation_timeout_ms>%[3]d</operation_timeout_ms>
  %[4]s%[5]s
</zookeeper>
<distributed_ddl>%[6]s</distributed_ddl>
`, n.Host, c.ZooKeeper.port, session,
		optional("root", c.options.ZooKeeperRoot), optional("identity", c.options.ZooKeeperIdentity),
		optional("path", c.options.DDLPath))
}

func (n *Node) usersXML() string {
	// The default of 50 ms makes a busy machine look like a dead host.
	settings := element("connect_timeout_with_failover_ms", "5000")
	if n.cluster.kind != release1816 {
		// libchdb waits for mutations by default, which a server does not. Tests slow a mutation with long sleeps.
		settings += element("mutations_sync", "0") + element("function_sleep_max_microseconds_per_block", "0")
	}
	return element("profiles", element("default", settings)+element("readonly", settings+element("readonly", "1"))) +
		element("quotas", "<default/>") + UserXML("default", n.cluster.options.Password, "default")
}

func element(name, xml string) string { return "<" + name + ">" + xml + "</" + name + ">" }

// optional is an element that holds text, or nothing if there is none.
func optional(name, text string) string {
	if text == "" {
		return ""
	}
	return element(name, html.EscapeString(text))
}
