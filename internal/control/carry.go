package control

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

// An Identity is how a workload is known again under another name.
type Identity struct {
	Target string `json:"target,omitempty"` // its ID
	Load   string `json:"load,omitempty"`   // see [Workload]; empty if several had the same
}

// A Workload is one that the config names now.
type Workload struct {
	Name     string
	Ref      target.Ref // zero for no target
	Load     string     // a digest of its signals, whatever its name
	Enforced bool
	Member   bool // of a fleet
}

func (w *Workload) targetID() string {
	if w.Ref == (target.Ref{}) {
		return ""
	}
	return w.Ref.ID(w.Name)
}

// An Index finds workloads by all that can identify them. The zero value has none.
type Index struct {
	byName, byTarget map[string]*Workload
	byLoad, byURL    map[string]*Workload // nil for a key that several share
}

// NewIndex keeps the slice.
func NewIndex(workloads []Workload) Index {
	x := Index{map[string]*Workload{}, map[string]*Workload{}, map[string]*Workload{}, map[string]*Workload{}}
	for i := range workloads {
		w := &workloads[i]
		x.byName[w.Name] = w
		addUnique(x.byLoad, w.Load, w)
		if id := w.targetID(); id != "" {
			x.byTarget[id] = w
			addUnique(x.byURL, urlOf(id), w)
		}
	}
	return x
}

// Names reports whether the workload of that name has the target with that ID, which is "" for none.
func (x Index) Names(workload, id string) bool {
	w := x.byName[workload]
	return w != nil && (id == "" && w.Ref == target.Ref{} || x.byTarget[id] == w)
}

// HasTarget reports whether a workload names the target with that ID.
func (x Index) HasTarget(id string) bool { return x.byTarget[id] != nil }

func addUnique[T any](to map[string]*T, key string, value *T) {
	if _, shared := to[key]; shared || key == "" {
		value = nil
	}
	to[key] = value
}

// urlOf returns the part of a webhook's ID that stands for its URL, and "" for any other ID.
func urlOf(id string) string {
	if parts := strings.SplitN(id, "/", 3); parts[0] == "webhook" && len(parts) == 3 {
		return parts[1]
	}
	return ""
}

func (x Index) identity(w *Workload) Identity {
	id := Identity{Target: w.targetID()}
	if x.byLoad[w.Load] == w {
		id.Load = w.Load
	}
	return id
}

// Unmarked reports whether a target carries no marks, so that only this state knows of its floor.
func Unmarked(ref target.Ref) bool { return ref.Webhook != nil || ref.Pull != nil }

// Settled reports whether a released target is at its baseline, and so needs no further write.
func (h Held) Settled() bool {
	k := &h.Ownership
	return k.Marks.Released && !k.Pending && k.Marks.Floor <= k.Marks.Baseline
}

// WithoutSecrets keeps only that a webhook is one: its URL is a secret too.
func (h Held) WithoutSecrets() Held {
	if h.Ref.Webhook != nil {
		h.Ref.Webhook = &target.Webhook{}
	}
	return h
}

// Carry returns the change that keeps overrides, releases and floors with their targets after an
// edit of the config. What was stored under a name goes to the first of these that exists:
//
//  1. the workload that has its target;
//  2. the workload that has its name;
//  3. a new workload with its signals, if they were no other's;
//  4. a new workload with its webhook's URL, if that was and is no other's.
//
// The ID of a webhook or a pulled floor changes with its name or its URL. Its floor then goes to the
// new ID, since stepping the old one down could lower the very same receiver.
func (s State) Carry(x Index) Change {
	c := Change{Hold: map[string]Held{}, Release: map[string]Release{}, Identify: map[string]Identity{}}
	heirs := s.heirs(x)
	for _, o := range s.Overrides {
		if heir := heirs[o.Workload]; heir != nil && heir.Name != o.Workload {
			o.Workload = heir.Name
			c.AddOverrides = append(c.AddOverrides, o)
		}
	}
	for name, release := range s.Released {
		if heir := heirs[name]; heir != nil && heir.Name != name {
			c.Resume, c.Release[heir.Name] = append(c.Resume, name), release
		}
	}
	for id, held := range s.Held {
		s.carryHold(&c, id, held, x.byTarget[id], heirs[held.Workload])
	}
	for name, heir := range heirs {
		if heir != nil && s.Identities[heir.Name] != x.identity(heir) {
			c.Identify[heir.Name] = x.identity(heir)
		}
		if _, known := s.Identities[name]; known && heir != nil && heir.Name != name {
			c.Forget = append(c.Forget, name)
		}
	}
	for name := range s.Identities {
		if _, needed := heirs[name]; !needed {
			c.Forget = append(c.Forget, name)
		}
	}
	return c
}

func (s State) carryHold(c *Change, id string, held Held, user, heir *Workload) {
	switch {
	case user != nil:
		if user.Name != held.Workload {
			held.Workload = user.Name
			c.Hold[id] = held
		}
	case !Unmarked(held.Ref):
	case heir != nil && heir.Enforced && heir.Ref.Kind() == held.Ref.Kind():
		c.Drop = append(c.Drop, id)
		if _, ok := s.Held[heir.targetID()]; !ok {
			marks := held.Ownership.Marks
			marks.Previous = marks.Floor
			c.Hold[heir.targetID()] = Held{heir.Name, heir.Ref, schedule.Ownership{Held: true, Marks: marks, Pending: true}}
		}
	case held.Settled():
		c.Drop = append(c.Drop, id)
	}
}

// heirs has an entry for each name under which something is stored that must follow its target.
// The entry is nil where the config has no workload for it.
func (s State) heirs(x Index) map[string]*Workload {
	heirs := map[string]*Workload{}
	for _, o := range s.Overrides {
		heirs[o.Workload] = nil
	}
	for name := range s.Released {
		heirs[name] = nil
	}
	targetOf, soleHold := map[string]*string{}, map[string]*string{}
	for id, held := range s.Held {
		if Unmarked(held.Ref) {
			heirs[held.Workload] = nil
		}
		addUnique(targetOf, held.Workload, &id)
		addUnique(soleHold, urlOf(id), &id)
	}
	delete(heirs, "")
	for name := range heirs {
		was, known := s.Identities[name]
		if !known && x.byName[name] == nil && targetOf[name] != nil { // the first release kept no identities
			was.Target = *targetOf[name]
		}
		var byURL *Workload
		if w := x.byURL[urlOf(was.Target)]; w != nil && !w.Member && soleHold[urlOf(was.Target)] != nil {
			byURL = w
		}
		newcomer := cmp.Or(x.byLoad[was.Load], byURL)
		if newcomer != nil && targetOf[newcomer.Name] != nil {
			newcomer = nil
		}
		heirs[name] = cmp.Or(x.byTarget[was.Target], x.byName[name], newcomer)
	}
	return heirs
}

// With returns the state as it will be after the change.
func (s State) With(c Change) State {
	if len(c.AddOverrides)+len(c.RemoveOverrides) > 0 {
		replaced := func(o schedule.Override) bool {
			return slices.Contains(c.RemoveOverrides, o.ID) || slices.ContainsFunc(c.AddOverrides, func(a schedule.Override) bool { return a.ID == o.ID })
		}
		s.Overrides = append(slices.DeleteFunc(slices.Clone(s.Overrides), replaced), c.AddOverrides...)
		slices.SortFunc(s.Overrides, oldestFirst)
	}
	s.Held = edited(s.Held, c.Hold, c.Drop)
	s.Released = edited(s.Released, c.Release, c.Resume)
	s.Floors = edited(s.Floors, c.Floors, c.DropFloors)
	s.Identities = edited(s.Identities, c.Identify, c.Forget)
	return s
}

func edited[T any](old, set map[string]T, remove []string) map[string]T {
	if len(set)+len(remove) == 0 {
		return old
	}
	next := make(map[string]T, len(old)+len(set))
	maps.Copy(next, old)
	for _, name := range remove {
		delete(next, name)
	}
	maps.Copy(next, set)
	return next
}
