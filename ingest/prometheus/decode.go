package prometheus

import (
	"errors"
	"io"
	"math"
	"net/http"
	"strconv"

	jsoniter "github.com/json-iterator/go"

	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/ingest/internal/promapi"
)

// decode passes the series in a reply of /api/v1/query_range or /api/v1/query to sink, with the
// server's own stamps, and returns the reply's warnings. After an error, discard what sink took.
//
// It reads the reply as it arrives. A fleet's is tens of megabytes, which the client library would
// hold whole, and then pass over several times.
func decode(body io.Reader, sink ingest.Sink) (warnings []string, err error) {
	it := jsoniter.Parse(jsoniter.ConfigDefault, body, 64<<10)
	d := decoder{it: it, sink: sink}
	var status, message, lost string
	var partial bool
	d.it.ReadObjectCB(func(it *jsoniter.Iterator, key string) bool {
		switch key {
		case "status":
			status = it.ReadString()
		case "error":
			message = it.ReadString()
		case "isPartial":
			partial = it.ReadBool()
		case "warnings", "infos":
			for it.ReadArray() && it.Error == nil {
				text := it.ReadString()
				if warnings = append(warnings, text); key == "warnings" && promapi.MeansPartial(text) {
					partial, lost = true, ": "+text
				}
			}
		case "data":
			it.ReadObjectCB(d.data)
		default:
			it.Skip()
		}
		return d.ok()
	})
	switch _, tooLong := errors.AsType[*http.MaxBytesError](it.Error); {
	case tooLong:
		return nil, it.Error
	case d.err != nil:
		return nil, d.err
	case d.it.Error != nil || status == "":
		return nil, ingest.Errorf(ingest.ErrBadReply, "the reply is cut off, or is not from the Prometheus query API")
	case status != "success":
		return nil, ingest.Errorf(ingest.ErrBadQuery, "%s", message)
	case !d.sawResult:
		return nil, ingest.Errorf(ingest.ErrBadReply, "the reply has no result")
	case partial:
		return nil, ingest.Errorf(ingest.ErrBadReply, "the server could read only part of its storage%s", lost).
			WithRemedy("repair the remote read or the store behind the server; nothing of such a reply is kept")
	}
	return warnings, nil
}

type decoder struct {
	it        *jsoniter.Iterator
	sink      ingest.Sink
	samples   []sample // of the series being read, whose labels may come after them
	sawResult bool
	err       error
}

type sample struct {
	unixMilli int64
	value     float64
}

func (d *decoder) ok() bool { return d.err == nil && d.it.Error == nil }

func (d *decoder) data(it *jsoniter.Iterator, key string) bool {
	if key != "result" {
		it.Skip()
		return d.ok()
	}
	d.sawResult = true
	for d.ok() && it.ReadArray() {
		if it.WhatIsNext() == jsoniter.NumberValue { // a scalar is a bare pair
			d.pair()
			d.emit(nil)
			break
		}
		d.series()
	}
	return d.ok()
}

func (d *decoder) series() {
	labels := map[string]string{}
	d.it.ReadObjectCB(func(it *jsoniter.Iterator, key string) bool {
		switch key {
		case "metric":
			it.ReadMapCB(func(it *jsoniter.Iterator, name string) bool {
				labels[name] = it.ReadString()
				return d.ok()
			})
		case "values":
			for d.ok() && it.ReadArray() && it.ReadArray() {
				d.pair()
			}
		case "value":
			it.ReadArray()
			d.pair()
		case "histogram", "histograms":
			d.err = ingest.Errorf(ingest.ErrBadQuery, "the query returns histograms").WithRemedy("wrap it in histogram_count(…)")
		default:
			it.Skip()
		}
		return d.ok()
	})
	d.emit(labels)
}

// pair reads `seconds,"value"]`.
func (d *decoder) pair() {
	at := d.it.ReadFloat64()
	d.it.ReadArray()
	value, err := strconv.ParseFloat(string(d.it.ReadStringAsSlice()), 64)
	if d.it.ReadArray() || err != nil {
		d.it.ReportError("pair", "not a time and a value")
	}
	d.samples = append(d.samples, sample{int64(math.Round(at * 1000)), value})
}

func (d *decoder) emit(labels map[string]string) {
	if !d.ok() {
		return
	}
	add, err := d.sink(labels)
	if err != nil {
		d.err = err
		return
	}
	for _, s := range d.samples {
		add(s.unixMilli, s.value)
	}
	d.samples = d.samples[:0]
}
