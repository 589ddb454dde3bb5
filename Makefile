export FLOORCAST_TOOLS ?= $(HOME)/.cache/floorcast-tools
export PATH := $(FLOORCAST_TOOLS)/bin:$(PATH)
# The linter's cache holds absolute paths, so one that checkouts share reports on the wrong files.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.lint-cache
# No test may ask a cloud's metadata address for credentials.
export AWS_EC2_METADATA_DISABLED := true

.PHONY: build test lint e2e generate bench dist lstm

build:
	CGO_ENABLED=0 go build -o floorcast ./cmd/floorcast

# Needs only Go.
test:
	go test $(TESTFLAGS) ./...

lint:
	.ci/install lint
	go vet -tags e2e ./...
	golangci-lint run
	.ci/proto

# Regenerates the Go code of the protos, docs/cli.md, and the schemas of the CRD and the chart.
generate:
	.ci/install lint
	buf generate
	go test ./cmd/floorcast -run TestCommandReference -write-reference
	go test ./internal/config -run Shipped -write-schemas

# Starts real servers on loopback, for the tests named TestE2E….
e2e:
	.ci/install e2e
	go test -tags e2e -run '^TestE2E' -count=1 -p 1 -timeout 30m $(TESTFLAGS) ./...

# Drives the built binary with fleets of up to 10,000 workloads. BENCH=Fleet/100$$ picks one.
# Fleet/30000 and Objectives/10000 take up to 20 minutes each, and run only when they are picked.
BENCH ?= Fleet/(100|1000|10000)$$|RealFleet|Objectives/200$$
bench:
	.ci/install e2e
	go test -tags e2e -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 2h ./e2e

# Trains the example's LSTM, scores it and serves its floor. CI does not run it.
LSTM_ENV ?= $(FLOORCAST_TOOLS)/lstm
lstm: build
	test -x $(LSTM_ENV)/bin/prometheus || micromamba create -q -y -p $(LSTM_ENV) -c conda-forge python=3.12 pytorch-cpu numpy prometheus
	PATH="$(CURDIR):$(LSTM_ENV)/bin:$$PATH" examples/lstm/run

dist:
	.ci/dist
