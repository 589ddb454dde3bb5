// Package evaluate backtests a scaling contract. It replays the service's own tracker and
// decision over history, runs a simulated reactive autoscaler under the floors, compares
// that with the alternatives, and gives a verdict. It does no I/O and reads no clock.
package evaluate
