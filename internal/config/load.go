package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/floorcast/floorcast/schedule/target"
)

// Load reads and validates the file at path, or the YAML files of the folder at path as one config.
// Each fault names its file, line and field.
func Load(path string) (*Config, error) { return load(path, func(string) {}) }

// load calls opening with the name of each calendar file, before it reads that.
func load(path string, opening func(name string)) (*Config, error) {
	files, err := filesOf(path)
	if err != nil {
		return nil, fmt.Errorf("read the config: %w", err)
	}
	var parts []*part
	size, punctuation := 0, 0
	for _, name := range files {
		f, err := os.Open(name)
		if err != nil {
			return nil, fmt.Errorf("read the config: %w", err)
		}
		p, err := readPart(name, f)
		if err = errors.Join(err, f.Close()); err != nil {
			return nil, err
		}
		parts, size, punctuation = append(parts, p), size+len(p.text), punctuation+marks(p.text)
		if len(parts) > 1 && (size > MaxBytes || punctuation > maxMarks) {
			return nil, fmt.Errorf("%s: together its files are over the limit of %d MiB or %d punctuation marks; %s", path, MaxBytes>>20, maxMarks, tooMuch)
		}
	}
	return parseParts(parts, opening)
}

// Parse is [Load] for a file that is open. The files that it names are found from the folder of name.
func Parse(name string, r io.Reader) (*Config, error) {
	p, err := readPart(name, r)
	if err != nil {
		return nil, err
	}
	return parseParts([]*part{p}, func(string) {})
}

func readPart(name string, r io.Reader) (*part, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, transform.Chain(unicode.BOMOverride(transform.Nop), unicode.UTF8.NewDecoder())), MaxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("read the config: %w", err)
	}
	return &part{name: name, text: text}, nil
}

func parseParts(parts []*part, opening func(name string)) (*Config, error) {
	c := new(Config)
	for i, p := range parts {
		doc, err := parseDocument(p.name, p.text)
		if errors.Is(err, errEmpty) && len(parts) > 1 {
			continue
		}
		var file Config
		if err == nil {
			err = doc.decode(&file)
		}
		for k := 0; k < len(file.Overlays) && len(parts) > 1; k++ {
			file.Overlays[k].origin = fmt.Sprintf("overlays[%d] in %s", k, filepath.Base(p.name))
		}
		if err := cmp.Or(err, c.join(p, &file, parts[:i])); err != nil {
			return nil, err
		}
		if len(c.Specs) > maxWorkloads {
			return nil, fmt.Errorf("%s: with it there are over %d workloads; %s", p.name, maxWorkloads, tooMuch)
		}
	}
	dir, err := filepath.Abs(filepath.Dir(parts[0].name))
	if err != nil {
		return nil, err
	}
	at := rootField()
	c.resolve(at, dir)
	c.readHolidays(dir, opening)
	c.findForecastFiles(dir)
	c.prepare(at)
	if len(*at.faults) == 0 {
		return c, nil
	}
	// The trees are most of the memory, so they were let go while the config was prepared.
	docs := map[*part]document{}
	return nil, at.err(func(path string) string {
		p, path := locate(parts, path)
		if _, parsed := docs[p]; !parsed {
			docs[p], _ = parseDocument(p.name, p.text) // it has parsed once, or is empty
		}
		if docs[p].root == nil {
			return p.name + ": " + path
		}
		return docs[p].place(path)
	})
}

// Prepare fills in the defaults of a config that was built in code, and validates it.
func (c *Config) Prepare() error { return c.PrepareFrom(nil) }

// PrepareFrom is [Config.Prepare] for a config that was built from flags, which are given by the
// path of their key. A fault names the flag.
func (c *Config) PrepareFrom(flags map[string]string) error {
	at := rootField()
	c.prepare(at)
	return at.err(func(path string) string { return cmp.Or(flags[path], path) })
}

// Admit returns the workload of a spec that is not in the file, as [Config.Prepare] does for those that are.
func (c *Config) Admit(spec Spec) (*Workload, error) {
	at := rootField()
	w := c.admit(at, spec)
	return w, at.err(func(path string) string { return workloadPlace(spec.Name) + path })
}

func workloadPlace(name string) string { return fmt.Sprintf("workload %q: ", name) }

func (c *Config) prepare(at field) {
	c.Instance, c.Cycle = cmp.Or(c.Instance, defaultInstance), cmp.Or(c.Cycle, defaultCycle)
	c.Retention = cmp.Or(c.Retention, DefaultRetention)
	at.key("audit_retention").require(c.AuditRetention >= 0, "cannot be negative")
	at.key("retention").require(c.Retention >= day, "is under a day, which is the least that a forecast needs")
	at.key("instance").check(target.ValidInstance(c.Instance))
	c.prepareCycle(at.key("cycle"))
	for _, name := range slices.Sorted(maps.Keys(c.Sources)) {
		c.Sources[name].validate(at.key("sources").key(name))
	}
	c.API.prepare(at.key("api"))
	if c.Discovery != nil {
		c.Discovery.prepare(at.key("discovery"), c)
	}
	if e := c.LeaderElection; e != nil {
		at.key("leader_election").check(target.Ref{HPA: &target.Object{Namespace: e.Namespace, Name: c.Instance}}.Validate())
	}

	before := len(*at.faults)
	if c.checkCeilings(at.key("ceilings")); len(*at.faults) == before {
		c.checkOverlays(at.key("overlays"))
	}
	if len(*at.faults) == before { // or each workload would repeat the fault
		c.prepareWorkloads(at)
	}
}

func (c *Config) prepareWorkloads(at field) {
	listed := 0
	names, targets := map[string]int{}, map[string]string{}
	c.Workloads = make([]*Workload, len(c.Specs))
	for i, spec := range c.Specs {
		at := at.key("workloads").index(i)
		w := c.admit(at, spec)
		c.Workloads[i] = w
		listed += len(w.Signals) + len(w.Events) + len(w.Windows) + len(w.Guards) + len(w.Ceilings) + len(w.Exclude) + len(w.DaysOff)
		if !at.require(listed <= maxListed, "with their overlays, the workloads so far have over %d entries in their lists; %s", maxListed, tooMuch) {
			return
		}
		first, taken := names[w.Name]
		at.key("name").require(!taken, "%q is also the name of workloads[%d]; give each its own", w.Name, first)
		names[w.Name] = i
		if id := w.TargetID(); id != "" && !taken && w.ForEach == "" {
			other, shared := targets[id]
			at.key("target").require(!shared, "%s is also the target of %q; make them one workload with several signals", w.Target, other)
			targets[id] = w.Name
		}
	}
	c.checkRegions(at.key("workloads"))
}

// longestCycle keeps the default lead, which covers the time to the next cycle, within a day.
const longestCycle = 12 * time.Hour

func (c *Config) prepareCycle(at field) {
	c.interval = time.Minute
	spec := c.Cycle
	if !strings.Contains(spec, "TZ=") {
		spec = "CRON_TZ=UTC " + spec // the library's default is the machine's zone
	}
	const hint = `use five cron fields, as in "*/5 * * * *", or "@every 30s"`
	if !at.require(strings.Contains(spec, " "), "%q has no schedule; %s", c.Cycle, hint) { // the parser would panic
		return
	}
	s, err := cron.ParseStandard(spec)
	if !at.require(err == nil, "%q is not a cron spec (%v); %s", c.Cycle, err, hint) {
		return
	}
	// The walk starts on a fixed Monday, so that a file means the same whenever it is read.
	start := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	var longest time.Duration
	for t := start; t.Before(start.Add(8*day)) && longest <= longestCycle; {
		next := s.Next(t)
		if next.IsZero() {
			next = t.Add(2 * longestCycle)
		}
		longest, t = max(longest, next.Sub(t)), next
		if _, even := s.(cron.ConstantDelaySchedule); even || c.Cycle == defaultCycle {
			break
		}
	}
	if at.require(longest <= longestCycle, "%q leaves more than 12h between cycles; %s", c.Cycle, hint) {
		c.schedule, c.interval = s, longest
	}
}

// chooseSource checks the source that *name refers to. Where the file has only one, it may be left out.
func (c *Config) chooseSource(at field, name *string) bool {
	if _, ok := c.Sources[*name]; ok {
		return true
	}
	known := slices.Sorted(maps.Keys(c.Sources))
	if *name == "" && len(known) == 1 {
		*name = known[0]
		return true
	}
	return at.key("source").require(false, "%q is not under sources, which has %q", *name, known)
}
