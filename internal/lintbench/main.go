// Command lintbench times ddlgate lint beside Squawk on generated migrations. scripts/bench-lint runs it.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"
)

func main() {
	ddlgate, squawk := flag.String("ddlgate", "", "the `PROGRAM`"), flag.String("squawk", "", "Squawk's native `PROGRAM`")
	dir, rounds := flag.String("dir", "", "the `FOLDER` to generate into"), flag.Int("rounds", 11, "how often each command runs")
	flag.Parse()
	if *ddlgate == "" || *squawk == "" || *dir == "" || *rounds < 1 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(*ddlgate, *squawk, *dir, *rounds); err != nil {
		fmt.Fprintln(os.Stderr, "lintbench:", err)
		os.Exit(1)
	}
}

// contender is a command, with what each of its runs took.
type contender struct {
	label     string
	args      []string
	wall, cpu []time.Duration
	peak      int64
}

func run(ddlgate, squawk, dir string, rounds int) error {
	var failed error
	history := func(d dialect, n int) (folder, last string) {
		folder = filepath.Join(dir, fmt.Sprint(d.name, n))
		paths, err := generate(folder, d, n)
		if failed = errors.Join(failed, err); err != nil {
			return "", ""
		}
		return folder, paths[n-1]
	}
	lint := func(label, path string) *contender {
		return &contender{label: label, args: []string{ddlgate, "lint", path}}
	}
	// Its default report is much slower than its one-line report, so both are timed.
	rival := func(reporter, folder string) *contender {
		return &contender{label: "squawk --reporter " + reporter, args: []string{squawk, "--reporter", reporter, filepath.Join(folder, "*.sql")}}
	}
	small, last := history(common, 301)
	medium, _ := history(common, 5000)
	large, _ := history(common, 50_000)
	nativeMedium, _ := history(native, 5000)
	nativeLarge, _ := history(native, 50_000)
	lossy := filepath.Join(dir, "lossy")
	if failed = errors.Join(failed, generateLossy(lossy, 5000)); failed != nil {
		return failed
	}
	if err := errors.Join(parses(rival("gcc", medium), "syntax-error"), parses(lint("ddlgate", medium), "[unparsed]")); err != nil {
		return err
	}
	annotate := &contender{label: "ddlgate --format github, the same files", args: []string{ddlgate, "lint", "--format", "github", lossy}}
	if err := errors.Join(parses(rival("gcc", lossy), "syntax-error"), parses(annotate, "unparsed")); err != nil {
		return err
	}
	fmt.Println("5,000 files that each draw a finding")
	if err := race([]*contender{rival("gcc", lossy), annotate}, rounds); err != nil {
		return err
	}
	races := [][]*contender{
		{rival("gcc", medium), rival("tty", medium), lint("ddlgate, the same 5,000 files", medium)},
		{rival("gcc", small), rival("tty", small), lint("ddlgate, the last of the same 301 files", last)},
		{lint("ddlgate, 5,000 files", medium), lint("ddlgate, 50,000 files", large)},
		{lint("ddlgate, 5,000 files of native SQL", nativeMedium), lint("ddlgate, 50,000 files of native SQL", nativeLarge)},
	}
	for _, contenders := range races {
		if err := race(contenders, rounds); err != nil {
			return err
		}
	}
	return nil
}

// parses makes sure that a tool does its work, and does not stop at syntax errors.
func parses(c *contender, fault string) error {
	out, err := exec.Command(c.args[0], c.args[1:]...).CombinedOutput()
	if err = unlessFindings(err); err != nil || bytes.Contains(out, []byte(fault)) || !bytes.Contains(out, []byte("warning")) {
		return errors.Join(fmt.Errorf("%s does not parse the files:\n%.1000s", c.label, out), err)
	}
	return nil
}

func unlessFindings(err error) error {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return nil
	}
	return err
}

// race runs the commands in turn, so that a change in the machine's load meets them all, and prints the medians.
func race(contenders []*contender, rounds int) error {
	for range rounds {
		for _, c := range contenders {
			command, start := exec.Command(c.args[0], c.args[1:]...), time.Now()
			if err := unlessFindings(command.Run()); err != nil {
				return fmt.Errorf("%s: %w", c.label, err)
			}
			state := command.ProcessState
			c.wall, c.cpu = append(c.wall, time.Since(start)), append(c.cpu, state.UserTime()+state.SystemTime())
			c.peak = max(c.peak, peakMemory(state))
		}
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(out, "%-40s\twall ms\tratio\tCPU ms\tratio\tpeak MB\n", "")
	for _, c := range contenders {
		wall, cpu := median(c.wall), median(c.cpu)
		fmt.Fprintf(out, "%s\t%.1f\t%.2f\t%.1f\t%.2f\t%d\n", c.label, wall, wall/median(contenders[0].wall), cpu, cpu/median(contenders[0].cpu), c.peak/1e6)
	}
	return out.Flush()
}

// median returns milliseconds.
func median(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds() * 1000
}
