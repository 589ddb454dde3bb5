package file_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/floorcast/floorcast/ingest/file"
)

var noon = time.Date(2026, 4, 13, 12, 0, 0, 0, time.UTC) // Unix 1776081600

func read(t *testing.T, text string, o file.Options) file.Table {
	t.Helper()
	table, err := file.Read(strings.NewReader(text), o)
	require.NoError(t, err)
	return table
}

func berlin(t testing.TB) *time.Location {
	loc, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	return loc
}

// describe gives each series as: name, start, step and values.
func describe(table file.Table) string {
	var lines []string
	for _, s := range table.Series {
		lines = append(lines, fmt.Sprintf("%s %s %v %.8g", s.Name, s.Start.Format("01-02T15:04:05"), s.Step, s.Values))
	}
	return strings.Join(lines, "\n")
}

const (
	lone = "value 04-13T12:00:00 1m0s [1.5 2]"
	pair = "a 04-13T12:00:00 1m0s [1 2]\nb 04-13T12:00:00 1m0s [3 4]"

	fluxHead = "#group,false,false,true,true,false,false,true\n#default,_result,,,,,,\n,result,table,_start,_stop,_time,_value,host\n"
)

var forms = []struct{ name, text, want string }{
	{"plain", "timestamp,value\n1776081600,1.5\n1776081660,2\n", lone},
	{"no header", "1776081600,1.5\n1776081660,2", lone},
	{"milliseconds, newest first", "Time,Value\r\n1776081660000,2\r\n1776081600000,1.5\r\n", lone},
	{"nanoseconds and old line ends", "time,value\r1776081600000000000,1.5\r1776081660000000000,2\r", lone},
	{"titles, units and a total", "Report\nExported,2026-05-01\n\ntimestamp,value\n,req/s\n1776081600,1.5\n1776081660,2\nTotal,3.5\n", lone},
	{"decimal comma", "\ufeffsep=;\nZeit;Value\n13.04.2026 12:00;1,5\n13.04.2026 12:01;2\n", lone},
	{"date and time apart", "Date\tTime\tValue\n4/13/2026\t12:00 PM\t1.5\n4/13/2026\t12:01 PM\t2\n", lone},
	{"spaces", "time value\n1776081600   1.5\n1776081660   2\n", lone},
	{"Markdown", "| time | value |\n|---|---|\n| 1776081600 | 1.5 |\n| 1776081660 | 2 |\n", lone},
	{"spreadsheet days", "time,value\n46125.5,1.5\n46125.50069444,2\n", lone},
	{"row numbers and remarks", ",timestamp,value,remark\n0,1776081600,1.5,ok\n1,1776081660,2,checked\n", lone},
	{"repeated row and header", "time,value\n1776081600,1.5\ntime,value\n1776081600,1.5\n1776081660,2\n", lone},
	{"long", "series,timestamp,value\na,1776081600,1\nb,1776081600,3\na,1776081660,2\nb,1776081660,4\n", pair},
	{"long under an unknown label", "time,shop,value\n1776081600,a,1\n1776081600,b,3\n1776081660,a,2\n1776081660,b,4\n", pair},
	{"long under a numeric label", "time,code,requests\n0,200,9\n0,500,1\n60,200,8\n60,500,2\n", "200 01-01T00:00:00 1m0s [9 8]\n500 01-01T00:00:00 1m0s [1 2]"},
	{"wide", "Time,a,b,idle\n2026-04-13 12:00:00,1,3,\n2026-04-13 12:01:00,2,4,null\n", pair},
	{"CloudWatch console", "Id,m1,m2\nMessages,,\nFull label,x a,x b\nLabel,a,b\n2026/04/13 12:00:00,1,3\n2026/04/13 12:01:00,2,4\n", pair},
	{"InfluxQL", "name,tags,time,mean\nhttp,app=a,1776081600,1\nhttp,app=a,1776081660,2\nname,tags,time,mean\nhttp,app=b,1776081600,3\nhttp,app=b,1776081660,4\n", pair},
	{
		"Flux with two schemas",
		fluxHead + ",,0,1776081600,1776090000,1776081600,1,a\n,,0,1776081600,1776090000,1776081660,2,a\n\n" +
			"#default,_result,,,,\n,result,table,host,_value,_time\n,,1,b,3,1776081600\n,,1,b,4,1776081660\n",
		pair,
	},
	{
		"Flux windows stamped with their end, the last cut short",
		fluxHead + ",,0,1776081600,1776081730,1776081660,1,a\n,,0,1776081600,1776081730,1776081720,2,a\n,,0,1776081600,1776081730,1776081730,9,a\n",
		"a 04-13T12:00:00 1m0s [1 2]",
	},
	{"Prometheus", `{"data":{"resultType":"matrix","result":[{"metric":{"job":"x","app":"a"},"values":[[1776081600,"1"],[1776081660,"2"]]},{"metric":{"job":"x","app":"b"},"values":[[1776081600,"3"],[1776081660.0,"4"]]}]}}`, pair},
	{"InfluxQL reply", `{"results":[{"series":[{"name":"http","columns":["time","a","b"],"values":[[1776081600,1,3],["2026-04-13T12:01:00Z",2,4],[1776081720,null,null]]}]}]}`, pair},
	{"get-metric-data", `{"MetricDataResults":[{"Id":"a","Label":"n","Timestamps":[1776081660,1776081600],"Values":[2,1]},{"Id":"b","Label":"n","Timestamps":[1776081660,1776081600],"Values":[4,3]}]}`, pair},
	{"get-metric-statistics", `{"Label":"Requests","Datapoints":[{"Timestamp":"2026-04-13T14:01:00+02:00","Sum":2.0},{"Timestamp":"2026-04-13T12:00:00Z","Sum":1}]}`, "Requests Sum 04-13T12:00:00 1m0s [1 2]"},
	{"Datadog", `{"series":[{"metric":"m","scope":"env:x,app:a","pointlist":[[1776081600000.0,1],[1776081660000.0,2],[1776081720000.0,null]]},{"metric":"m","scope":"env:x,app:b","pointlist":[[1.7760816e12,3],[1776081660000,4]]}]}`, pair},
	{"Datadog with no tags", `{"series":[{"metric":"value","scope":"*","aggr":null,"pointlist":[[1776081600000,1.5],[1776081660000,2]]}]}`, lone},
	{"Datadog's version 2", `{"data":{"type":"timeseries_response","attributes":{"series":[{"group_tags":["app:a"]},{"group_tags":["app:b"]}],"times":[1776081600000,1776081660000],"values":[[1,2],[3,4]]}}}`, pair},
	{
		"Azure Monitor",
		`{"value":[{"name":{"value":"m"},"errorCode":"Success","timeseries":[` +
			`{"metadatavalues":[{"name":{"value":"app"},"value":"a"}],"data":[{"timeStamp":"2026-04-13T12:00:00Z","total":1,"count":null},{"timeStamp":"2026-04-13T12:01:00Z","total":2},{"timeStamp":"2026-04-13T12:02:00Z"}]},` +
			`{"metadatavalues":[{"name":{"value":"app"},"value":"b"}],"data":[{"timeStamp":"2026-04-13T12:00:00+00:00","total":3},{"timeStamp":"2026-04-13T12:01:00+00:00","total":4}]}]}]}`,
		pair,
	},
	{
		"Azure Monitor with two aggregations",
		`{"value":[{"name":{"value":"m"},"timeseries":[{"data":[{"timeStamp":"2026-04-13T12:00:00Z","total":1,"maximum":3},{"timeStamp":"2026-04-13T12:01:00Z","total":2,"maximum":4}]}]}]}`,
		"total 04-13T12:00:00 1m0s [1 2]\nmaximum 04-13T12:00:00 1m0s [3 4]",
	},
	{"a header row for each label", "TimeSeries ID,m,m\nservice,a,b\nproject,p,p\n1776081600,1,3\n1776081660,2,4\n", pair},
	{"two header rows that are needed", "service,a,a,b\ncode,200,500,200\nproject,p,p,p\n1776081600,1,2,3\n1776081660,4,5,6\n", "a 200 04-13T12:00:00 1m0s [1 4]\na 500 04-13T12:00:00 1m0s [2 5]\nb 200 04-13T12:00:00 1m0s [3 6]"},
	{"own steps", "series,timestamp,value\na,1776081600,1\na,1776081615,2\nb,1776081607,3\nb,1776085207,4\n", "a 04-13T12:00:00 15s [1 2]\nb 04-13T12:00:07 1h0m0s [3 4]"},
	{"gaps are not zero", "time,value\n0,\n60,1\n120,NaN\n180,+Inf\n240,#N/A\n360,0\n420,\n", "value 01-01T00:01:00 1m0s [1 NaN NaN NaN NaN 0]"},
	{"prefixes", "time,a,b,c,d\n0,950 req/s,2 KiB,250 ms,3 msg/s\n60,1.2K req/s,567 B,1.5 s,4 msg/s\n", "a 01-01T00:00:00 1m0s [950 1200]\nb 01-01T00:00:00 1m0s [2048 567]\nc 01-01T00:00:00 1m0s [0.25 1.5]\nd 01-01T00:00:00 1m0s [3 4]"},
	{"a later line settles the mark", "time;value\n0;1.234\n60;2,5\n120;1 000,5\n", "value 01-01T00:00:00 1m0s [1234 2.5 1000.5]"},
	{"grouped thousands", "time,value\n0,987\n60,\"1,234\"\n", "value 01-01T00:00:00 1m0s [987 1234]"},
	{"a later line settles the order", "time,value\n04/12/2026 23:00,1\n04/13/2026 00:00,2\n", "value 04-12T23:00:00 1h0m0s [1 2]"},
	{"names", "series,timestamp,value\n'=1+1,0,1\n'=1+1,60,2\n\x1bx,0,3\n", "=1+1 01-01T00:00:00 1m0s [1 2]\nx 01-01T00:00:00 1m0s [3]"},
}

func TestReadsEachForm(t *testing.T) {
	for _, form := range forms {
		t.Run(form.name, func(t *testing.T) {
			assert.Equal(t, form.want, describe(read(t, form.text, file.Options{})))
		})
	}
}

func TestReadsEachSpellingOfTime(t *testing.T) {
	for _, layout := range []string{
		time.RFC3339, time.RFC3339Nano, time.DateTime, time.RFC1123, time.RFC1123Z, time.UnixDate, time.ANSIC,
		"2006-01-02T15:04Z07:00", "2006-01-02 15:04:05.000-0700", "2006-01-02 15:04:05,000", "2006-01-02 15:04:05-07", "2006-01-02 15:04:05 -0700 MST",
		"2006-01-02 15:04:05 MST", "2006/01/02 15:04", "02.01.2006 15:04", "02.01.06, 15:04:05", "02/01/2006 15:04", "1/2/06 15:04", "02-01-2006 15:04",
		"1/2/2006, 3:04:05\u202fPM", "2-Jan-2006 15:04", "January 2, 2006 at 3:04 PM", "Jan 2, 2006 @ 15:04:05.000", "02/Jan/2006:15:04:05 -0700",
		"Mon Jan 02 2006 15:04:05 GMT-0700 (MST)", "20060102T150405Z0700", "20060102150405", "2006年01月02日 15:04",
	} {
		t.Run(layout, func(t *testing.T) {
			loc, text := berlin(t), "time;value\n"
			for i := range 48 {
				text += fmt.Sprintf("%s;%d\n", noon.Add(time.Duration(i)*time.Hour).In(loc).Format(layout), i)
			}
			s := read(t, text, file.Options{Location: loc}).Series[0]
			assert.Equal(t, noon, s.Start)
			assert.Equal(t, time.Hour, s.Step)
			assert.Len(t, s.Values, 48)
			assert.Equal(t, 48, s.Measured())
		})
	}
}

func TestLocalTimesCrossClockChanges(t *testing.T) {
	arrangements := map[string]func([]string) []string{
		"in order":     func(rows []string) []string { return rows },
		"newest first": func(rows []string) []string { slices.Reverse(rows); return rows },
		"sorted by the clock": func(rows []string) []string {
			slices.SortStableFunc(rows, func(a, b string) int { return strings.Compare(a[:19], b[:19]) })
			return rows
		},
		"each row twice": func(rows []string) (twice []string) {
			for _, row := range rows {
				twice = append(twice, row, row)
			}
			return twice
		},
	}
	for name, arrange := range arrangements {
		for _, start := range []time.Time{time.Date(2026, 3, 28, 20, 0, 0, 0, time.UTC), time.Date(2026, 10, 24, 20, 0, 0, 0, time.UTC)} {
			for _, step := range []time.Duration{15 * time.Minute, time.Hour} {
				t.Run(fmt.Sprint(name, start.Month(), step), func(t *testing.T) {
					var rows []string
					var want []float64
					for i := range 40 {
						rows = append(rows, fmt.Sprintf("%s,%d", start.Add(time.Duration(i)*step).In(berlin(t)).Format(time.DateTime), i))
						want = append(want, float64(i))
					}
					s := read(t, strings.Join(arrange(rows), "\n"), file.Options{Location: berlin(t)}).Series[0]
					assert.Equal(t, start, s.Start)
					assert.Equal(t, want, s.Values)
				})
			}
		}
	}
}

func TestUnevenRowsLandOnTheirSteps(t *testing.T) {
	for name, shift := range map[string]func(*rand.Rand) float64{
		"late":        func(r *rand.Rand) float64 { return float64(r.IntN(4)) },
		"either side": func(r *rand.Rand) float64 { return float64(r.IntN(21) - 10) },
		"fractions":   func(r *rand.Rand) float64 { return r.Float64() * 2 },
	} {
		t.Run(name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(1, 2))
			var rows []string
			var want []float64
			for i := range 10_000 {
				rows, want = append(rows, fmt.Sprintf("%.3f,%d", float64(noon.Unix())+float64(60*i)+shift(r), i)), append(want, float64(i))
			}
			r.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
			s := read(t, strings.Join(rows, "\n"), file.Options{}).Series[0]
			assert.Equal(t, noon, s.Start)
			assert.Equal(t, time.Minute, s.Step)
			assert.True(t, slices.Equal(want, s.Values))
		})
	}
}

func TestSparseRowsKeepTheirStep(t *testing.T) {
	r, text := rand.New(rand.NewPCG(3, 4)), "time,value\n"
	for i := range 2000 {
		if r.IntN(4) == 0 {
			text += fmt.Sprintf("%d,1\n", 60*i)
		}
	}
	assert.Equal(t, time.Minute, read(t, text, file.Options{}).Series[0].Step)
}

func TestOptionsSettleWhatIsAmbiguous(t *testing.T) {
	const dates, numbers, repeats = "time,value\n03/04/2026 10:00,1\n03/04/2026 11:00,2\n", "time;value\n0;987\n60;1,234\n", "time,value\n0,1\n0,3\n60,5\n"
	for _, c := range []struct {
		text, flag string
		o          file.Options
		want       string
	}{
		{dates, "--date-order", file.Options{DateOrder: file.DayFirst}, "04-03T10:00:00"},
		{dates, "--date-order", file.Options{DateOrder: file.MonthFirst}, "03-04T10:00:00"},
		{numbers, "--decimal", file.Options{Decimal: file.Point}, "[987 1234]"},
		{numbers, "--decimal", file.Options{Decimal: file.Comma}, "[987 1.234]"},
		{repeats, "--repeats", file.Options{Repeats: file.Mean}, "[2 5]"},
		{repeats, "--repeats", file.Options{Repeats: file.Sum}, "[4 5]"},
		{repeats, "--repeats", file.Options{Repeats: file.Last}, "[3 5]"},
		{"time,value\n2026-04-13 14:00 CEST,1\n2026-04-13 15:00 CEST,2\n", "--timezone", file.Options{Location: berlin(t)}, "04-13T12:00:00"},
		{"time;value\n0;1\xa0234\n60;5\n", "--encoding", file.Options{Encoding: charmap.Windows1252}, "[1234 5]"},
	} {
		_, err := file.Read(strings.NewReader(c.text), file.Options{})
		require.ErrorContains(t, err, c.flag)
		assert.Contains(t, describe(read(t, c.text, c.o)), c.want)
	}
}

func TestReadsUTF16(t *testing.T) {
	text, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(forms[0].text)
	require.NoError(t, err)
	assert.Equal(t, lone, describe(read(t, text, file.Options{})))
}

var refusals = []struct{ text, want string }{
	{" \n", "the file is empty"},
	{"timestamp,value\n", "no samples"},
	{"PK\x03\x04\x00\x00", "not text"},
	{"time,value\n0,\n60,\n", "no values"},
	{"time,value\n0,1\n", "line 2: no series has a second time"},
	{"time,value\n0,1\n60,many\n120,3\n", `line 3: "many" is not a number`},
	{"time,value\n0,1\nsoon,2\n120,3\n", `line 3: "soon" is not a time`},
	{"time,value\n2026-02-30 10:00,1\n2026-03-01 10:00,1\n", `line 2: "2026-02-30 10:00" is not a time`},
	{"time,value\n0,1\n60,2,5\n", "line 3: 3 cells"},
	{"time,value,remark\n0,1,\n60,2,\"open\n120,3,\n", "line 3: a quote is opened"},
	{"time,value\n0,5 kb/s\n60,5 req/s\n", "line 3: \"5 req/s\" does not go with the unit"},
	{"time,value\n13/04/2026 10:00,1\n04/14/2026 10:00,1\n", "line 3: \"04/14/2026 10:00\" is no date in the order dmy"},
	{"time,value\n2026-03-29 01:30,1\n2026-03-29 02:30,1\n", "line 3: clocks in Europe/Berlin skipped"},
	{"time,value\n0,1\n1776081600,1\n1776085200,2\n", "line 2: 1970-01-01T00:00:00Z is 20556 days"},
	{"time,value\n1776081600,1\n1776085200,2\n0,1\n", "line 4: 1970-01-01T00:00:00Z is"},
	{"time,value\n1776081600,1\n1876081600,1\n1776085200,2\n", "line 3: 2029-"},
	{"time,value\n0,1\n1,1\n2,1\n3,1\n20000000,1\n", "line 6: series \"value\" spans 20000000 steps"},
	{"time" + strings.Repeat(",a", file.MaxSeries+1) + "\n0" + strings.Repeat(",1", file.MaxSeries+1), "line 2: more than the limit of 20000 series"},
	{fluxHead + ",,0,0,9000,60,1,a\n\n,error,reference\n,timeout,1\n", "line 6: InfluxDB reports an error"},
	{`{"status":"error","error":"parse error"}`, `the reply is an error, "parse error"`},
	{`{"data":{"resultType":"vector","result":[]}}`, "query_range"},
	{`{"results":[{"series":[{"columns":["time","a"],"values":[[0,1],[60,2]],"partial":true}]}]}`, "incomplete"},
	{"{\"results\":[\n{\"series\":[", "line 2: not valid JSON"},
	{`{"data":{"resultType":"matrix","result":[]}}`, "holds no samples"},
	{`{"results":[{"statement_id":0}]}`, "holds no samples"},
	{`{"res_type":"time_series","series":[]}`, "holds no samples"},
	{`{"value":[{"timeseries":[]}]}`, "holds no samples"},
	{`{"other":1}`, "form of this JSON is unknown"},
	{`{"results":[{"count":1}]}`, "form of this JSON is unknown"},
	{`{"series":[{"name":"a","points":[[0,1]]}]}`, "form of this JSON is unknown"},
	{`[{"target":"a","datapoints":[[1,0]]}]`, "form of this JSON is unknown"},
	{`{"errors":["Forbidden"]}`, `the reply is an error, "Forbidden"`},
	{`{"error":{"code":"ExpiredToken","message":"expired"}}`, `the reply is an error, "expired"`},
	{`{"value":[{"errorCode":"InvalidSamplingType","timeseries":[]}]}`, "InvalidSamplingType"},
	{`{"data":{"type":"timeseries_response","attributes":{"series":[{}],"times":[0,60],"values":[[1]]}}}`, "do not match its times"},
	{`{"warnings":["remote_read: refused"],"data":{"result":[{"values":[[0,"1"],[60,"1"]]}]}}`, "incomplete, as Prometheus warns"},
	{`{"isPartial":true,"data":{"result":[{"values":[[0,"1"],[60,"1"]]}]}}`, "incomplete"},
}

func TestRefusalsNameTheCause(t *testing.T) {
	for _, c := range refusals {
		_, err := file.Read(strings.NewReader(c.text), file.Options{Location: berlin(t)})
		assert.ErrorContains(t, err, c.want)
	}
}

func TestRefusesALargeFileUnread(t *testing.T) {
	f, err := os.Create(filepath.Join(t.TempDir(), "large.csv"))
	require.NoError(t, err)
	defer f.Close()
	require.NoError(t, f.Truncate(file.MaxBytes+1))
	_, err = file.Read(f, file.Options{})
	assert.ErrorContains(t, err, "limit of 512 MiB")
}

func FuzzRead(f *testing.F) {
	for _, form := range forms {
		f.Add(form.text)
	}
	for _, c := range refusals {
		if len(c.text) < 1000 {
			f.Add(c.text)
		}
	}
	loc := berlin(f)
	f.Fuzz(func(t *testing.T, text string) {
		table, err := file.Read(strings.NewReader(text), file.Options{Location: loc})
		if err != nil {
			require.NotContains(t, err.Error(), "\x1b")
			return
		}
		require.NotEmpty(t, table.Series)
		names := map[string]bool{}
		for _, s := range table.Series {
			require.False(t, s.Name == "" || names[s.Name], "name %q", s.Name)
			names[s.Name] = true
			require.True(t, s.Step > 0 && s.Step%time.Second == 0, "step %v", s.Step)
			require.Len(t, s.Trim().Values, len(s.Values))
			require.False(t, slices.ContainsFunc(s.Values, func(v float64) bool { return math.IsInf(v, 0) }))
		}
	})
}

func FuzzEscape(f *testing.F) {
	for _, name := range []string{"shop", "=1+1", "'=1", " @x", "-", "'quoted", "\t", ""} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		cell := file.Escape(name)
		assert.NotZero(t, strings.IndexAny(cell, "=+-@\t\r"))
		assert.Equal(t, name, file.Unescape(cell))
	})
}

func BenchmarkMillionRows(b *testing.B) {
	loc := berlin(b)
	for _, c := range []struct {
		name, head, tail string
		row              func(at time.Time, v float64) string
	}{
		{"RFC3339", "timestamp,value\n", "", func(at time.Time, v float64) string { return fmt.Sprintf("%s,%.2f\n", at.Format(time.RFC3339), v) }},
		{"Unix", "series,timestamp,value\n", "", func(at time.Time, v float64) string { return fmt.Sprintf("shop,%d,%.2f\n", at.Unix(), v) }},
		{"Flagged", "timestamp,value,label\n", "", func(at time.Time, v float64) string { return fmt.Sprintf("%d,%.2f,%d\n", at.Unix(), v, int(v)/850) }},
		{"Formatted", "Time,shop\n", "", func(at time.Time, v float64) string {
			return fmt.Sprintf("%s,%.2fK req/s\n", at.In(loc).Format("1/2/2006 3:04:05 PM"), v)
		}},
		{"Prometheus", `{"data":{"result":[{"values":[`, `[1776081540,"1"]]}]}}`, func(at time.Time, v float64) string { return fmt.Sprintf(`[%d,"%.2f"],`, at.Unix(), v) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			var text strings.Builder
			text.WriteString(c.head)
			for i := range 1_000_000 {
				text.WriteString(c.row(noon.Add(time.Duration(i)*time.Minute), 500+400*math.Sin(float64(i)/200)))
			}
			text.WriteString(c.tail)
			b.ReportAllocs()
			for b.Loop() {
				_, err := file.Read(strings.NewReader(text.String()), file.Options{Location: loc})
				require.NoError(b, err)
			}
		})
	}
}
