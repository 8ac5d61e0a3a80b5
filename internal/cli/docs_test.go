package cli

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/urfave/cli/v2"

	"ddlgate/internal/client"
	"ddlgate/rules"
)

const projectRoot = "../.."

// pages returns the text of the README and of each page of the manual, by path.
func pages(t *testing.T) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob(projectRoot + "/docs/*.md")
	texts := map[string]string{}
	for _, path := range append(paths, projectRoot+"/README.md") {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts[filepath.Clean(path)] = string(data)
	}
	return texts
}

var (
	fenced    = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	inline    = regexp.MustCompile("`([^`]+)`")
	shellWord = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|[^\s"'])+`)
	invoked   = regexp.MustCompile(`(?:^|[\s(])(?:\./cmd/)?ddlgate ((?:--)?[a-z].*)`)
)

// codeLines returns what a page sets as code, other than SQL, output and comments.
func codeLines(page string) []string {
	var lines []string
	for _, block := range fenced.FindAllStringSubmatch(page, -1) {
		for line := range strings.Lines(strings.ReplaceAll(block[2], "\\\n", " ")) {
			if code, _, _ := strings.Cut(" "+line, " # "); block[1] == "sh" || block[1] == "yaml" || strings.HasPrefix(line, "$ ") {
				lines = append(lines, strings.TrimSpace(code))
			}
		}
	}
	for _, span := range inline.FindAllStringSubmatch(fenced.ReplaceAllString(page, ""), -1) {
		lines = append(lines, strings.Join(strings.Fields(span[1]), " "))
	}
	return lines
}

func TestDocsCommandsAreAccepted(t *testing.T) {
	app, seen := &cli.App{Commands: commands()}, 0
	for path, page := range pages(t) {
		for _, line := range codeLines(page) {
			found := invoked.FindStringSubmatch(line)
			if found == nil || found[1] == "--version" || found[1] == "--help" {
				continue
			}
			args := shellWord.FindAllString(found[1], -1)
			if end := slices.IndexFunc(args, func(word string) bool { return strings.ContainsAny(word[:1], "|<>&;") }); end >= 0 {
				args = args[:end]
			}
			if seen++; app.Command(args[0]) == nil {
				t.Errorf("%s: %s: there is no such command", path, line)
			} else if err := accepts(app, args); err != nil {
				t.Errorf("%s: %s: %v", path, line, err)
			}
		}
	}
	if seen == 0 {
		t.Error("no command was found in the docs")
	}
}

func accepts(app *cli.App, args []string) error {
	if args[0] == "client" {
		_, err := client.Parse(args[1:], takesValue(clientFlags()))
		return err
	}
	if args[0] == "rules" && len(args) > 1 && args[1] != "ID" && args[1][0] != '-' {
		_, err := rules.Find(args[1])
		return err
	}
	// Prose names a flag without its value.
	_, err := arrange(app, slices.Concat([]string{"ddlgate"}, args, []string{"value"}))
	return err
}

func TestEveryFlagIsDocumented(t *testing.T) {
	var all strings.Builder
	for _, page := range pages(t) {
		all.WriteString(page)
	}
	for _, command := range commands() {
		for _, flag := range command.VisibleFlags() {
			if name := flag.Names()[0]; !regexp.MustCompile(`--` + name + `[^\w-]`).MatchString(all.String()) {
				t.Errorf("no page names %s --%s", command.Name, name)
			}
		}
	}
}

func TestReadmeShowsRealOutput(t *testing.T) {
	_, block, _ := strings.Cut(pages(t)[filepath.Clean(projectRoot+"/README.md")], "```console\n$ ")
	block, _, _ = strings.Cut(block, "```")
	line, want, _ := strings.Cut(block, "\n")
	args := strings.Fields(line)
	if len(args) == 0 {
		t.Fatal("the README shows no command")
	}
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir = projectRoot
	got, _ := cmd.CombinedOutput()
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Errorf("%s (-README +program):\n%s", line, diff)
	}
}

func TestDocumentedConfigIsValid(t *testing.T) {
	_, block, _ := strings.Cut(pages(t)[filepath.Clean(projectRoot+"/docs/configuration.md")], "```yaml\n")
	block, _, _ = strings.Cut(block, "```")
	dir := t.TempDir()
	for name, text := range map[string]string{".ddlgate.yml": block, "schema.sql": "", "1.sql": "DROP TABLE ${DB}.t;"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	got, _ := exec.CommandContext(t.Context(), "ddlgate", "lint", filepath.Join(dir, "1.sql")).CombinedOutput()
	if !regexp.MustCompile(`error\[data-loss\].*shop\.t`).Match(got) {
		t.Errorf("the config has no effect:\n%s", got)
	}
}

var (
	link     = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading  = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInID  = regexp.MustCompile(`[^\w -]`)
	script   = regexp.MustCompile(`(?:^|\s)(scripts/[\w.-]+)`)
	goTest   = regexp.MustCompile(`go test .*?(\./[\w/]+)`)
	testName = regexp.MustCompile(`-(?:run|bench|fuzz)[ =]'?\^?([\w|]+)`)
)

func TestDocsLinksResolve(t *testing.T) {
	texts := pages(t)
	for path, page := range texts {
		for _, m := range link.FindAllStringSubmatch(fenced.ReplaceAllString(page, ""), -1) {
			target := path
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(path), m[1])
			}
			_, err := os.Stat(target)
			if err != nil || m[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(texts[target], -1), func(h []string) bool {
				return strings.ReplaceAll(notInID.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == m[2]
			}) {
				t.Errorf("%s: the link %s leads nowhere", path, m[0][1:])
			}
		}
	}
}

func TestDocsNameRealScriptsAndTests(t *testing.T) {
	for path, page := range pages(t) {
		for _, line := range codeLines(page) {
			if m := script.FindStringSubmatch(line); m != nil {
				if _, err := os.Stat(filepath.Join(projectRoot, m[1])); err != nil {
					t.Errorf("%s: %v", path, err)
				}
			}
			pkg := goTest.FindStringSubmatch(line)
			for _, m := range testName.FindAllStringSubmatch(line, -1) {
				for name := range strings.SplitSeq(m[1], "|") {
					if pkg != nil && !declaresTest(t, pkg[1], name) {
						t.Errorf("%s: %s has no test or benchmark %s", path, pkg[1], name)
					}
				}
			}
		}
	}
}

func declaresTest(t *testing.T, pkg, name string) bool {
	t.Helper()
	dir := os.DirFS(filepath.Join(projectRoot, pkg))
	files, _ := fs.Glob(dir, "*_test.go")
	return slices.ContainsFunc(files, func(file string) bool {
		source, _ := fs.ReadFile(dir, file)
		return regexp.MustCompile(`(?m)^func \w*` + name).Match(source)
	})
}
