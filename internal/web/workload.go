package web

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/schedule"
)

const (
	day            = 24 * time.Hour
	latestEntries  = 8
	latestEpisodes = 8
	workloadAhead  = 366 * day
	// leastScored is the least that the scoreboard's chart spans. A single point would give it no time axis.
	leastScored = 2 * time.Hour
)

// A chartRange is how much of the past and the future the charts show, and how finely.
type chartRange struct {
	Name              string
	Past, Ahead, Step time.Duration
}

var (
	defaultView = chartRange{"2d", 2 * day, day, 5 * time.Minute}
	views       = []chartRange{
		{"6h", 6 * time.Hour, 2 * time.Hour, time.Minute}, {"1d", day, day, 5 * time.Minute},
		defaultView, {"7d", 7 * day, day, 10 * time.Minute}, {"30d", 30 * day, day, time.Hour},
	}
)

func viewNamed(name string) (chartRange, error) {
	var names []string
	for _, v := range views {
		if v.Name == cmp.Or(name, defaultView.Name) {
			return v, nil
		}
		names = append(names, v.Name)
	}
	return chartRange{}, invalidf("past is %.40q; give one of %s", name, strings.Join(names, ", "))
}

type workloadPage struct {
	frame
	*service.Status
	Contract schedule.Contract // zero for a workload that has left the config
	Form     overrideForm
	Ahead    []service.Coming
	Trail    trail

	View     chartRange
	Views    []chartRange
	Charts   []*chart
	Basis    []service.SignalForecast
	Unshown  error // why the charts lack their past or their future
	Scores   []signalScore
	Shortage shortages
	Queues   int // signals that Shortage leaves out
}

// A gonePage stands in for the page of a workload that the service does not have.
type gonePage struct {
	frame
	Listing bool
}

type signalScore struct {
	accuracy
	Name  string
	Chart *chart
}

func (s *site) workload(w http.ResponseWriter, r *http.Request) error {
	st, err := s.service.Status(workloadOf(r))
	if err != nil {
		return s.render(w, http.StatusNotFound, "gone.html", gonePage{s.frame(r, workloadOf(r)), s.service.Listing()})
	}
	p := workloadPage{frame: s.frame(r, st.Name), Status: st, Views: views, Form: newOverrideForm(st.Name)}
	if p.View, err = viewNamed(r.FormValue("past")); err != nil {
		return err
	}
	if st.Config != nil {
		p.Contract = st.Config.Contract()
	}
	p.Stalled, p.Zone = s.stalled(st), zoneOf(st)
	p.InForce = listOverrides(s.service.Overrides(st.Name), p.Now, service.MaxOverrides)
	p.Ahead = service.Ahead([]*service.Status{st}, p.Now, p.Now.Add(workloadAhead))

	// The floor, its reasons and the overrides are shown even if the store or the forecast fails.
	var trailErr, forecastErr error
	p.Trail, trailErr = s.trail(auditSearch{Workload: st.Name}, latestEntries)
	p.Trail.Zone = p.Zone
	past, pastErr := s.service.Timeline(st.Name, p.Now.Add(-p.View.Past), p.Now.Add(time.Minute))
	p.Basis, forecastErr = s.service.Forecast(st.Name, p.View.Ahead, []float64{0.5, p.Contract.BadCase()})
	var prospect schedule.Prospect
	if forecastErr == nil {
		prospect, forecastErr = s.service.Prospect(st.Name)
	}
	p.Unshown = cmp.Or(pastErr, trailErr, forecastErr)
	if len(past.Signals) != len(p.Contract.Signals) { // a reload came between
		past.Signals = nil
	}
	p.draw(past, prospect)
	p.score(past)
	return s.render(w, http.StatusOK, "workload.html", p)
}

func (p *workloadPage) draw(past service.Timeline, prospect schedule.Prospect) {
	span := series.Range{From: p.Now.Add(-p.View.Past), To: p.Now.Add(p.View.Ahead)}
	for i, signal := range past.Signals {
		load := p.newChart(cmp.Or(signal.Name, "Load"), span, p.View.Step)
		load.add(lookLoad, "Load", signal.Load)
		var expected, high series.Series
		if i < len(p.Basis) {
			// The step that holds the present would set the load of one part against the forecast of another.
			from := series.Align(p.Now.Add(-1), p.View.Step).Add(p.View.Step)
			expected, high = p.Basis[i].Series(0).Slice(from, span.To), p.Basis[i].Series(1).Slice(from, span.To)
		}
		p.addBand(load, signal, expected, high)
		p.Charts = append(p.Charts, load)
	}

	planned := series.Series{Start: prospect.Start, Step: prospect.Step}
	for _, floor := range prospect.Floors {
		planned.Values = append(planned.Values, float64(floor))
	}
	replicas := p.newChart("Replicas", span, p.View.Step)
	replicas.add(lookFloor, "Floor", past.Floor)
	replicas.add(lookPlanned, "Planned floor", planned)
	replicas.add(lookReady, "Ready", past.Replicas)
	if p.TargetStatus.Bounded {
		replicas.addLimit("Maximum", p.TargetStatus.Max)
	}
	if limit := p.Contract.Max; limit > 0 && (!p.TargetStatus.Bounded || limit < p.TargetStatus.Max) {
		replicas.addLimit("Contract's max", limit)
	}
	p.Charts = append(p.Charts, replicas)
}

// addBand draws the forecasts that were recorded at the time, and after them those of what is ahead.
func (p *workloadPage) addBand(c *chart, recorded service.SignalTimeline, expected, high series.Series) {
	c.add(lookExpected, "Forecast", recorded.Expected, expected)
	c.add(lookHigh, "Bad case (p"+strconv.FormatFloat(100*p.Contract.BadCase(), 'g', 6, 64)+")", recorded.High, high)
}

func (p *workloadPage) score(past service.Timeline) {
	for i, signal := range past.Signals {
		if p.Contract.Signals[i].Queue != nil {
			p.Queues++
		}
		score := signalScore{accuracy: scoreForecasts(signal), Name: signal.Name}
		if score.Points > 0 {
			end := signal.Expected.End()
			span := series.Range{From: series.Earlier(signal.Expected.Trim().Start, end.Add(-leastScored)), To: end}
			score.Chart = p.newChart("Forecast at the time", span, service.ScoreStep)
			score.Chart.add(lookLoad, "Happened", score.happened)
			p.addBand(score.Chart, signal, series.Series{}, series.Series{})
		}
		p.Scores = append(p.Scores, score)
	}
	p.Shortage = findShortages(&p.Contract, past)
	slices.Reverse(p.Shortage.Episodes)
}

// LatestEpisodes returns the shortages that are listed.
func (p workloadPage) LatestEpisodes() []episode {
	return p.Shortage.Episodes[:min(len(p.Shortage.Episodes), latestEpisodes)]
}
