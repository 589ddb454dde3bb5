package storeapi

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/store"
	storev1 "github.com/floorcast/floorcast/proto/floorcast/store/v1"
	"github.com/floorcast/floorcast/proto/floorcast/store/v1/storev1connect"
)

// callTimeout keeps a service that hangs from hanging the command.
const callTimeout = 2 * time.Minute

var errNoAnswer = errors.New("the service that holds the store does not answer")

// A remote is the history of the service on a folder's socket.
type remote struct {
	dir  string
	http *http.Client
	rpc  storev1connect.StoreServiceClient
}

func newRemote(dir string) remote {
	dial := func(context.Context, string, string) (net.Conn, error) { return store.DialSocket(dir) }
	caller := &http.Client{Transport: &http.Transport{DialContext: dial}, Timeout: callTimeout}
	return remote{dir, caller, storev1connect.NewStoreServiceClient(caller, "http://localhost", options)}
}

// explain tells the service's own errors from those on the way to it.
func (r remote) explain(err error) error {
	failure, ok := errors.AsType[*connect.Error](err)
	switch {
	case !ok:
		return err
	case connect.IsWireError(failure):
		return errors.New(failure.Message())
	case failure.Code() == connect.CodeUnimplemented:
		return fmt.Errorf("the store in %s is held by another release of floorcast; run this command with that one", r.dir)
	}
	return fmt.Errorf("%w: %w", errNoAnswer, err)
}

func (r remote) Feeds() ([]string, error) {
	reply, err := r.rpc.ListFeeds(context.Background(), &storev1.ListFeedsRequest{})
	return reply.GetFeeds(), r.explain(err)
}

func (r remote) Feed(id string) (store.FeedInfo, error) {
	reply, err := r.rpc.GetFeed(context.Background(), &storev1.GetFeedRequest{Feed: id})
	if err != nil || reply.Step.AsDuration() == 0 {
		return store.FeedInfo{}, r.explain(err)
	}
	info := store.FeedInfo{Step: reply.Step.AsDuration(), From: reply.From.AsTime(), Through: reply.Through.AsTime(), Members: map[string]store.MemberInfo{}}
	for _, m := range reply.Members {
		info.Members[string(m.Name)] = store.MemberInfo{First: m.First.AsTime(), Last: m.Last.AsTime()}
	}
	return info, nil
}

func (r remote) Read(k store.Key, from, to time.Time) (series.Series, error) {
	reply, err := r.rpc.Read(context.Background(), &storev1.ReadRequest{Key: keyMessage(k), From: timestamppb.New(from), To: timestamppb.New(to)})
	return seriesOf(reply.GetSeries()), r.explain(err)
}

func (r remote) Import(k store.Key, load series.Series) error {
	_, err := r.rpc.Import(context.Background(), &storev1.ImportRequest{Key: keyMessage(k), Series: seriesMessage(load)})
	return r.explain(err)
}

func (r remote) Close() error {
	r.http.CloseIdleConnections()
	return nil
}
