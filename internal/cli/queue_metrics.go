package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"

	"ddlgate/internal/metrics"
	"ddlgate/internal/plain"
	"ddlgate/internal/queue"
	"ddlgate/internal/secret"
	"ddlgate/reports"
)

const prometheusFormat = "prometheus"

// export writes the metrics once, or serves them. A server that cannot be reached is a metric too.
func (s *surveyor) export(ctx context.Context) error {
	if s.Bool("watch") {
		return errors.New("--watch prints reports; for a stream of metrics use --listen alone")
	}
	connection, err := connectionOptions(s.Context)
	if err = cmp.Or(err, s.options.Validate()); err != nil {
		return err
	}
	known, said := secret.Known{Passwords: []string{connection.Password}}, ""
	look := func(ctx context.Context) queue.Verdict {
		verdict, problem := s.look(ctx)
		if problem != said {
			fmt.Fprintln(s.App.ErrWriter, plain.Line(known.Hide(cmp.Or(problem, "the queue can be read again"))))
		}
		said = problem
		return verdict
	}
	if !s.IsSet("listen") {
		verdict := look(ctx)
		if err := metrics.Write(s.App.Writer, verdict); err != nil {
			return fmt.Errorf("cannot write the metrics: %w", err)
		}
		return s.exit(verdict)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.String("listen"))
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	fmt.Fprintf(s.App.ErrWriter, "serving metrics at http://%s/metrics\n", listener.Addr())
	return metrics.Serve(ctx, listener, look)
}

// look connects anew after each failure: the server may come back with another config or release.
func (s *surveyor) look(ctx context.Context) (verdict queue.Verdict, problem string) {
	var err error
	if s.reader == nil {
		err = s.open(ctx)
	}
	if err != nil {
		verdict.Queue = &reports.Queue{State: reports.QueueUnknown, Reason: err.Error()}
	} else {
		verdict = s.check(ctx)
	}
	if verdict.Queue.State == reports.QueueUnknown {
		problem = "cannot read the queue: " + verdict.Queue.Reason
	}
	if problem != "" || s.absence != nil {
		s.close()
	}
	return verdict, problem
}
