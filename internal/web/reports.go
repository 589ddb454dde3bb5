package web

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/evaluate/report"
	"github.com/floorcast/floorcast/evaluate/savings"
)

// sendReport sends the page that a command writes with --html, under the way back and the notices that every page has.
func (s *site) sendReport(w http.ResponseWriter, r *http.Request, write func(io.Writer) error) error {
	var page, strip bytes.Buffer
	if err := write(&page); err != nil {
		return err
	}
	f := s.frame(r, "floorcast")
	if f.Path = "/"; workloadOf(r) != "" {
		f.Title, f.Path = workloadOf(r), WorkloadPath(workloadOf(r))
	}
	strip.WriteString("<body>")
	if err := s.pages.ExecuteTemplate(&strip, "strip", f); err != nil {
		return err
	}
	w.Header().Set("Content-Security-Policy", reportPolicy)
	send(w, http.StatusOK, bytes.NewBuffer(bytes.Replace(page.Bytes(), []byte("<body>"), strip.Bytes(), 1)))
	return nil
}

func (s *site) runBacktest(r *http.Request) (report.Report, error) {
	result, err := s.server.Backtests().Run(r.Context(), workloadOf(r), time.Time{}, time.Time{})
	return report.Report{Results: []*evaluate.Result{result}}, err
}

func (s *site) backtest(w http.ResponseWriter, r *http.Request) error {
	tested, err := s.runBacktest(r)
	if err != nil {
		return err
	}
	return s.sendReport(w, r, func(w io.Writer) error { return report.HTML(w, tested) })
}

// An advicePage says whether to enforce a workload. Its page fetches this apart, since a backtest takes a moment.
type advicePage struct {
	frame
	Name     string
	Result   *evaluate.Result
	Settings string // the part of the config that `floorcast backtest --emit` writes
	Err      error  // why there is no result
}

func (s *site) advice(w http.ResponseWriter, r *http.Request) error {
	st, err := s.service.Status(workloadOf(r))
	if err != nil {
		return err
	}
	p := advicePage{frame: s.frame(r, "Enforce "+st.Name+"?"), Name: st.Name}
	p.Zone = zoneOf(st)
	tested, err := s.runBacktest(r)
	if p.Err = err; err == nil {
		files := report.PullRequest(tested)
		p.Result, p.Settings = tested.Results[0], files[slices.IndexFunc(files, func(f report.File) bool { return f.Name == report.SettingsFile })].Body
	}
	return s.render(w, http.StatusOK, "advice.html", p)
}

func (s *site) report(w http.ResponseWriter, r *http.Request) error {
	made, err := s.server.Report(r.Context())
	if err != nil {
		return err
	}
	byOwner := slices.ContainsFunc(made.Owners, func(row savings.Row) bool { return row.Owner != "" })
	return s.sendReport(w, r, report.Savings{Report: made, ByOwner: byOwner}.HTML)
}
