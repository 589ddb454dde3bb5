// Package e2e drives the built binary against real servers on loopback, as its users do.
// `make e2e` runs its tests, and `make bench` its benchmarks.
package e2e
