package series

// Rank returns the value that would be at position k if values, which hold no NaN, were sorted. It
// reorders them, and takes linear time on average: this is Hoare's selection.
func Rank(values []float64, k int) float64 {
	for low, high := 0, len(values)-1; low < high; {
		a, b, c := values[low], values[(low+high)/2], values[high]
		pivot, i, j := max(min(a, b), min(max(a, b), c)), low, high
		for i <= j {
			for values[i] < pivot {
				i++
			}
			for values[j] > pivot {
				j--
			}
			if i <= j {
				values[i], values[j] = values[j], values[i]
				i, j = i+1, j-1
			}
		}
		if j < k {
			low = i
		}
		if k < i {
			high = j
		}
	}
	return values[k]
}
