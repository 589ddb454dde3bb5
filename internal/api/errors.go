package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"connectrpc.com/connect"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/evaluate/plan"
	"github.com/floorcast/floorcast/forecast"
	"github.com/floorcast/floorcast/internal/reporting"
	"github.com/floorcast/floorcast/internal/service"
	"github.com/floorcast/floorcast/schedule/demand"
)

var codes = []struct {
	cause error
	code  connect.Code
}{
	{service.ErrNotFound, connect.CodeNotFound},
	{service.ErrInvalid, connect.CodeInvalidArgument},
	{reporting.ErrSpan, connect.CodeInvalidArgument},
	{plan.ErrInvalid, connect.CodeInvalidArgument},
	{forecast.ErrShortHistory, connect.CodeFailedPrecondition},
	{demand.ErrCounter, connect.CodeFailedPrecondition},
	{evaluate.ErrPeriod, connect.CodeFailedPrecondition},
	{service.ErrNotReady, connect.CodeUnavailable},
	{ErrBusy, connect.CodeResourceExhausted},
	{context.DeadlineExceeded, connect.CodeDeadlineExceeded},
	{context.Canceled, connect.CodeCanceled},
}

// coded gives an error the code on which a client acts.
func coded(err error) error {
	if _, has := errors.AsType[*connect.Error](err); has || err == nil {
		return err
	}
	for _, c := range codes {
		if errors.Is(err, c.cause) {
			return connect.NewError(c.code, err)
		}
	}
	return connect.NewError(connect.CodeInternal, err)
}

func withCodes(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, r connect.AnyRequest) (connect.AnyResponse, error) {
		response, err := next(ctx, r)
		return response, coded(err)
	}
}

func invalidf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", service.ErrInvalid, fmt.Sprintf(format, args...))
}

var errorWriter = connect.NewErrorWriter()

// refuse answers a request that reaches no handler, in the protocol that it came in. Some clients
// send a token as their password only when they are asked for it.
func refuse(w http.ResponseWriter, r *http.Request, err *connect.Error) {
	if err.Code() == connect.CodeUnauthenticated {
		w.Header().Set("WWW-Authenticate", `Basic realm="floorcast: any user name, and a token as the password", charset="UTF-8"`)
	}
	_ = errorWriter.Write(w, r, err) // the client has gone
}
