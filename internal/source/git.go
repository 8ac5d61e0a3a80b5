package source

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
)

// repository is the root of a git checkout.
type repository string

// errNoAnswer is how git says that a revision or a merge base does not exist.
var errNoAnswer = errors.New("git has no answer")

func (r repository) git(input string, args ...string) ([]byte, error) {
	command := exec.Command("git", args...)
	command.Dir, command.Stdin = string(r), strings.NewReader(input)
	out, err := command.Output()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return out, nil
	case !exited:
		return nil, fmt.Errorf("cannot run git; install it, or leave out --since: %w", err)
	case exit.ExitCode() == 1:
		return nil, errNoAnswer
	}
	return nil, fmt.Errorf("git %s failed in %s: %s", args[0], r, cmp.Or(string(bytes.TrimSpace(exit.Stderr)), exit.Error()))
}

func (r repository) line(args ...string) (string, error) {
	out, err := r.git("", args...)
	return string(bytes.TrimSpace(out)), err
}

func (r repository) commit(revision string) (string, error) {
	return r.line("rev-parse", "--quiet", "--verify", revision+"^{commit}")
}

// mergeBase returns the commit at which HEAD left the revision, or "" before the first commit.
func (r repository) mergeBase(revision string) (string, error) {
	if revision == "" || revision[0] == '-' || revision[0] == '^' || strings.Contains(revision, "..") {
		return "", fmt.Errorf("%q is not one revision; give a branch, a tag or a commit, such as origin/main", revision)
	}
	head, err := r.commit("HEAD")
	if errors.Is(err, errNoAnswer) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	commit, err := r.commit(revision)
	if errors.Is(err, errNoAnswer) {
		return "", fmt.Errorf("the repository %s has no revision %q%s", r, revision, r.whatToFetch(revision, false))
	} else if err != nil {
		return "", err
	}
	heads := []string{"merge-base", commit, head}
	// What a merge in progress brings along from the revision is no change.
	if merging, err := r.commit("MERGE_HEAD"); err == nil {
		heads = append(heads, merging)
	}
	base, err := r.line(heads...)
	if errors.Is(err, errNoAnswer) {
		return "", fmt.Errorf("%q and HEAD have no commit in common in %s%s", revision, r, r.whatToFetch(revision, true))
	}
	return base, err
}

// whatToFetch ends a sentence on missing history.
func (r repository) whatToFetch(revision string, known bool) string {
	remotes, _ := r.line("remote") // without an answer, the advice is only less exact
	refspec := ""
	for remote := range strings.FieldsSeq(remotes) {
		if _, err := r.commit(remote + "/" + revision); err == nil && !known {
			return fmt.Sprintf("; did you mean %s/%s?", remote, revision)
		}
		// A clone of one branch fetches another only when it is named.
		if branch, ok := strings.CutPrefix(revision, remote+"/"); ok {
			branch = branch[:strings.IndexAny(branch+"~", "~^")]
			refspec = fmt.Sprintf(" %s %s:refs/remotes/%s/%s", remote, branch, remote, branch)
		}
	}
	if shallow, _ := r.line("rev-parse", "--is-shallow-repository"); shallow == "true" {
		return ". It is a shallow clone, so fetch the history:\n  git fetch --unshallow" + refspec +
			"\nIn GitHub Actions, give actions/checkout `fetch-depth: 0`. In GitLab CI, set `GIT_DEPTH: 0`."
	}
	if refspec != "" && !known {
		return ". If the branch exists, fetch it:\n  git fetch" + refspec
	}
	return ""
}

// blob is a file of a commit.
type blob struct {
	id   string
	link bool
}

// tree lists a commit's files by their paths.
func (r repository) tree(commit string) (map[string]blob, error) {
	out, err := r.git("", "ls-tree", "-r", "-z", "--full-tree", commit)
	if err != nil {
		return nil, err
	}
	files := map[string]blob{}
	for entry := range strings.SplitSeq(string(out), "\x00") {
		head, path, _ := strings.Cut(entry, "\t")
		if fields := strings.Fields(head); len(fields) == 3 && fields[1] == "blob" {
			files[path] = blob{id: fields[2], link: fields[0] == "120000"}
		}
	}
	return files, nil
}

// contents returns those of the blobs, in order.
func (r repository) contents(ids []string) ([][]byte, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	out, err := r.git(strings.Join(ids, "\n")+"\n", "cat-file", "--batch", "--buffer")
	if err != nil {
		return nil, err
	}
	contents := make([][]byte, len(ids))
	for i, id := range ids {
		head, rest, _ := bytes.Cut(out, []byte("\n"))
		size, err := strconv.Atoi(strings.TrimPrefix(string(head), id+" blob "))
		if err != nil || size < 0 || size >= len(rest) {
			return nil, fmt.Errorf("git cannot read the object %s in %s; fetch it, or run git fsck", id, r)
		}
		contents[i], out = rest[:size], rest[size+1:]
	}
	return contents, nil
}
