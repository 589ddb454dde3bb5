package config

import "regexp"

var feedID = regexp.MustCompile(`^[0-9a-f]{16}$`)

// IsFeedID reports whether a name in the store is the ID of a [Feed], and not one of the service's records.
func IsFeedID(name string) bool { return feedID.MatchString(name) }

// WithEmptyIsZero returns the feed of the same query with that setting.
func (f Feed) WithEmptyIsZero(set bool) Feed {
	f.Query.EmptyIsZero = set
	return newFeed(f.Source, f.Query)
}
