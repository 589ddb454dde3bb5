package file

import "strings"

// Escape makes name safe as a CSV cell. A spreadsheet runs a cell that starts with = + - @, a tab
// or a carriage return as a formula, so such a name gets a leading apostrophe, which [Read] removes.
func Escape(name string) string {
	if startsFormula(name) {
		return "'" + name
	}
	return name
}

// Unescape undoes [Escape].
func Unescape(cell string) string {
	if startsFormula(cell) {
		return strings.TrimPrefix(cell, "'")
	}
	return cell
}

// startsFormula looks past apostrophes, so that the name '=1 differs from =1 once both are escaped.
func startsFormula(s string) bool {
	return strings.IndexAny(strings.TrimLeft(s, "' "), "=+-@\t\r") == 0
}
