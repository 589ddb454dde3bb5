package file

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

const digits = "0123456789"

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// fold writes full-width digits, no-break spaces and the like in their plain forms.
func fold(cell string) string {
	return strings.TrimSpace(strings.ReplaceAll(norm.NFKC.String(cell), "−", "-"))
}

// isMissing reports whether cell is one of the ways to write that nothing was measured.
func isMissing(cell string) bool {
	switch strings.ToLower(cell) {
	case "", "-", "--", "–", "—", "nan", "-nan", "null", "nil", "<nil>", "none", "undefined", "na", "<na>", "n/a", `\n`, "no data", "no value",
		"#n/a", "#nv", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#error!":
		return true
	}
	return false
}

func isInfinite(cell string) bool {
	switch strings.ToLower(strings.TrimLeft(cell, "+-")) {
	case "inf", "infinity", "∞":
		return true
	}
	return false
}

// splitUnit cuts a cell such as "1.2 K req/s" behind its last digit.
func splitUnit(cell string) (number, unit string) {
	i := len(cell)
	for i > 0 && !isDigit(cell[i-1]) {
		i--
	}
	return cell[:i], strings.TrimSpace(cell[i:])
}

// ungroup rewrites a number that has the given decimal mark, and may have its thousands grouped,
// for [strconv.ParseFloat]. It fails where the groups show that the mark is another.
func ungroup(number string, mark Decimal) (string, bool) {
	decimal, separators := ".", ", '’"
	if mark == Comma {
		decimal, separators = ",", ". '’"
	}
	whole, fraction, hasFraction := strings.Cut(number, decimal)
	if strings.ContainsAny(whole, separators) {
		groups := strings.FieldsFunc(whole, func(r rune) bool { return strings.ContainsRune(separators, r) })
		if len(groups) < 2 || !isGrouping(groups) {
			return "", false
		}
		whole = strings.Join(groups, "")
	} else if mark == Point {
		return number, true
	}
	if hasFraction {
		return whole + "." + fraction, true
	}
	return whole, true
}

// isGrouping accepts 1,234,567 and the Indian 12,34,567.
func isGrouping(groups []string) bool {
	first, last := strings.TrimLeft(groups[0], "+-"), groups[len(groups)-1]
	for _, middle := range groups[1 : len(groups)-1] {
		if len(middle) != 2 && len(middle) != 3 {
			return false
		}
	}
	return first != "" && first[0] != '0' && len(first) <= 3 && len(last) == 3 && strings.Trim(last, digits) == ""
}

func parseNumber(number string, mark Decimal) (float64, bool) {
	// ParseFloat would also take hexadecimal numbers.
	plain, ok := ungroup(number, mark)
	if !ok || len(plain) > 1 && plain[1]|0x20 == 'x' {
		return 0, false
	}
	v, err := strconv.ParseFloat(plain, 64)
	return v, err == nil || errors.Is(err, strconv.ErrRange)
}

// isNumber reports whether cell holds a number in any style, with or without a unit.
func isNumber(cell string) bool {
	number, _ := splitUnit(fold(cell))
	_, point := parseNumber(number, Point)
	_, comma := parseNumber(number, Comma)
	return point || comma
}

// A numberReader reads the values of one file.
type numberReader struct {
	mark    choice[Decimal]
	integer bool // a value had no mark at all
}

var errNoNumber = errors.New("is not a number; correct it, or leave the cell empty for a gap")

// read parses cell into a value, NaN for a gap, and the text behind it. Its errors continue a
// sentence that starts with the cell.
func (r *numberReader) read(line int, cell string) (float64, string, error) {
	number, unit := splitUnit(cell)
	v, ok := parseNumber(number, r.mark.value)
	if ok && r.mark.settled {
		return v, unit, nil
	}
	if ok && !strings.ContainsAny(number, ".,") {
		r.integer = r.integer || v != 0
		return v, unit, nil
	}
	other := Comma
	if r.mark.value == Comma {
		other = Point
	}
	w, otherOK := parseNumber(number, other)
	switch {
	case ok && otherOK:
		r.mark.doubt(line, cell)
		return v, unit, nil
	case ok:
		return v, unit, r.mark.settle(r.mark.value)
	case otherOK && r.mark.settled:
		return 0, "", fmt.Errorf("is no number with a decimal %s, which --decimal or an earlier line sets; use one mark throughout", r.mark.value)
	case otherOK:
		return w, unit, r.mark.settle(other)
	case isMissing(cell):
		return math.NaN(), "", nil
	case isInfinite(cell):
		return math.Inf(1), "", nil
	}
	if folded := fold(cell); folded != cell {
		return r.read(line, folded)
	}
	return 0, "", errNoNumber
}

// finish judges a file whose marks all stand before three digits, as in 1.234 or 1,234, and which
// was read with a decimal point. That holds where the rest of the file speaks for it: a fixed three
// decimals leave no bare 987 among the values, while grouped thousands do.
func (r *numberReader) finish(separator rune, localDates bool) (note string, err error) {
	if !r.mark.open() {
		return "", nil
	}
	number, _ := splitUnit(r.mark.cell)
	asPoint, _ := ungroup(number, Point)
	asComma, _ := ungroup(number, Comma)
	grouped := asPoint != number
	switch {
	case !grouped && separator == ',':
		return "", nil
	case grouped && separator == ',' && r.integer, !grouped && !r.integer && !localDates:
		return fmt.Sprintf("line %d: read %q as %s; if it means %s, give --decimal comma", r.mark.line, number, asPoint, asComma), nil
	}
	return "", fmt.Errorf("line %d: %q may be %s or %s, and no other line settles it; give --decimal point for the first or --decimal comma for the second",
		r.mark.line, number, asPoint, asComma)
}
