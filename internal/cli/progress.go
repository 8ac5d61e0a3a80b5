package cli

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"

	"ddlgate/internal/plain"
	"ddlgate/internal/runner"
	"ddlgate/reports"
)

// progress draws the runner's events: with a bar on a terminal, and with plain lines in a log.
type progress struct {
	// mu is for the journal, which tells of a long wait from a timer.
	mu sync.Mutex
	// width is that of out if it is a terminal, and else 0.
	out   io.Writer
	width int
	// quiet leaves out the statements that go quickly and well.
	quiet bool

	label string
	// began is when the statement started, and said when the last line was written.
	began, said time.Time
	announced   bool
	bar         *progressbar.ProgressBar
}

func newProgress(w io.Writer, quiet bool) runner.Events {
	p := &progress{out: w, width: terminalWidth(w), quiet: quiet}
	return p.show
}

func (p *progress) show(e runner.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e.Kind {
	case runner.Started:
		p.eraseBar()
		p.label, p.began, p.said, p.announced = e.Text, time.Now().Add(-e.Took), time.Time{}, false
		if !p.quiet {
			p.announce()
		}
	case runner.Noted:
		p.note(e.Text)
	case runner.Waiting:
		p.wait(e)
	case runner.Ended, runner.Idle:
		if p.announced && e.Kind == runner.Ended {
			p.note(p.outcome(e.Outcome))
		}
		p.eraseBar()
		p.label, p.began, p.announced = "", time.Time{}, false
	}
}

func (p *progress) outcome(o reports.Outcome) string {
	switch o {
	case reports.Done:
		return "done in " + time.Since(p.began).Round(10*time.Millisecond).String()
	case reports.AlreadyDone:
		return "it counts as done, and was not submitted again"
	}
	return strings.ReplaceAll(string(o), "-", " ")
}

func (p *progress) announce() {
	if !p.announced && p.label != "" {
		p.announced = true
		fmt.Fprintln(p.out, plain.Line(p.label))
	}
}

// note writes a line that stays.
func (p *progress) note(text string) {
	p.eraseBar()
	p.announce()
	indent := "ddlgate: " // never the user's text at the start of a line, where CI reads commands
	if p.label != "" {
		indent = "  - "
	}
	fmt.Fprintln(p.out, indent+plain.Line(text))
	p.said = time.Now()
}

func (p *progress) wait(e runner.Event) {
	if p.began.IsZero() {
		p.began = time.Now()
	}
	// A short wait is not worth a word, and a long one a line a minute.
	elapsed := time.Since(p.began)
	switch {
	case p.width > 0 && elapsed > 300*time.Millisecond:
		p.announce()
		p.draw(e)
	case p.width == 0 && elapsed > 2*time.Second && time.Since(p.said) > min(max(elapsed/2, 5*time.Second), time.Minute):
		p.note(fmt.Sprintf("%s: %s", elapsed.Round(time.Second), e.Text))
	}
}

func (p *progress) draw(e runner.Event) {
	const barWidth = 20
	total := max(e.Total, 1)
	if p.bar == nil {
		p.bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(p.out), progressbar.OptionSetWidth(barWidth),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false),
			progressbar.OptionShowDescriptionAtLineEnd(), progressbar.OptionUseANSICodes(true))
	}
	// A line that wraps cannot be drawn over.
	status := fmt.Sprintf("%s %s", time.Since(p.began).Round(time.Second), e.Text)
	p.bar.ChangeMax64(total)
	_ = p.bar.Set64(min(e.Done, total-1)) // a full bar ends itself
	p.bar.Describe(plain.Shorten(status, max(p.width-barWidth-12, 10)))
}

func (p *progress) eraseBar() {
	if p.bar != nil {
		_ = p.bar.Clear()
		p.bar = nil
	}
}
