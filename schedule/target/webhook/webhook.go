// Package webhook sends floors as POST requests, signed as Standard Webhooks prescribes.
package webhook

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

const (
	attempts       = 4
	attemptTimeout = 10 * time.Second
	retryFor       = 20 * time.Second // then the next cycle takes over, with a newer floor
	firstPause     = 200 * time.Millisecond
	replyLimit     = 64 << 10
)

// A Payload is the body of a request.
type Payload struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Workload  string    `json:"workload"`
	Floor     int       `json:"floor"`
	Previous  *int      `json:"previous,omitempty"` // nil where it is not known
	Cause     string    `json:"cause"`
}

// The types of a [Payload].
const (
	TypeSet      = "floor.set"
	TypeReleased = "floor.released" // the floor is the baseline, and no more follow for now
)

// A redirect would send the floor to a URL that is not in the config, or turn it into a GET.
var client = &http.Client{
	Timeout:       attemptTimeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// A Target is the webhook of one workload.
type Target struct {
	hook     target.Webhook
	workload string
}

// New returns the target that posts the workload's floors to hook.
func New(hook target.Webhook, workload string) *Target { return &Target{hook, workload} }

// Observe makes no request: a webhook cannot be read.
func (*Target) Observe(context.Context) (schedule.Observation, error) {
	return target.Blind(), nil
}

// Check verifies the secret. It sends nothing, since any request could scale something.
func (t *Target) Check(context.Context) error {
	_, err := t.signer()
	return err
}

// Apply posts the floor, and tries again under the same message ID after a passing failure.
func (t *Target) Apply(ctx context.Context, w schedule.Write) error {
	signer, err := t.signer()
	if err != nil {
		return err
	}
	p := Payload{Type: TypeSet, Timestamp: time.Now().UTC(), Workload: t.workload, Floor: w.Min, Cause: w.Cause}
	if w.From != schedule.Unknown {
		p.Previous = &w.From
	}
	if w.Marks == nil || w.Marks.Released && w.Min <= w.Marks.Baseline {
		p.Type = TypeReleased
	}
	body, err := json.Marshal(p)
	if err != nil {
		return err
	}
	id := "msg_" + rand.Text()
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.Multiplier = firstPause, 3
	_, err = backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, t.post(ctx, signer, id, body) },
		backoff.WithBackOff(pauses), backoff.WithMaxTries(attempts), backoff.WithMaxElapsedTime(retryFor))
	return err
}

func (t *Target) post(ctx context.Context, signer *standardwebhooks.Webhook, id string, body []byte) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, t.hook.URL, bytes.NewReader(body))
	if err != nil {
		return backoff.Permanent(withoutURL(err))
	}
	now := time.Now()
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "floorcast")
	req.Header.Set(standardwebhooks.HeaderWebhookID, id)
	req.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	if signer != nil {
		signature, err := signer.Sign(id, now, body)
		if err != nil {
			return backoff.Permanent(err)
		}
		req.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	}
	resp, err := client.Do(req)
	if err != nil {
		return fmt.Errorf("cannot reach the receiver: %w", withoutURL(err))
	}
	defer resp.Body.Close()
	_, _ = io.Copy(io.Discard, io.LimitReader(resp.Body, replyLimit)) // only so that the connection is reused
	return verdict(resp)
}

// verdict leaves the reply's own words out of its error: error pages often repeat the secret URL.
func verdict(resp *http.Response) error {
	code := resp.StatusCode
	err := fmt.Errorf("the receiver answered %d %s", code, http.StatusText(code))
	switch {
	case code/100 == 2:
		return nil
	case code/100 == 3:
		return backoff.Permanent(fmt.Errorf("%w; redirects are not followed, so set url to the final address", err))
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return backoff.Permanent(fmt.Errorf("%w; check that both sides have the same secret", err))
	case code/100 == 4 && code != http.StatusRequestTimeout && code != http.StatusTooManyRequests:
		return backoff.Permanent(err)
	}
	if seconds, ok := target.Count(resp.Header.Get("Retry-After")); ok {
		return fmt.Errorf("%w: %w", err, backoff.RetryAfter(seconds))
	}
	return err
}

func withoutURL(err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err
	}
	return err
}

// signer returns nil for a webhook with no secret. It reads the file each time, so that a
// rotated secret needs no restart.
func (t *Target) signer() (*standardwebhooks.Webhook, error) {
	secret := t.hook.Secret
	if t.hook.SecretFile != "" {
		text, err := os.ReadFile(t.hook.SecretFile)
		if err != nil {
			return nil, fmt.Errorf("secret_file: %w", err)
		}
		if secret = strings.TrimSpace(string(text)); secret == "" {
			return nil, fmt.Errorf("secret_file %s is empty", t.hook.SecretFile)
		}
	}
	switch {
	case secret == "":
		return nil, nil
	case !strings.HasPrefix(secret, "whsec_"):
		return standardwebhooks.NewWebhookRaw([]byte(secret))
	}
	signer, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		return nil, errors.New("the secret starts with whsec_, but base64 does not follow; make one with: echo whsec_$(openssl rand -base64 32)")
	}
	return signer, nil
}
