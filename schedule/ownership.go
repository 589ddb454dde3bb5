package schedule

import (
	"cmp"
	"time"
)

// An Intent is what the caller wants of a target.
type Intent int8

// The intents. The first two follow a workload's mode; the others are a person's command.
const (
	Shadow     Intent = iota // write nothing, except to give back a target that we hold; also for a workload that left the config
	Enforce                  // write the floor, unless the target is released
	Release                  // mark the target as released, and step down to the baseline
	ReleaseNow               // as Release, in one step
	Resume                   // clear the release and any back-off, and leave the minimum alone
)

func (i Intent) commanded() bool { return i >= Release }

// Ownership is what an installation remembers of a target that it holds. It compares with ==,
// also after a trip through JSON. The zero value is a target that it does not hold.
type Ownership struct {
	Held    bool      `json:"held,omitempty"`
	Marks   Marks     `json:"marks,omitzero"`    // a copy, from which deleted marks are restored
	Pending bool      `json:"pending,omitempty"` // the write of Marks.Floor may not have happened
	Wrote   time.Time `json:"wrote,omitzero"`    // when the latest write was decided
	Version string    `json:"version,omitempty"` // the version that it replaced
	Rival   time.Time `json:"rival,omitzero"`    // when another copy of this instance was last seen to write
}

// owns reports whether a minimum is of our own writing, by our memory alone.
func (k *Ownership) owns(minimum int) bool {
	return k.Held && (minimum == k.Marks.Floor || k.Pending && minimum == k.Marks.Previous)
}

// A Situation is one target as one installation finds it.
type Situation struct {
	Instance    string
	Intent      Intent
	Ownership   Ownership
	Observation *Observation // nil for a workload with no target
	Err         error        // of [Target.Observe], which makes Observation void

	// Writer is a number that a service picks when it starts, and 0 for a command. Watched says that
	// Ownership is from that service's own last cycle, so that whatever is new is somebody else's work.
	Writer  int
	Watched bool
}

const (
	// cacheLag is how long after a write an observation may still show what was there before.
	cacheLag = 20 * time.Second

	// So many resets, each within fightWindow of the last or of the end of a back-off, are a fight.
	// Each deploy of a manifest that names the minimum is a reset too, so a few in a row must pass.
	fightResets = 10
	fightWindow = 15 * time.Minute
	// A back-off starts at firstBackOff and doubles with each further reset, up to 4 hours.
	firstBackOff     = 30 * time.Minute
	backOffDoublings = 3

	// rivalMemory is how long after its last write another copy of this instance counts as running.
	rivalMemory = time.Hour
)

// backOffEnd returns when the target may be raised again after the latest reset.
func (m *Marks) backOffEnd() time.Time {
	if m.Resets < fightResets {
		return m.LastReset
	}
	return m.LastReset.Add(firstBackOff << min(m.Resets-fightResets, backOffDoublings))
}

// Assess finds the target's true baseline and present floor, and how far we may act on it.
// The contract is nil for a workload that has left the config.
func Assess(c *Contract, sit Situation, now time.Time) TargetStatus {
	v := examine(c, &sit, whole(now))
	return v.status()
}

// An assessment is a situation with its marks, our memory and the minimum made to agree.
type assessment struct {
	Situation
	obs      Observation // Min is the present floor, also on a blind target
	standing Standing
	problem  string

	marks    Marks // as they should be before any change of floor
	marked   bool  // the target is held, by its marks or by our memory
	declared bool  // the baseline is from the config or the target's own annotation
	lagging  bool  // the observation predates our latest write
	restored bool  // the marks come from memory, because the target has lost them
	changed  bool  // someone else has changed the minimum
	was      Marks // the marks before that change
}

func examine(c *Contract, sit *Situation, now time.Time) assessment {
	v := assessment{Situation: *sit, obs: Observation{Blind: true, Max: Unbounded, Replicas: Unknown, Ready: Unknown}}
	switch {
	case sit.Err != nil:
		v.problem = sit.Err.Error()
	case sit.Observation != nil && sit.Observation.Illegible != "":
		v.problem = sit.Observation.Illegible
	case sit.Observation != nil:
		v.obs = *sit.Observation
	}
	if c == nil {
		c = &Contract{}
	}

	if v.obs.Blind {
		v.marks, v.marked = v.Ownership.Marks, v.Ownership.Held
	} else {
		v.findMarks(now)
		v.findRival(now)
	}
	notAfter(now, &v.marks.LastRise, &v.marks.LastFall, &v.marks.LowSince, &v.marks.UnreadSince, &v.marks.LastReset)
	v.findBaseline(c, now)
	if v.obs.Blind {
		if !v.marked {
			v.marks.Previous, v.marks.Floor = v.marks.Baseline, v.marks.Baseline
		}
		v.obs.Min = v.marks.Floor
		if v.Ownership.Pending {
			// It has one of the two. Going on from the higher keeps missed steps from adding up.
			v.obs.Min = max(v.marks.Previous, v.marks.Floor)
		}
	}
	v.standing = v.findStanding(now)
	return v
}

// findMarks picks the marks that account for the observed minimum, if any do.
func (v *assessment) findMarks(now time.Time) {
	k, found := &v.Ownership, v.obs.Marks
	switch {
	case v.lags(now):
		v.marks, v.lagging, v.obs.Min = k.Marks, true, k.Marks.Floor
	case found == nil && !k.Held:
		v.marks = Marks{Baseline: v.obs.Min, Previous: v.obs.Min, Floor: v.obs.Min}
		return
	case found == nil:
		v.marks, v.changed, v.restored = k.Marks, !k.owns(v.obs.Min), !k.Pending
	case v.explains(found):
		v.marks = *found
	case found.Instance == k.Marks.Instance && k.owns(v.obs.Min) && (k.Marks.Released || !found.Released):
		v.marks = k.Marks
		v.marks.Released = found.Released
	default:
		v.marks, v.changed = *found, true
	}
	v.marked = true
}

// findRival notices marks that another service has written under our instance's name.
func (v *assessment) findRival(now time.Time) {
	k, found := &v.Ownership, v.obs.Marks
	notAfter(now, &k.Rival)
	if now.Sub(k.Rival) >= rivalMemory || v.Intent == Resume {
		k.Rival = time.Time{}
	}
	if !v.Watched || !k.Held || v.lagging || found == nil || found.Instance != v.Instance || found.Writer == 0 || found.Writer == v.Writer {
		return
	}
	// Older marks are what a failed write has left, or a restored manifest. Two copies on one
	// schedule also write in the same second, and one of them loses.
	theirs, ours := found.moved(), k.Marks.moved()
	if theirs.After(ours) || theirs.Equal(ours) && found.Writer != k.Marks.Writer && (!k.Pending || ours.Equal(k.Wrote)) {
		k.Rival = now
	}
}

// moved returns when the floor last changed.
func (m *Marks) moved() time.Time {
	if m.LastRise.After(m.LastFall) {
		return m.LastRise
	}
	return m.LastFall
}

func (v *assessment) lags(now time.Time) bool {
	k := &v.Ownership
	if since := now.Sub(k.Wrote); !k.Held || k.Pending || since < 0 || since >= cacheLag {
		return false
	}
	if v.obs.Version != "" {
		return v.obs.Version == k.Version
	}
	return v.obs.Min == k.Marks.Previous && v.obs.Min != k.Marks.Floor
}

// explains reports whether the observed minimum is the one that m's writer left.
func (v *assessment) explains(m *Marks) bool {
	if v.obs.Min == m.Floor {
		return true
	}
	// Only where marks go first can a writer have died between them and the minimum. If we know
	// that it did not, the owner has chosen a value that happens to be the old floor.
	if v.obs.Version != "" || v.obs.Min != m.Previous {
		return false
	}
	k := &v.Ownership
	landed := !k.Pending && k.Marks.Previous == m.Previous && k.Marks.Floor == m.Floor
	adopted := k.Marks.Baseline == v.obs.Min && m.Baseline != v.obs.Min
	return !k.Held || !landed && !adopted
}

func (v *assessment) findBaseline(c *Contract, now time.Time) {
	m, found := &v.marks, v.obs.Min
	// A target that is being given back is its owner's again, whatever was declared.
	handsOff := v.marked && (m.Released && v.Intent != Resume || v.Intent == Shadow && v.Ownership.Held)
	declared := cmp.Or(c.Baseline, v.obs.Declared)
	if handsOff {
		declared = nil
	}
	if v.changed {
		v.was = *m
		undone := found < m.Floor && m.Floor > m.Baseline || declared != nil && found != *declared
		if undone && !handsOff {
			// A tool sets the same value each time, where a person tries several.
			if now.Sub(m.backOffEnd()) > fightWindow+c.cycle() || declared == nil && found != m.Baseline {
				m.Resets = 0
			}
			m.Resets, m.LastReset = m.Resets+1, now
		}
		m.Baseline, m.Previous, m.Floor = found, found, found
	}
	if declared != nil {
		m.Baseline, v.declared = *declared, true
	}
	m.Baseline = max(m.Baseline, v.obs.Least)
}

func (v *assessment) findStanding(now time.Time) Standing {
	switch {
	case v.Intent == Shadow && !v.Ownership.Held:
		return Unwritten
	case v.problem != "":
		return Unseen
	case v.obs.Marks != nil && v.obs.Marks.Instance != v.Instance:
		return Foreign
	case v.Intent == ReleaseNow:
		return ReleasedNow
	case v.Intent == Resume:
		return Enforced
	case v.Intent == Release || v.marks.Released:
		return Released
	case v.Intent == Shadow:
		return Returning
	case v.marks.Resets >= fightResets && now.Before(v.marks.backOffEnd()):
		return Contested
	}
	return Enforced
}

// baseline is the owner's minimum, as far as the target's maximum allows it.
func (v *assessment) baseline() int {
	if v.obs.Max != Unbounded {
		return min(v.marks.Baseline, v.obs.Max)
	}
	return v.marks.Baseline
}

func (v *assessment) status() TargetStatus {
	o, m := &v.obs, &v.marks
	t := TargetStatus{
		Standing: v.standing, Baseline: v.baseline(), Floor: o.Min,
		Max: max(0, o.Max), Bounded: o.Max != Unbounded,
		Replicas: max(0, o.Replicas), Ready: max(0, o.Ready), Counted: !o.Blind && o.Ready != Unknown,
		Rollout: o.Rollout, ScaleUp: o.ScaleUp, Fastest: o.Fastest,
		LastRise: m.LastRise, LastFall: m.LastFall, LowSince: m.LowSince, UnreadSince: m.UnreadSince,
		Problem: v.problem, Inert: o.Inert, Obstacle: o.Obstacle, Refusal: o.Refusal,
		NoBaseline: v.problem != "" && !v.marked && !v.declared,
		Unsure:     o.Blind && v.problem == "" && v.Ownership.Pending,
	}
	if v.standing.written() {
		t.Rival = v.Ownership.Rival
	}
	switch v.standing {
	case Unwritten:
		// A command has no memory to miss, and a released target at its baseline needs nobody.
		t.Stray = v.Writer != 0 && o.Marks != nil && o.Marks.Instance == v.Instance && (!o.Marks.Released || o.Min > t.Baseline)
	case Enforced:
		if v.changed && v.Intent == Enforce && o.Refusal == "" && o.Min <= m.Baseline && m.Baseline == v.was.Baseline {
			t.Undone = v.was.Floor
		}
	case Foreign:
		t.Holder = o.Marks.Instance
	case Contested:
		t.Holder, t.Retry = o.Manager, m.backOffEnd()
	}
	return t
}
