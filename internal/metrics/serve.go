package metrics

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/common/expfmt"

	"ddlgate/internal/queue"
)

// Write writes a verdict in Prometheus's text format.
func Write(w io.Writer, verdict queue.Verdict) error {
	families, err := gather(verdict).Gather()
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(w, family); err != nil {
			return err
		}
	}
	return err
}

// Serve answers each scrape of /metrics with a fresh verdict, until ctx ends. It calls check once at a time.
func Serve(ctx context.Context, listener net.Listener, check func(context.Context) queue.Verdict) error {
	var turn sync.Mutex
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		look, cancel := context.WithTimeout(r.Context(), patience(r))
		defer cancel()
		var verdict queue.Verdict
		turn.Lock()
		if look.Err() == nil {
			verdict = check(look)
		}
		turn.Unlock()
		promhttp.HandlerFor(gather(verdict), promhttp.HandlerOpts{}).ServeHTTP(w, r)
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, BaseContext: func(net.Listener) context.Context { return ctx }}
	closed := make(chan error, 1)
	stop := context.AfterFunc(ctx, func() { closed <- server.Shutdown(context.WithoutCancel(ctx)) })
	defer stop()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return <-closed
}

// patience ends a look before Prometheus gives the scrape up, so that it still learns of the failed read.
func patience(r *http.Request) time.Duration {
	const longest = time.Minute
	seconds, err := strconv.ParseFloat(r.Header.Get("X-Prometheus-Scrape-Timeout-Seconds"), 64)
	if err != nil || !(seconds > 0) {
		return longest
	}
	return time.Duration(min(0.9*seconds, longest.Seconds()) * float64(time.Second))
}
