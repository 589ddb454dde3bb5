// Package promapi is what the Prometheus source and the reader of saved replies both know of that API.
package promapi

import "regexp"

// remark matches the annotations of the query engine, and what older versions of Thanos say of a
// range that lies before all of their data.
var remark = regexp.MustCompile(`^PromQL (warning|info)\b|No StoreAPIs matched`)

// MeansPartial reports whether a warning in a successful reply says that data is missing from it.
// A failed remote read or store is passed on in that storage's own words, so every warning does,
// but for the few that are known to be remarks.
func MeansPartial(warning string) bool { return !remark.MatchString(warning) }
