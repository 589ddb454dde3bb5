// Package storeapi lets commands use the history in a data folder, whoever holds it: a running
// service answers them on the API's socket, and otherwise they open the folder themselves.
package storeapi

import (
	"context"
	"math"
	"net/http"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/internal/store"
	storev1 "github.com/floorcast/floorcast/proto/floorcast/store/v1"
	"github.com/floorcast/floorcast/proto/floorcast/store/v1/storev1connect"
)

// Both ends take the longest series that the store gives, and compress nothing.
var options = connect.WithOptions(connect.WithReadMaxBytes(8*store.MaxReadSteps+1<<20), connect.WithCompressMinBytes(math.MaxInt))

// NewHandler returns the calls of [Connect], and the path to serve them under. They check no
// credential, so only the socket in the data folder may reach them.
func NewHandler(h store.History) (string, http.Handler) {
	return storev1connect.NewStoreServiceHandler(handler{h}, options)
}

type handler struct{ history store.History }

func (h handler) ListFeeds(context.Context, *storev1.ListFeedsRequest) (*storev1.ListFeedsResponse, error) {
	feeds, err := h.history.Feeds()
	return &storev1.ListFeedsResponse{Feeds: feeds}, err
}

func (h handler) GetFeed(_ context.Context, r *storev1.GetFeedRequest) (*storev1.GetFeedResponse, error) {
	info, err := h.history.Feed(r.Feed)
	reply := &storev1.GetFeedResponse{Step: durationpb.New(info.Step), From: timestamppb.New(info.From), Through: timestamppb.New(info.Through)}
	for name, m := range info.Members {
		reply.Members = append(reply.Members, &storev1.GetFeedResponse_Member{Name: []byte(name), First: timestamppb.New(m.First), Last: timestamppb.New(m.Last)})
	}
	return reply, err
}

func (h handler) Read(_ context.Context, r *storev1.ReadRequest) (*storev1.ReadResponse, error) {
	load, err := h.history.Read(keyOf(r.Key), r.From.AsTime(), r.To.AsTime())
	return &storev1.ReadResponse{Series: seriesMessage(load)}, err
}

func (h handler) Import(_ context.Context, r *storev1.ImportRequest) (*storev1.ImportResponse, error) {
	return &storev1.ImportResponse{}, h.history.Import(keyOf(r.Key), seriesOf(r.Series))
}

func keyMessage(k store.Key) *storev1.Key {
	return &storev1.Key{Feed: k.Feed, Member: []byte(k.Member)}
}

func keyOf(k *storev1.Key) store.Key {
	return store.Key{Feed: k.GetFeed(), Member: string(k.GetMember())}
}

func seriesMessage(s series.Series) *storev1.Series {
	return &storev1.Series{Start: timestamppb.New(s.Start), Step: durationpb.New(s.Step), Values: s.Values}
}

func seriesOf(s *storev1.Series) series.Series {
	return series.Series{Start: s.GetStart().AsTime(), Step: s.GetStep().AsDuration(), Values: s.GetValues()}
}
