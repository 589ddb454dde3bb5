package config

import (
	"bytes"
	"cmp"

	"go.yaml.in/yaml/v4"
)

// Limits of the file. Under them it loads within 1 GiB, and 20,000 workloads may have 75 marks and
// a weight of 100 each, which is about twice what they usually have.
const (
	MaxBytes     = 16 << 20
	maxMarks     = 1_500_000 // each adds at most two nodes of 160 bytes to the tree
	maxWeight    = 2_000_000
	maxWorkloads = 30_000
	maxListed    = 1_000_000 // entries in the lists of all workloads, to which overlays add
	maxEntries   = 2000      // of any other list or mapping, since some checks compare each with each
)

// marks counts the punctuation that adds to the tree, and so bounds that before it is built.
func marks(text []byte) (n int) {
	for _, mark := range []string{":", ",", "[", "{", "?", "#", "- ", "-\t", "-\n", "-\r", "-\u0085", "-\u2028", "-\u2029"} {
		n += bytes.Count(text, []byte(mark))
	}
	return n
}

// weight stands for the memory that n takes once it is decoded, with each alias written out: 1 for
// a key or a value, 1 more for each 64 bytes of its text, and 2 for a mapping. It stops rising past
// maxWeight. Anchors holds the weights found so far.
func weight(n *yaml.Node, anchors map[*yaml.Node]int) int {
	total := 1 + len(n.Value)/64
	switch n.Kind {
	case yaml.AliasNode:
		return cmp.Or(anchors[n.Alias], maxWeight+1) // one that is not weighed yet holds itself
	case yaml.MappingNode:
		total = 2
	}
	for _, child := range n.Content {
		total = min(total+weight(child, anchors), maxWeight+1)
	}
	if n.Anchor != "" {
		anchors[n] = total
	}
	return total
}
