package evaluate

// Resources are what replicas take. A figure is 0 where it is not known.
type Resources struct {
	Cores     float64 `json:"cores,omitempty"`
	MemoryGiB float64 `json:"memory_gib,omitempty"`
	GPUs      float64 `json:"gpus,omitempty"`
}
