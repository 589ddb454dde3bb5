package plan

// A Fleet adds up workloads as they are planned. It keeps the hours of no more than one owner, so
// those of an owner must come one after another.
type Fleet struct {
	options     Options
	plan        Plan
	all, owner  group
	past        group // the plans of a quarter earlier
	pastActuals hours
	draws       draws
}

// NewFleet returns a fleet with no workloads.
func NewFleet(o Options) *Fleet {
	return &Fleet{options: o, draws: draws{}, plan: Plan{From: o.From, To: o.To, Event: o.Event, Owners: []Row{}, Workloads: []Workload{}}}
}

// Add takes in a workload that was planned with the fleet's options.
func (f *Fleet) Add(p *Planned) {
	if n := len(f.plan.Workloads); n > 0 && f.plan.Workloads[n-1].Owner != p.Owner {
		f.endOwner()
	}
	f.plan.Workloads = append(f.plan.Workloads, p.Workload)
	f.all.add(p.hours)
	f.owner.add(p.hours)
	f.draws.add(p.shared, p.hours)
	f.past.add(p.past)
	f.pastActuals = f.pastActuals.beside(p.pastActuals)
}

// Fail lists a workload that could not be planned.
func (f *Fleet) Fail(name string, err error) {
	f.plan.Failures = append(f.plan.Failures, Failure{name, err.Error(), err})
}

func (f *Fleet) endOwner() {
	f.plan.Owners = append(f.plan.Owners, f.owner.row("", f.plan.Workloads[len(f.plan.Workloads)-1].Owner, f.options.From))
	f.owner = group{}
}

// Finish returns the plan. The fleet must not be used again.
func (f *Fleet) Finish() *Plan {
	p, o := &f.plan, f.options
	if len(p.Workloads) == 0 {
		return p
	}
	f.endOwner()
	p.Total, p.Commitment = f.all.row("", "", o.From), f.all.commit(o.CommitShare)
	p.Ceilings = f.draws.ceilings(o)
	for c, h := range f.all.cases {
		p.Days[c] = h.dailyPeaks(o.From)
	}
	if f.past.workloads > 0 {
		p.Check = f.past.check(f.pastActuals, o.CommitShare)
		p.Check.From, p.Check.To = o.From.Add(-Quarter), o.From
	}
	return p
}
