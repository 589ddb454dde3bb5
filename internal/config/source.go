package config

import (
	"fmt"

	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/ingest/cloudwatch"
	"github.com/floorcast/floorcast/ingest/influx"
	"github.com/floorcast/floorcast/ingest/prometheus"
)

// A Source is one server that holds load history. Exactly one kind is set.
type Source struct {
	Prometheus    *prometheus.Config `json:"prometheus,omitempty"`
	InfluxDB      *influx.Config     `json:"influxdb,omitempty"`
	CloudWatch    *cloudwatch.Config `json:"cloudwatch,omitempty"`
	ingest.Limits `json:",inline"`

	// Custom is a source that was built in code, such as the demo's.
	Custom ingest.Source `json:"-"`
}

// Open returns a reader of the source, without contacting it.
func (s Source) Open(name string) (*ingest.Reader, error) {
	source, err := s.Custom, error(nil)
	switch {
	case s.Prometheus != nil:
		source, err = prometheus.New(*s.Prometheus)
	case s.InfluxDB != nil:
		source, err = influx.New(*s.InfluxDB)
	case s.CloudWatch != nil:
		source, err = cloudwatch.New(*s.CloudWatch)
	}
	if err != nil {
		return nil, fmt.Errorf("source %q: %w", name, err)
	}
	return ingest.NewReader(name, source, s.Limits), nil
}

func (s Source) resolve(dir string, expand func(string) string) {
	if s.Prometheus != nil {
		s.Prometheus.Resolve(dir, expand)
	}
	if s.InfluxDB != nil {
		s.InfluxDB.Resolve(dir, expand)
	}
	if s.CloudWatch != nil {
		s.CloudWatch.Endpoint = expand(s.CloudWatch.Endpoint)
	}
}

func (s Source) validate(at field) {
	kinds := 0
	if s.Custom != nil {
		kinds++
	}
	if s.Prometheus != nil {
		kinds++
		at.key("prometheus").check(s.Prometheus.Validate())
	}
	if s.InfluxDB != nil {
		kinds++
		at.key("influxdb").check(s.InfluxDB.Validate())
	}
	if s.CloudWatch != nil {
		kinds++
		at.key("cloudwatch").check(s.CloudWatch.Validate())
	}
	at.require(kinds == 1, "needs exactly one of prometheus, influxdb and cloudwatch")
	at.check(s.Validate())
}
