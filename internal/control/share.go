package control

import (
	"context"
	"fmt"
	"maps"
	"slices"
)

// copyFlag is set in a file whose entries are only a copy of those that replicas share.
var copyFlag = Entry{"file", "copy"}

// Share moves what was stored without leader election into the state of the replicas.
// Once [File.Copy] has followed, it moves nothing until the file is used without election again.
func (f *File) Share(ctx context.Context, shared Store) error {
	if len(f.cache.Changes(Edits{copyFlag: "true"})) == 0 {
		return nil
	}
	theirs, err := shared.Load(ctx)
	if err == nil {
		err = shared.Update(ctx, f.cache.State().newTo(theirs))
	}
	if err != nil {
		return fmt.Errorf("share the overrides and held targets of %s: %w", f.db.Path(), err)
	}
	return nil
}

func (s State) newTo(shared State) Change {
	c := Change{AddOverrides: s.Overrides, Hold: maps.Clone(s.Held), Identify: s.Identities}
	maps.DeleteFunc(c.Hold, func(id string, ours Held) bool {
		theirs, ok := shared.Held[id]
		return ok && !ours.Ownership.Wrote.After(theirs.Ownership.Wrote)
	})
	// Once replicas have led, a release in the file may be from long before. One that still
	// stands is in the marks of its held targets too.
	if len(shared.Floors) == 0 {
		c.Release = s.Released
	}
	return c
}

// Copy makes the file a copy of the state of the replicas, so that nothing is lost if leader election
// is turned off. No other update of the file may be under way.
func (f *File) Copy(ctx context.Context, shared Store) error {
	theirs, err := shared.Load(ctx)
	if err != nil {
		return err
	}
	ours := f.cache.State()
	c := Change{
		AddOverrides: theirs.Overrides, Hold: theirs.Held, Release: theirs.Released, Identify: theirs.Identities,
		Drop: slices.Collect(maps.Keys(ours.Held)), Resume: slices.Collect(maps.Keys(ours.Released)), Forget: slices.Collect(maps.Keys(ours.Identities)),
	}
	for _, o := range ours.Overrides {
		c.RemoveOverrides = append(c.RemoveOverrides, o.ID)
	}
	edits, err := c.edits()
	if err != nil {
		return err
	}
	edits[copyFlag] = "true"
	return f.write(ctx, edits)
}
