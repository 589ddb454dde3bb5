// Package aws holds floors on EC2 Auto Scaling groups, and on ECS services under Application
// Auto Scaling. All targets of a Region share their describes, because they share a rate limit.
package aws

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go"
)

const (
	// DefaultMaxAge lets the targets of one cycle share a describe.
	DefaultMaxAge = 15 * time.Second
	// Policies and schedules seldom change, and are read this many times less often.
	rulesSlowdown = 20

	callTimeout = 30 * time.Second
	attempts    = 6
)

// An Account opens targets with the SDK's usual credentials.
type Account struct {
	maxAge time.Duration

	mu       sync.Mutex
	configs  map[string]sdk.Config // by Region; "" is the default one
	groups   map[string]*groups    // by Region
	services map[string]*services  // by Region
}

// New returns an account whose observations are at most maxAge old. It makes no request.
func New(maxAge time.Duration) *Account {
	return &Account{maxAge: maxAge, configs: map[string]sdk.Config{}, groups: map[string]*groups{}, services: map[string]*services{}}
}

// client returns a function that makes a Region's client when it is first needed.
func client[C any](a *Account, region string, build func(sdk.Config) *C) func(context.Context) (*C, error) {
	var made *C
	return func(ctx context.Context) (*C, error) {
		a.mu.Lock()
		defer a.mu.Unlock()
		if made != nil {
			return made, nil
		}
		cfg, err := a.config(ctx, region)
		if err == nil {
			made = build(cfg)
		}
		return made, err
	}
}

// config returns the SDK's settings for a Region, or for the default one. The caller holds the lock.
func (a *Account) config(ctx context.Context, region string) (sdk.Config, error) {
	if cfg, ok := a.configs[region]; ok {
		return cfg, nil
	}
	cfg, err := config.LoadDefaultConfig(ctx, config.WithRegion(region), config.WithRetryer(func() sdk.Retryer {
		return retry.NewStandard(func(o *retry.StandardOptions) { o.MaxAttempts, o.MaxBackoff = attempts, 4*time.Second })
	}))
	if err != nil {
		return cfg, fmt.Errorf("cannot load the AWS configuration: %w", err)
	}
	if cfg.Region == "" {
		return cfg, errors.New("no AWS Region: set region on the target, or AWS_REGION")
	}
	a.configs[region] = cfg
	return cfg, nil
}

// ErrDenied is a request that IAM does not allow.
var ErrDenied = errors.New("permission denied")

// explain names the cause of a failed call and the way out. The action is its name in IAM.
func explain(action string, err error) error {
	api, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return err
	}
	code := api.ErrorCode()
	if _, throttled := retry.DefaultThrottleErrorCodes[code]; throttled {
		return fmt.Errorf("AWS is throttling %s; the next cycle tries again", action)
	}
	if strings.HasPrefix(code, "AccessDenied") {
		return fmt.Errorf("%w: allow %s in IAM (%s)", ErrDenied, action, api.ErrorMessage())
	}
	return fmt.Errorf("%s failed with %s: %s", action, code, api.ErrorMessage())
}

// A pager is one of the SDK's paginators.
type pager[Page, Option any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...Option) (Page, error)
}

// eachPage reads to the end, since a short page need not be the last.
func eachPage[Page, Option any](ctx context.Context, action string, p pager[Page, Option], visit func(Page)) error {
	for p.HasMorePages() {
		page, err := p.NextPage(ctx)
		if err != nil {
			return explain(action, err)
		}
		visit(page)
	}
	return nil
}
