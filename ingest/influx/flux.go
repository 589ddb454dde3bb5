package influx

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/influxdata/influxdb-client-go/v2/api"
	"github.com/influxdata/influxdb-client-go/v2/api/query"

	"github.com/floorcast/floorcast/ingest"
)

var (
	startsWithSelect = regexp.MustCompile(`(?is)^(\s|--[^\n]*\n|/\*.*?\*/)*select\b`)
	// A string without interpolation, a comment, or a regular expression that is matched against.
	fluxText = regexp.MustCompile(`"(?:[^"\\$]|\\.|\$[^{"])*\$?"|//.*|[=!]~\s*/(?:[^/\\\n]|\\.)*/`)
	// The one function that writes without an import, called or merely named. A field (r.to) or a key (to:) is not it.
	fluxTo          = regexp.MustCompile(`(^|[^.\w])to\b\s*($|[^:\s])`)
	fluxImport      = regexp.MustCompile(`\bimport\b`)
	fluxImportPath  = regexp.MustCompile(`^import\s*\w*\s*"([^"]*)"`)
	aggregateWindow = regexp.MustCompile(`\baggregateWindow\s*\(`)
	timeSrc         = regexp.MustCompile(`,\s*timeSrc\s*:\s*"_\w+"|timeSrc\s*:\s*"_\w+"\s*,`)
)

// readingPackages are the Flux packages in which nothing writes or calls out.
var readingPackages = []string{
	"array", "date", "dict", "experimental/aggregate", "influxdata/influxdb/schema",
	"interpolate", "join", "math", "regexp", "strings", "timezone", "types",
}

func isFlux(query string) bool {
	return strings.Contains(query, "|>") && !startsWithSelect.MatchString(query)
}

// renderFlux fills in the placeholders of InfluxDB's own editor, and refuses a query that could write.
func renderFlux(query string, from, to time.Time, step time.Duration) (string, error) {
	code := fluxText.ReplaceAllStringFunc(query, func(s string) string { return strings.Repeat(" ", len(s)) })
	if fluxTo.MatchString(code) {
		return "", ingest.Errorf(ingest.ErrBadQuery, "only a query that reads is sent").WithRemedy("remove to()")
	}
	for _, at := range fluxImport.FindAllStringIndex(code, -1) {
		if path := fluxImportPath.FindStringSubmatch(query[at[0]:]); path == nil || !slices.Contains(readingPackages, path[1]) {
			return "", ingest.Errorf(ingest.ErrBadQuery, "only a query that reads is sent, and this one imports a package that may write").
				WithRemedy("import only from " + strings.Join(readingPackages, ", "))
		}
	}
	if !strings.Contains(code, "v.timeRangeStart") || !strings.Contains(code, "v.windowPeriod") {
		return "", ingest.Errorf(ingest.ErrBadQuery, "the query does not follow the range and step that are asked for").
			WithRemedy("use range(start: v.timeRangeStart, stop: v.timeRangeStop) and aggregateWindow(every: v.windowPeriod, …)")
	}
	// Left alone, each aggregateWindow stamps a window with its end, and so delays the load by a step.
	query = aggregateWindow.ReplaceAllLiteralString(timeSrc.ReplaceAllLiteralString(query, ""), `aggregateWindow(timeSrc: "_start", `)
	return strings.NewReplacer(
		"v.timeRangeStart", from.UTC().Format(time.RFC3339),
		"v.timeRangeStop", to.UTC().Format(time.RFC3339),
		"v.windowPeriod", literal(step),
	).Replace(query), nil
}

// decodeFlux passes each table to sink, labelled with its group key.
func decodeFlux(tables *api.QueryTableResult, sink ingest.Sink) error {
	var add func(int64, float64)
	current := 0
	for tables.Next() {
		record := tables.Record()
		if record == nil { // the library stops at a row that it does not know
			return ingest.Errorf(ingest.ErrBadReply, "the reply is not annotated CSV")
		}
		if tables.TableChanged() || record.Table() != current {
			var err error
			if add, err = sink(groupKey(tables.TableMetadata(), record)); err != nil {
				return err
			}
			current = record.Table()
		}
		_, hasValue := record.Values()["_value"]
		if !hasValue || record.Time().IsZero() {
			return ingest.Errorf(ingest.ErrBadQuery, "a table lacks _time or _value").WithRemedy("keep both columns to the end of the query")
		}
		switch at := record.Time().UnixMilli(); value := record.Value().(type) {
		case nil:
		case float64:
			add(at, value)
		case int64:
			add(at, float64(value))
		case uint64:
			add(at, float64(value))
		default:
			return ingest.Errorf(ingest.ErrBadQuery, "_value is a %T", value).WithRemedy("select a numeric field")
		}
	}
	err := tables.Err()
	if err == nil || broken(err) {
		return err
	}
	return serverError(err.Error()) // an error table, which may follow good rows
}

// broken tells a stream that failed from one in which the server reported an error.
func broken(err error) bool {
	_, malformed := errors.AsType[*csv.ParseError](err)
	_, network := errors.AsType[net.Error](err)
	_, long := errors.AsType[*http.MaxBytesError](err)
	return malformed || network || long || errors.Is(err, io.ErrUnexpectedEOF) || strings.HasPrefix(err.Error(), "parsing error")
}

func groupKey(table *query.FluxTableMetadata, record *query.FluxRecord) map[string]string {
	labels := map[string]string{"result": record.Result()}
	for _, column := range table.Columns() {
		value := record.ValueByKey(column.Name())
		if _, isTime := value.(time.Time); column.IsGroup() && !isTime && value != nil {
			labels[column.Name()] = fmt.Sprint(value)
		}
	}
	return labels
}
