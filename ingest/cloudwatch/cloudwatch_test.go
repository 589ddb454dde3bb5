package cloudwatch

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/testbed"
)

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

const orders = "AWS/SQS NumberOfMessagesSent Sum QueueName=orders"

func stub(t *testing.T, handler http.HandlerFunc) *Source {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	testbed.UseAWS(t, server.URL)
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	source, err := New(Config{Region: "us-east-1", Endpoint: server.URL})
	require.NoError(t, err)
	source.now = func() time.Time { return noon.Add(time.Hour) }
	return source
}

func page(at time.Time, value float64, status, next string) string {
	return fmt.Sprintf(`<GetMetricDataResponse><GetMetricDataResult><NextToken>%s</NextToken><MetricDataResults><member><Id>m0</Id>
<StatusCode>%s</StatusCode><Timestamps><member>%s</member></Timestamps><Values><member>%v</member></Values>
</member></MetricDataResults></GetMetricDataResult></GetMetricDataResponse>`, next, status, at.Format(time.RFC3339), value)
}

func refusal(code string) string {
	return "<ErrorResponse><Error><Code>" + code + "</Code><Message>no</Message></Error></ErrorResponse>"
}

func TestPagesAreJoinedAndASumIsPerSecond(t *testing.T) {
	source := stub(t, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("NextToken") == "" {
			fmt.Fprint(w, page(noon.Add(time.Minute), 240_000, "PartialData", "more"))
		} else {
			fmt.Fprint(w, page(noon, 60, "Complete", ""))
		}
	})
	got, err := source.Read(t.Context(), orders, noon, noon.Add(2*time.Minute), time.Minute)
	require.NoError(t, err)
	assert.Equal(t, []float64{1, 4000}, got.Series[0].Values)
}

func TestOldHistoryIsReadAtThePeriodThatIsLeft(t *testing.T) {
	old := noon.Add(-20 * day)
	source := stub(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "300", r.FormValue("MetricDataQueries.member.1.MetricStat.Period"))
		assert.Equal(t, old.Format(time.RFC3339), r.FormValue("StartTime"))
		fmt.Fprint(w, page(old, 600, "Complete", ""))
	})
	got, err := source.Read(t.Context(), orders, old.Add(2*time.Minute), old.Add(5*time.Minute), time.Minute)
	require.NoError(t, err)
	assert.Equal(t, []float64{2, 2, 2}, got.Series[0].Values)
}

func TestPartsCoverTheSpanOnce(t *testing.T) {
	span := series.Range{From: noon.Add(-90 * day), To: noon}
	through, periods := span.From, []time.Duration{}
	for _, p := range parts(span, 2*time.Minute, noon.Add(7*time.Second)) {
		assert.Equal(t, through, p.From)
		through, periods = p.To, append(periods, p.period)
	}
	assert.Equal(t, noon, through)
	assert.Equal(t, []time.Duration{time.Hour, 10 * time.Minute, 2 * time.Minute}, periods)
}

func TestFaultsHaveTheirOwnCause(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		kind   error
	}{
		{400, refusal("Throttling"), ingest.ErrOverloaded},
		{403, refusal("AccessDenied"), ingest.ErrDenied},
		{400, refusal("ValidationError"), ingest.ErrBadQuery},
		{200, page(noon, 1, "InternalError", ""), ingest.ErrBadReply},
		{200, page(noon, 1, "PartialData", ""), ingest.ErrBadReply},
		{200, page(noon, 1, "Forbidden", ""), ingest.ErrDenied},
		{200, page(noon, 1, "Complete", "")[:200], ingest.ErrBadReply},
	} {
		source := stub(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})
		_, err := source.Read(t.Context(), orders, noon, noon.Add(time.Minute), time.Minute)
		assert.ErrorIs(t, err, c.kind, c.body)
	}
}

func TestLint(t *testing.T) {
	for query, wrong := range map[string]bool{
		orders:                                  false,
		`"My App" Jobs sum "Queue=night batch"`: false,
		"AWS/EC2 CPUUtilization SumPerMinute AutoScalingGroupName=*": false,
		"AWS/EC2 CPUUtilization Average AutoScalingGroupName=web":    true,
		"AWS/ApplicationELB RequestCountPerTarget Sum TargetGroup=a": true,
		"AWS/ApplicationELB RequestCount Average LoadBalancer=a":     true,
	} {
		advice, err := new(Source).Lint(query, time.Minute)
		require.NoError(t, err)
		assert.Equal(t, wrong, len(advice) > 0, query)
	}
	for _, query := range []string{"", "AWS/SQS Sent", "AWS/SQS Sent p99", "AWS/SQS Sent Sum orders", `A B Sum Queue="a b"`} {
		_, err := new(Source).Lint(query, time.Minute)
		assert.ErrorIs(t, err, ingest.ErrBadQuery, query)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(orders)
	f.Add(`"My App" Jobs sum "Queue=a=b"`)
	f.Fuzz(func(t *testing.T, text string) {
		if q, err := parse(text, time.Minute); err == nil {
			require.NotEmpty(t, q.statistic)
		}
	})
}

func TestFiveMinutePeriodsSettleLater(t *testing.T) {
	for step, want := range map[time.Duration]time.Duration{time.Minute: 3 * time.Minute, 5 * time.Minute: 10 * time.Minute, time.Hour: 10 * time.Minute} {
		assert.Equal(t, want, new(Source).Settle("AWS/EC2 NetworkIn Sum", step), step)
	}
}
