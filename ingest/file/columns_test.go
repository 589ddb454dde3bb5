package file_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/ingest/file"
)

const hours = 48

// A cells is what a generated row is made from.
type cells struct {
	at          time.Time
	row, series int
	load, flag  int
}

func (c cells) name() string { return string(rune('a' + c.series)) }

// generate writes hourly rows of n series, whose first loads are 100, 200 and so on.
func generate(header string, n int, byTime bool, row func(cells) []any) string {
	r, text := rand.New(rand.NewPCG(5, 6)), header+"\n"
	for i := range n * hours {
		series, hour := i/hours, i%hours
		if byTime {
			series, hour = i%n, i/n
		}
		c := cells{at: noon.Add(time.Duration(hour) * time.Hour), row: i + 1, series: series, load: 100*(series+1) + hour*7%11, flag: r.IntN(5) / 4}
		text += strings.ReplaceAll(fmt.Sprintln(row(c)...), " ", ",")
	}
	return text
}

// summary gives the name and the first value of each series, once it has checked that none lacks a sample.
func summary(t *testing.T, table file.Table) string {
	var all []string
	for _, s := range table.Series {
		assert.Equal(t, hours, s.Measured(), s.Name)
		assert.Equal(t, noon, s.Start, s.Name)
		assert.Equal(t, time.Hour, s.Step, s.Name)
		all = append(all, fmt.Sprint(s.Name, "=", s.Values[0]))
	}
	return strings.Join(all, " ")
}

func TestTheRowsShowWhichColumnsAreLabels(t *testing.T) {
	late := func(c cells) string {
		return c.at.Add(time.Duration(800+c.row*7919%190) * time.Millisecond).Format(time.RFC3339Nano)
	}
	for name, c := range map[string]struct {
		header        string
		series        int
		row           func(cells) []any
		want, leftOut string
	}{
		"a flag":                   {"time,value,Label", 1, func(c cells) []any { return []any{c.at.Unix(), c.load, c.flag} }, "value=100", "Label"},
		"a flag in words":          {"time,value,label", 1, func(c cells) []any { return []any{c.at.Unix(), c.load, c.flag == 1} }, "value=100", "label"},
		"a lone label":             {"time,value,label", 1, func(c cells) []any { return []any{c.at.Unix(), c.load, "shop"} }, "shop=100", ""},
		"a flag beside a label":    {"time,shop,rps,is_anomaly", 2, func(c cells) []any { return []any{c.at.Unix(), c.name(), c.load, c.flag} }, "a=100 b=200", "is_anomaly"},
		"the hour of the day":      {"time,hour,shop,value", 2, func(c cells) []any { return []any{c.at.Unix(), c.at.Hour(), c.name(), c.load} }, "a=100 b=200", "hour"},
		"numeric labels":           {"time,value,label", 2, func(c cells) []any { return []any{c.at.Unix(), c.load, c.series} }, "0=100 1=200", ""},
		"an item's id":             {"itemid,clock,avg", 2, func(c cells) []any { return []any{71 + c.series, c.at.Unix(), c.load} }, "71=100 72=200", ""},
		"items sampled apart":      {"itemid,clock,value,ns", 2, func(c cells) []any { return []any{71 + c.series, late(c), c.load, c.row * 7919} }, "71=100 72=200", "ns"},
		"the id of a lone item":    {"itemid,clock,avg", 1, func(c cells) []any { return []any{71, c.at.Unix(), c.load} }, "avg=100", "itemid"},
		"an id under any name":     {"time,rps,store", 2, func(c cells) []any { return []any{c.at.Unix(), c.load, 71 + c.series} }, "71=100 72=200", ""},
		"a word that ends like id": {"time,ios,android", 1, func(c cells) []any { return []any{c.at.Unix(), c.load, 2 * c.load} }, "ios=100 android=200", ""},
		"a row's id":               {"shop,id,ran,ms", 2, func(c cells) []any { return []any{c.name(), c.row, late(c), c.load} }, "a=100 b=200", "id"},
		"a row's id in words":      {"time,trace,shop,value", 2, func(c cells) []any { return []any{c.at.Unix(), fmt.Sprintf("t%dx", c.row), c.name(), c.load} }, "a=100 b=200", "trace"},
		"a row's number":           {"nr,time,rps", 1, func(c cells) []any { return []any{c.row, c.at.Unix(), c.load} }, "rps=100", "nr"},
		"two labels": {
			"time,shop,zone,value", 4, func(c cells) []any { return []any{c.at.Unix(), "ab"[c.series/2:][:1], "xy"[c.series%2:][:1], c.load} },
			"a x=100 a y=200 b x=300 b y=400", "",
		},
	} {
		for _, byTime := range []bool{false, true} {
			t.Run(fmt.Sprint(name, byTime), func(t *testing.T) {
				table := read(t, generate(c.header, c.series, byTime, c.row), file.Options{})
				assert.Equal(t, c.want, summary(t, table))
				if notes := strings.Join(table.Notes, "\n"); c.leftOut == "" {
					assert.Empty(t, notes)
				} else {
					assert.Contains(t, notes, fmt.Sprintf("left out the columns %q", c.leftOut))
				}
			})
		}
	}
}

func TestAFlagDoesNotExplainAFewRepeatedTimes(t *testing.T) {
	text := generate("time,value,label", 1, true, func(c cells) []any { return []any{c.at.Unix(), c.load, c.flag} }) + "1776081600,5,7\n"
	_, err := file.Read(strings.NewReader(text), file.Options{})
	assert.ErrorContains(t, err, "--label-column, or give --repeats")
}

func TestFlagsNameTheColumns(t *testing.T) {
	inTurn := generate("time,shop,value", 2, true, func(c cells) []any { return []any{c.at.Unix() + int64(1800*c.series), c.name(), c.load} })
	_, err := file.Read(strings.NewReader(inTurn), file.Options{})
	require.ErrorContains(t, err, `give --label-column "shop" for the second, or --label-column none`)
	assert.Equal(t, `"a", "b"`, file.Names(read(t, inTurn, file.Options{LabelColumns: []string{"Shop"}}).Series))
	assert.Equal(t, 2*hours, read(t, inTurn, file.Options{LabelColumns: []string{file.NoColumn}}).Series[0].Measured())

	_, err = file.Read(strings.NewReader(generate("time,store,value", 2, true, func(c cells) []any { return []any{c.at.Unix() + int64(7*c.series), c.series, c.load} })), file.Options{})
	require.ErrorContains(t, err, `--label-column "store"`)

	orders := generate("order_id,created,errors,rps", 1, true, func(c cells) []any { return []any{900_000_000 + c.row, c.at.Unix(), c.flag, c.load} })
	assert.Equal(t, "rps=100", summary(t, read(t, orders, file.Options{TimeColumn: "created", ValueColumns: []string{"4"}})))
	for want, o := range map[string]file.Options{
		"name the column of times with --time-column": {},
		`--value-column: no column is named "qps"`:    {TimeColumn: "2", ValueColumns: []string{"qps"}},
		`--time-column: no column is named "0"`:       {TimeColumn: "0"},
		"give each column one role":                   {TimeColumn: "2", ValueColumns: []string{"rps"}, LabelColumns: []string{"rps"}},
	} {
		_, err := file.Read(strings.NewReader(orders), o)
		assert.ErrorContains(t, err, want)
	}
}

func TestTheHeaderGivesTheZone(t *testing.T) {
	for header, want := range map[string]string{
		"(PDH-CSV 4.0) (India Standard Time)(-330)":  "04-13T06:30",
		"(PDH-CSV 4.0) (Pacific Daylight Time)(420)": "04-13T19:00",
		"(PDH-CSV 4.0) (GMT Daylight Time)(-60)":     "04-13T11:00",
		"Time (UTC)":                                 "04-13T12:00",
		"Time (UTC+05:30)":                           "04-13T06:30",
		"Date GMT-5":                                 "04-13T17:00",
		"time [+0100]":                               "04-13T11:00",
		"Time (America/New_York)":                    "04-13T16:00",
		"Time (CEST)":                                "04-13T10:00",
		"Date/Time":                                  "04-13T10:00",
	} {
		text := header + ",value\n04/13/2026 12:00:00.000,1\n04/13/2026 13:00:00.000,2\n"
		assert.Contains(t, describe(read(t, text, file.Options{Location: berlin(t)})), want, header)
	}
	_, err := file.Read(strings.NewReader("Time (PST),value\n2026-01-13 12:00,1\n2026-01-13 13:00,2\n"), file.Options{})
	require.ErrorContains(t, err, "times in PST")

	// A log keeps the bias of its start, and always has the month first.
	const spring = "(PDH-CSV 4.0) (W. Europe Standard Time)(-60),value\n03/29/2026 01:00:00,1\n03/29/2026 03:00:00,2\n"
	assert.Equal(t, "value 03-29T00:00:00 1h0m0s [1 2]", describe(read(t, spring, file.Options{Location: berlin(t)})))
	assert.Contains(t, describe(read(t, strings.ReplaceAll(spring, "/29/", "/04/"), file.Options{})), "03-04T00:00")
}
