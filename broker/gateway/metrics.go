package gateway

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// metrics need no token, so they name no tenant, server or tool.
type metrics struct {
	handler                   http.Handler
	requests                  *prometheus.CounterVec
	seconds                   prometheus.Histogram
	refusals, starts, crashes prometheus.Counter
}

func newMetrics(g *Gateway) *metrics {
	const prefix = "postern_gateway_"
	registry := prometheus.NewRegistry()
	add := promauto.With(registry)
	counter := func(name, help string) prometheus.Counter {
		return add.NewCounter(prometheus.CounterOpts{Name: prefix + name, Help: help})
	}
	gauge := func(name, help string, value func() int64) {
		add.NewGaugeFunc(prometheus.GaugeOpts{Name: prefix + name, Help: help}, func() float64 {
			g.mu.Lock()
			defer g.mu.Unlock()
			return float64(value())
		})
	}
	gauge("servers", "Servers running.", func() int64 { return int64(len(g.running)) })
	gauge("sessions", "Sessions open.", func() int64 { return int64(len(g.sessions)) })
	gauge("tenants", "Tenants active.", func() int64 { return int64(len(g.tenants)) })
	gauge("heartbeat_timestamp_seconds", "Time of the last heartbeat.", func() int64 { return g.heartbeat.last.Load().Time.Unix() })
	return &metrics{
		handler:  promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		requests: add.NewCounterVec(prometheus.CounterOpts{Name: prefix + "requests_total", Help: "Requests to /mcp, by HTTP status."}, []string{"code"}),
		seconds:  add.NewHistogram(prometheus.HistogramOpts{Name: prefix + "request_seconds", Help: "Time to answer a request.", Buckets: prometheus.ExponentialBuckets(0.001, 4, 9)}),
		refusals: counter("refusals_total", "Requests refused before they reached a server's broker."),
		starts:   counter("server_starts_total", "Servers started."),
		crashes:  counter("server_crashes_total", "Servers that failed or did not start."),
	}
}

// observe counts a request that is answered.
func (m *metrics) observe(w *response, arrived time.Time) {
	m.requests.WithLabelValues(strconv.Itoa(w.status)).Inc()
	m.seconds.Observe(time.Since(arrived).Seconds())
}
