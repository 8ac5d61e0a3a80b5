package runner

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"

	"ddlgate/internal/plain"
	"ddlgate/internal/queue"
	"ddlgate/reports"
)

// Progress tells what a run is doing: with a bar on a terminal, and with plain lines in a log.
// Its methods take text whose secrets are hidden. A nil Progress says nothing.
type Progress struct {
	// Out is usually standard error. Width is its width if it is a terminal, and else 0.
	Out   io.Writer
	Width int
	// Quiet leaves out the statements that go quickly and well.
	Quiet bool

	label string
	// began is when the statement started, and said when the last line was written.
	began, said time.Time
	announced   bool
	bar         *progressbar.ProgressBar
}

// Start begins a statement.
func (p *Progress) Start(label string) {
	if p == nil {
		return
	}
	p.Clear()
	p.label, p.began, p.said, p.announced = label, time.Now(), time.Time{}, false
	if !p.Quiet {
		p.announce()
	}
}

func (p *Progress) announce() {
	if !p.announced && p.label != "" {
		p.announced = true
		fmt.Fprintln(p.Out, plain.Line(p.label))
	}
}

// Note writes a line that stays.
func (p *Progress) Note(text string) {
	if p == nil {
		return
	}
	p.eraseBar()
	p.announce()
	indent := "ddlgate: " // never the user's text at the start of a line, where CI reads commands
	if p.label != "" {
		indent = "  - "
	}
	fmt.Fprintln(p.Out, indent+plain.Line(text))
	p.said = time.Now()
}

// Wait says what is awaited, where nothing measures it.
func (p *Progress) Wait(text string) { p.Update(text, 0, 0) }

// Queue says that a verdict is waited out.
func (p *Progress) Queue(v queue.Verdict) {
	switch q := v.Queue; {
	case q.State == reports.QueueBusy, v.Refuses():
		p.Wait("waiting: " + v.Headline())
	case len(q.Mutations) > 0:
		p.Wait(fmt.Sprintf("waiting for the mutation %s of %s.%s", q.Mutations[0].ID, q.Mutations[0].Database, q.Mutations[0].Table))
	}
}

// Update says what is awaited, and how much of it is done.
func (p *Progress) Update(text string, done, total int64) {
	if p == nil {
		return
	}
	if p.began.IsZero() {
		p.began = time.Now()
	}
	// A short wait is not worth a word, and a long one a line a minute.
	elapsed := time.Since(p.began)
	switch {
	case p.Width > 0 && elapsed > 300*time.Millisecond:
		p.announce()
		p.draw(text, done, total)
	case p.Width == 0 && elapsed > 2*time.Second && time.Since(p.said) > min(max(elapsed/2, 5*time.Second), time.Minute):
		p.Note(fmt.Sprintf("%s: %s", elapsed.Round(time.Second), text))
	}
}

func (p *Progress) draw(text string, done, total int64) {
	const barWidth = 20
	total = max(total, 1)
	if p.bar == nil {
		p.bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(p.Out), progressbar.OptionSetWidth(barWidth),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false),
			progressbar.OptionShowDescriptionAtLineEnd(), progressbar.OptionUseANSICodes(true))
	}
	// A line that wraps cannot be drawn over.
	status := fmt.Sprintf("%s %s", time.Since(p.began).Round(time.Second), text)
	p.bar.ChangeMax64(total)
	_ = p.bar.Set64(min(done, total-1)) // a full bar ends itself
	p.bar.Describe(plain.Shorten(status, max(p.Width-barWidth-12, 10)))
}

func (p *Progress) eraseBar() {
	if p.bar != nil {
		_ = p.bar.Clear()
		p.bar = nil
	}
}

// Clear ends the statement without a word.
func (p *Progress) Clear() {
	if p != nil {
		p.eraseBar()
		p.label, p.began = "", time.Time{}
	}
}

func (p *Progress) end(result Result) Result {
	if p != nil && p.announced {
		text := strings.ReplaceAll(string(result.Outcome), "-", " ")
		switch result.Outcome {
		case reports.Done:
			text += " in " + time.Since(p.began).Round(10*time.Millisecond).String()
		case reports.AlreadyDone:
			text = "it has finished, and was not submitted again"
		}
		p.Note(text)
	}
	p.Clear()
	return result
}
