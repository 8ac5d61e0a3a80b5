package client_test

import (
	"fmt"
	"strings"
	"testing"

	"ddlgate/internal/chtest"
)

func TestEveryWayToNameTheServer(t *testing.T) {
	t.Parallel()
	const password = "s3:cr@t"
	n := chtest.NewModern(t, chtest.Options{Users: func(*chtest.Node) string { return chtest.UserXML("deploy", password, "default") }}).Nodes[0]
	authority := chtest.NewAuthority(t)
	secure := authority.NewProxy(t, n.Addr())
	fill := strings.NewReplacer("HOST_", n.Host, "PORT_", fmt.Sprint(n.Port), "PASS_", password, "TLS_", fmt.Sprint(secure.Port), "CA_", authority.CAFile).Replace
	const (
		xml  = "<config><host>HOST_</host><port>PORT_</port><user>deploy</user><password>PASS_</password><database>system</database></config>"
		yaml = "host: HOST_\nport: PORT_\nuser: deploy\npassword: 'PASS_'\ndatabase: system\n"
	)
	for name, test := range map[string]struct {
		args, env, stdin string
		files            map[string]string
	}{
		"long flags":                 {args: "--host=HOST_ --port PORT_ --user deploy --password PASS_ --database=system"},
		"short flags":                {args: "-hHOST_ --port=PORT_ -u deploy --password=PASS_ -dsystem"},
		"asked password":             {args: "-h HOST_ --port PORT_ -u deploy --ask-password -d system", stdin: "PASS_\n"},
		"address":                    {args: "clickhouse://deploy:s3%3Acr%40t@HOST_:PORT_/system"},
		"dsn":                        {env: "DDLGATE_DSN=clickhouse://deploy:s3%3Acr%40t@HOST_:PORT_/system"},
		"environment":                {args: "--port PORT_ -d system", env: "CLICKHOUSE_HOST=HOST_ CLICKHOUSE_USER=deploy CLICKHOUSE_PASSWORD=PASS_"},
		"home file":                  {files: map[string]string{".clickhouse-client/config.xml": xml}},
		"local YAML":                 {files: map[string]string{"clickhouse-client.yaml": yaml}},
		"XDG file":                   {files: map[string]string{".config/clickhouse/config.yml": yaml}},
		"named file":                 {args: "-C other.xml", files: map[string]string{"other.xml": xml}},
		"flag beats file":            {args: "-d system", files: map[string]string{"clickhouse-client.yaml": strings.Replace(yaml, "system", "missing", 1)}},
		"file beats the environment": {env: "CLICKHOUSE_USER=nobody", files: map[string]string{"clickhouse-client.xml": xml}},
		"overlay and from_env": {env: "SECRET=PASS_", files: map[string]string{
			"clickhouse-client.xml":     strings.Replace(xml, "PASS_", "wrong", 1),
			"clickhouse-client.d/a.xml": `<config><password replace="1" from_env="SECRET"/></config>`,
		}},
		"named connection": {args: "--connection prod", files: map[string]string{"clickhouse-client.xml": `<config><user>nobody</user><connections_credentials>
			<connection><name>test</name><hostname>HOST_</hostname><port>PORT_</port></connection>
			<connection><name>prod</name><hostname>HOST_</hostname><port>PORT_</port><user>deploy</user><password>PASS_</password><database>system</database></connection>
			</connections_credentials></config>`}},
		"named connection in YAML": {args: "--connection prod", files: map[string]string{"clickhouse-client.yaml": "connections_credentials:\n  connection:\n" +
			"    - {name: prod, hostname: HOST_, port: PORT_, user: deploy, password: 'PASS_', database: system}\n    - {name: test}\n"}},
		"TLS by flags": {args: "-s --ca-file CA_ --port TLS_", files: map[string]string{"clickhouse-client.yaml": yaml}},
		"TLS by file": {args: "--port TLS_", files: map[string]string{
			"clickhouse-client.yaml": yaml + "secure: true\nopenSSL:\n  client:\n    caConfig: CA_\n",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t, n).at().with(strings.Fields(fill(test.env))...).piping(fill(test.stdin))
			for path, text := range test.files {
				s.write(path, fill(text))
			}
			args := append(strings.Fields(fill(test.args)), "-q", "SELECT currentUser(), currentDatabase()")
			s.client(args...).want(t, 0, "deploy\tsystem\n").hides(t, password)
		})
	}

	s := newShell(t, n)
	s.client("-u", "deploy", "--password", "wrong-one", "-q", "SELECT 1").want(t, 516%256, "", "Code: 516").hides(t, "wrong-one")
	s.at("-h", n.Host, "--port", fmt.Sprint(secure.Port), "-s").client("-q", "SELECT 1").want(t, 210, "", "certificate")
}

func TestConnectTimeout(t *testing.T) {
	t.Parallel()
	n := chtest.NewModern(t, chtest.Options{}).Nodes[0]
	s := newShell(t, n)
	n.Freeze(t)
	patient := make(chan outcome)
	go func() { patient <- s.client("--connect_timeout=100", "-q", "SELECT 1") }()
	// Each of these outlasts its time-out, and together they outlast the default.
	for range 2 {
		s.client("--connect_timeout", "3.5", "-q", "SELECT 1").want(t, 210, "", "Code: 210")
	}
	n.Thaw(t)
	(<-patient).want(t, 0, "1\n")
}

func TestWhatIsNotSupportedIsRefusedByName(t *testing.T) {
	t.Parallel()
	s := newShell(t, chtest.SharedModern(t))
	s.write("broken.xml", "<config><password>hunter2</config>")
	for args, want := range map[string]string{
		"--processed-rows":         "does not support clickhouse-client's --processed-rows",
		"--pager less":             "--pager",
		"-x":                       "no flag -x",
		"--databse=x":              "did you mean --database?",
		"--max_treads=1":           "max_threads",
		"--journal j":              "keeps no journal",
		"--secure=1":               "takes no value",
		"--connection prod":        `no connection "prod"`,
		"-C missing.xml":           "missing.xml",
		"-C broken.xml":            "not valid XML",
		"--queries-file x.sql":     "not both",
		"--password --hunter2":     "with an equals sign",
		"clickhouse://u:hunter2@h": "not both",
		"hunter2":                  "is no flag",
		"--connect_timeout soon":   "number of seconds",
		"--allow nonesuch":         "nonesuch",
	} {
		s.client(append(strings.Fields(args), "-q", "SELECT 1")...).want(t, 2, "", want).hides(t, "hunter2")
	}
}
