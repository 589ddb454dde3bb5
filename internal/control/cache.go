package control

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/floorcast/floorcast/schedule"
)

// A Section is one field of [State]. Its value is part of the stored format.
type Section string

// The sections.
const (
	SectionOverrides  Section = "overrides"
	SectionHeld       Section = "held"
	SectionReleased   Section = "released"
	SectionFloors     Section = "floors"
	SectionIdentities Section = "identities"
	// SectionScoped has the overrides with a selector or a start. The first release passes over it,
	// where it would take such an override to be for all workloads, and at once.
	SectionScoped Section = "scoped"
)

// An Entry names one override, held target, release, floor or identity.
type Entry struct {
	Section Section
	Name    string
}

// Edits are a change as a [Store] stores it: the JSON of each entry, or "" to remove the entry.
type Edits map[Entry]string

// maxEntry is the most bytes in an entry with its name.
const maxEntry = 16 << 10

func (c Change) edits() (Edits, error) {
	overrides, scoped := map[string]schedule.Override{}, map[string]schedule.Override{}
	for _, o := range c.AddOverrides {
		if o.ID == "" {
			return nil, errors.New("an override needs an ID to be stored")
		}
		if o.Match == nil && o.Starts.IsZero() {
			overrides[o.ID] = o
		} else {
			scoped[o.ID] = o
		}
	}
	e := Edits{}
	return e, errors.Join(
		addEdits(e, SectionOverrides, overrides, c.RemoveOverrides),
		addEdits(e, SectionScoped, scoped, c.RemoveOverrides),
		addEdits(e, SectionHeld, c.Hold, c.Drop),
		addEdits(e, SectionReleased, c.Release, c.Resume),
		addEdits(e, SectionFloors, c.Floors, c.DropFloors),
		addEdits(e, SectionIdentities, c.Identify, c.Forget))
}

func addEdits[T any](e Edits, section Section, set map[string]T, remove []string) error {
	for _, name := range remove {
		e[Entry{section, name}] = ""
	}
	for name, value := range set {
		text, err := json.Marshal(value)
		if err != nil {
			return fmt.Errorf("store %.80q under %s: %w", name, section, err)
		}
		if size := len(name) + len(text); size > maxEntry {
			return fmt.Errorf("store %.80q under %s: it has %d bytes, and may have %d; shorten its text", name, section, size, maxEntry)
		}
		e[Entry{section, name}] = string(text)
	}
	return nil
}

func (e Edits) sorted() []Entry {
	return slices.SortedFunc(maps.Keys(e), func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Section, b.Section), cmp.Compare(a.Name, b.Name))
	})
}

// A Cache is the copy in memory from which a [Store] answers. The zero value is empty. It is
// safe for concurrent use.
type Cache struct {
	mu         sync.Mutex
	text       map[Entry]string
	overrides  section[schedule.Override]
	scoped     section[schedule.Override]
	held       section[Held]
	released   section[Release]
	floors     section[int]
	identities section[Identity]
}

// Changes returns the edits that would change something.
func (c *Cache) Changes(edits Edits) Edits {
	c.mu.Lock()
	defer c.mu.Unlock()
	changes := Edits{}
	for entry, text := range edits {
		if c.text[entry] != text {
			changes[entry] = text
		}
	}
	return changes
}

// Apply makes all of the edits or, if one does not decode, none.
func (c *Cache) Apply(edits Edits) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.text == nil {
		c.text = map[Entry]string{}
	}
	undo := make(Edits, len(edits))
	for entry, text := range edits {
		undo[entry] = c.text[entry]
		if err := c.set(entry, text); err != nil {
			for entry, text := range undo {
				_ = c.set(entry, text) // it decoded before
			}
			return fmt.Errorf("entry %q of %s: %w", entry.Name, entry.Section, err)
		}
	}
	return nil
}

func (c *Cache) set(entry Entry, text string) (err error) {
	switch entry.Section {
	case SectionOverrides:
		err = c.overrides.set(entry.Name, text)
	case SectionScoped:
		err = c.scoped.set(entry.Name, text)
	case SectionHeld:
		err = c.held.set(entry.Name, text)
	case SectionReleased:
		err = c.released.set(entry.Name, text)
	case SectionFloors:
		err = c.floors.set(entry.Name, text)
	case SectionIdentities:
		err = c.identities.set(entry.Name, text)
	}
	if c.text[entry] = text; text == "" {
		delete(c.text, entry)
	}
	return err
}

// State returns a snapshot, which later edits leave alone.
func (c *Cache) State() State {
	c.mu.Lock()
	defer c.mu.Unlock()
	overrides := slices.AppendSeq(slices.Collect(maps.Values(c.overrides.values)), maps.Values(c.scoped.values))
	slices.SortFunc(overrides, oldestFirst)
	return State{
		Overrides: overrides,
		Held:      c.held.share(), Released: c.released.share(), Floors: c.floors.share(), Identities: c.identities.share(),
	}
}

func oldestFirst(a, b schedule.Override) int {
	return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID))
}

// A section is copied on the first write after it was shared.
type section[T any] struct {
	values map[string]T
	owned  bool
}

func (s *section[T]) share() map[string]T {
	s.owned = false
	return s.values
}

func (s *section[T]) set(name, text string) error {
	if s.values == nil {
		s.values = map[string]T{}
	} else if !s.owned {
		s.values = maps.Clone(s.values)
	}
	s.owned = true
	if text == "" {
		delete(s.values, name)
		return nil
	}
	var value T
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return err
	}
	s.values[name] = value
	return nil
}
