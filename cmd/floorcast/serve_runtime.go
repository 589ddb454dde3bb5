package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

// tuneRuntime suits Go's runtime to a large fleet, unless the user has set it. The service must
// exist already, since it sizes its work by the cores.
func tuneRuntime() {
	// The heap is mostly trackers, which hold no pointers and cost little to mark.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(40)
	}
	// While a cycle and the collector fill every core, Go lets a call wait 10 ms for each of its
	// goroutines. With threads to spare, the kernel runs it at once.
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 2)
	}
}
