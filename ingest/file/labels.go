package file

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A candidate is a column that may tell series apart, or may be a flag, a row's id or a measure.
// Only the times of the rows can say which.
type candidate struct {
	column int
	kind   candidateKind
	codes  map[string]int32 // for each different cell; nil once there are too many for a label
	rows   []int32          // the code of each row
}

// The kinds of candidate, from the least likely to be a label.
type candidateKind int

const (
	numeric candidateKind = iota
	coded                 // numbers, under a name such as id
	wordy
	named // text, under the name label
)

// maxCandidates bounds the columns that are tried as labels. Each costs a sort of the rows.
const maxCandidates = 12

func (k *candidate) add(cell string) {
	code, known := k.codes[cell]
	switch {
	case k.codes == nil:
		return
	case !known && len(k.codes) == MaxSeries:
		k.codes, k.rows = nil, nil
		return
	case !known:
		code = int32(len(k.codes))
		k.codes[strings.Clone(cell)] = code
	}
	k.rows = append(k.rows, code)
}

// minority counts the rows that do not have the commonest cell.
func (k *candidate) minority() int {
	counts := make([]int, len(k.codes))
	for _, code := range k.rows {
		counts[code]++
	}
	return len(k.rows) - slices.Max(counts)
}

// A survey is the time and the candidates' cells of every row.
type survey struct {
	times      []int64
	labelled   []int32 // the code of the labels that are certain
	candidates []*candidate
}

// settleLabels reads all rows once, and makes labels of the candidates that tell series apart.
func (s *shape) settleLabels(text []byte, o Options) error {
	if len(s.candidates) == 0 {
		return nil
	}
	v := s.survey(text, o)
	kept, doubtful := v.choose()
	if doubtful != nil {
		name := cmp.Or(cellAt(s.header, doubtful.column), fmt.Sprint(doubtful.column+1))
		return fmt.Errorf("the rows may be one series, or one for each value of %.80q; give --label-column %.80[1]q for the second, or --label-column none for the first", name)
	}
	var labels []int
	for _, k := range kept {
		labels = append(labels, k.column)
	}
	if slices.ContainsFunc(s.values, func(i int) bool { return !slices.Contains(labels, i) }) {
		slices.Sort(labels)
		s.take(labels)
		s.labels = append(s.labels, labels...)
	}
	return nil
}

func (s *shape) survey(text []byte, o Options) survey {
	var v survey
	slices.SortStableFunc(s.candidates, func(a, b candidate) int { return cmp.Compare(b.kind, a.kind) })
	for _, k := range s.candidates[:min(len(s.candidates), maxCandidates)] {
		v.candidates = append(v.candidates, &candidate{column: k.column, kind: k.kind, codes: map[string]int32{}})
	}
	certain := candidate{codes: map[string]int32{}}
	rows, times := newCSVReader(text[s.offset:], s.separator), newTimeReader(o)
	rows.ReuseRecord, times.serial = true, s.serial
	for len(v.times) < MaxSamples {
		row, err := rows.Read()
		if err != nil {
			break
		}
		stamp, err := times.read(1, s.timeIn(trimCells(row)))
		if errors.Is(err, errReread) {
			o.DateOrder = times.order.value
			return s.survey(text, o)
		} else if err != nil {
			continue // the reading proper judges such a row
		}
		v.times = append(v.times, stamp.at)
		certain.add(strings.Join(pick(row, s.labels), "\x00"))
		for _, k := range v.candidates {
			k.add(cellAt(row, k.column))
		}
	}
	v.labelled = certain.rows
	// What has a new cell in most rows is an id or a measure.
	v.candidates = slices.DeleteFunc(v.candidates, func(k *candidate) bool {
		return v.labelled == nil || k.codes == nil || len(k.codes) > (len(v.times)+1)/2
	})
	return v
}

// choose returns the candidates that are labels, or one of which that cannot be told. It starts
// with all, and drops each without which the rows still make series, the least likely first.
func (v survey) choose() (kept []*candidate, doubtful *candidate) {
	slices.SortStableFunc(v.candidates, func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), len(b.codes)-len(a.codes))
	})
	kept = slices.DeleteFunc(slices.Clone(v.candidates), func(k *candidate) bool { return len(k.codes) == 1 })
	if len(v.candidates) == 0 {
		return nil, nil
	}
	with := v.split(kept)
	for _, k := range slices.Clone(kept) {
		others := slices.DeleteFunc(slices.Clone(kept), func(o *candidate) bool { return o == k })
		without := v.split(others)
		evener := with.even() && with.onStep > without.onStep+0.2
		switch {
		case 2*(without.repeats-with.repeats) >= k.minority() && (k.kind > numeric || with.repeats == 0 && with.even()):
			// Its rows share their times with others.
		case k.kind > numeric && (evener || !without.even() && with.ordered && !without.ordered):
			// Their times differ a little, as when each series is sampled on its own.
		case evener, k.kind > numeric && with.even() && with.step > without.step*3/2:
			return nil, k
		default:
			kept, with = others, without
		}
	}
	// Text that is the same throughout each series belongs to its name.
	for _, k := range v.candidates {
		if (k.kind == named || k.kind == wordy && len(kept) > 0) && !slices.Contains(kept, k) && v.split(append(slices.Clone(kept), k)).series == with.series {
			kept = append(kept, k)
		}
	}
	return kept, nil
}

// A split describes the series that the rows make under some labels.
type split struct {
	series  int
	repeats int     // rows with the time of another in their series
	step    int64   // the median time between neighbours
	onStep  float64 // the share of neighbours that are step apart, within a tenth
	ordered bool    // the file lists each series in the order of time, one way or the other
}

func (s split) even() bool { return s.onStep >= 0.8 }

func (v survey) split(labels []*candidate) split {
	groups := slices.Clone(v.labelled)
	for _, k := range labels {
		ids := map[[2]int32]int32{}
		for row, group := range groups {
			key := [2]int32{group, k.rows[row]}
			id, ok := ids[key]
			if !ok {
				id = int32(len(ids))
				ids[key] = id
			}
			groups[row] = id
		}
	}
	all := make([][]int64, slices.Max(groups)+1)
	for row, group := range groups {
		all[group] = append(all[group], v.times[row])
	}
	s := split{series: len(all), ordered: true}
	gaps := make([]int64, 0, len(groups))
	for _, times := range all {
		if times[0] > times[len(times)-1] {
			slices.Reverse(times)
		}
		s.ordered = s.ordered && slices.IsSorted(times)
		slices.Sort(times)
		for i, at := range times[1:] {
			if at == times[i] {
				s.repeats++
			} else {
				gaps = append(gaps, at-times[i])
			}
		}
	}
	if slices.Sort(gaps); len(gaps) > 0 {
		s.step = gaps[len(gaps)/2]
		from, _ := slices.BinarySearch(gaps, s.step-s.step/10)
		to, _ := slices.BinarySearch(gaps, s.step+s.step/10+1)
		s.onStep = float64(to-from) / float64(len(gaps))
	}
	return s
}
