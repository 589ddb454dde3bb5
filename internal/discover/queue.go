package discover

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/floorcast/floorcast/forecast/series"
	"github.com/floorcast/floorcast/ingest"
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/schedule/target/kube"
)

const (
	// The time for a message is learned from this much history, of which so many minutes must be busy.
	queueHistory = 14 * 24 * time.Hour
	leastBusy    = 10
	queueLife    = 24 * time.Hour
	// leastWait keeps the floor from chasing every small backlog, which is the autoscaler's job.
	leastWait = time.Minute
)

// A queue is the queries to one source that describe a trigger's queue.
type queue struct {
	source                      string
	arrivals, backlog, consumed string
	emptyIsZero                 bool
	threshold                   float64 // the backlog for each replica at which the autoscaler aims
}

func (w *draft) kafkaTrigger(ctx context.Context, s *config.Signal, t kube.Trigger, threshold float64) error {
	m := t.Metadata
	switch {
	case m.ConsumerGroup == "" || m.Topic == "" && m.TopicFromEnv != "":
		return errors.New("its kafka trigger takes the consumer group or the topic from the pods' environment, which is not read; write them in the trigger")
	case m.PartitionLimitation != "":
		return errors.New("its kafka trigger counts only some partitions; write a signal for their arrivals")
	}
	group := matchers{{"consumergroup", "=", m.ConsumerGroup}}
	var topic matchers
	ofGroup := " and on (topic) " + w.series("kafka_consumergroup_current_offset", group...) // with no topic, KEDA takes all of the group's
	if m.Topic != "" {
		topic, ofGroup = matchers{{"topic", "=", m.Topic}}, ""
	}
	group = append(group, topic...)
	// `max by` counts a partition once where two exporters report it. An offset or a lag that is not known is -1.
	const each = "max by (topic, partition) "
	offsets := w.series("kafka_topic_partition_current_offset", topic...)
	q := queue{
		source: w.settings().Source, threshold: threshold,
		arrivals: fmt.Sprintf("sum(%s(rate(%s[2m]))%s)", each, offsets, ofGroup),
		backlog:  fmt.Sprintf("sum(%s(clamp_min(%s, 0)))", each, w.series("kafka_consumergroup_lag", group...)),
		consumed: fmt.Sprintf("sum(%s(rate(%s[2m])))", each, w.series("kafka_consumergroup_current_offset", group...)),
	}
	count, reader := fmt.Sprintf("count(%s(last_over_time(%s[1h]))%s)", each, offsets, ofGroup), w.readers[q.source]
	partitions, err := cached(ctx, w.cache, cacheKey{"partitions", count}, adapterLife, func(ctx context.Context) (float64, error) {
		latest, err := reader.Latest(ctx, ingest.Query{Text: count, Step: time.Minute}, time.Now())
		return latest[""], readFailure(err)
	})
	if errors.Is(err, ingest.ErrEmpty) {
		return fmt.Errorf("its topic has no series %s; have Prometheus scrape kafka-exporter", offsets)
	} else if err != nil {
		return err
	}
	// A consumer with no partition is idle. With several topics, it may have one of any.
	if len(w.Ceilings) == 0 {
		w.Ceilings = []config.Ceiling{{Name: "partitions", PerReplica: 1}}
	}
	w.Ceilings[0].Limit = max(w.Ceilings[0].Limit, partitions)
	return w.addQueue(ctx, s, q)
}

var sqsName = regexp.MustCompile(`^[-\w]{1,80}(\.fifo)?$`)

func (w *draft) sqsTrigger(ctx context.Context, s *config.Signal, t kube.Trigger, threshold float64) error {
	m := t.Metadata
	name, source := path.Base(m.QueueURL), w.file.Regions()[m.AWSRegion]
	switch {
	case !sqsName.MatchString(name):
		return errors.New("its aws-sqs-queue trigger has no queueURL that names a queue; write it in the trigger")
	case source == "":
		return fmt.Errorf("its queue is in the Region %.32q; add a cloudwatch source with that region (--aws-region)", m.AWSRegion)
	}
	query := func(metric, statistic string) string {
		return cloudWatchQuery("AWS/SQS", metric, statistic, "QueueName="+name)
	}
	return w.addQueue(ctx, s, queue{
		source: source, threshold: threshold,
		arrivals: query("NumberOfMessagesSent", "Sum"), backlog: query("ApproximateNumberOfMessagesVisible", "Maximum"),
		consumed:    query("NumberOfMessagesDeleted", "Sum"),
		emptyIsZero: true, // SQS reports nothing of a queue that has been idle for some hours
	})
}

// addQueue makes s the signal of a queue. Without the time for a message, it lacks only that.
func (w *draft) addQueue(ctx context.Context, s *config.Signal, q queue) error {
	s.Question, s.EmptyIsZero = config.Question{Source: q.source, Query: q.arrivals}, q.emptyIsZero
	s.Queue = &config.Queue{Backlog: q.backlog, MaxWait: leastWait}
	err := errors.New("its pods cannot be told by their names")
	if d, replicas := w.deriver, w.Replicas; replicas != nil {
		s.Queue.PerMessage, err = cached(ctx, w.cache, cacheKey{"queue", fmt.Sprint(q, replicas.Query)}, queueLife,
			func(ctx context.Context) (time.Duration, error) { return d.learnPerMessage(ctx, q, *replicas) })
	}
	if err != nil {
		return fmt.Errorf("the time for a message of signal %q is not known, since %w; set queue.per_message", s.Name, err)
	}
	// The autoscaler lets a message wait this long, on average.
	s.Queue.MaxWait = max(leastWait, time.Duration(q.threshold*float64(s.Queue.PerMessage)).Round(time.Second))
	return nil
}

func (d *deriver) learnPerMessage(ctx context.Context, q queue, replicas config.Question) (time.Duration, error) {
	to := series.Align(time.Now(), time.Minute)
	from := to.Add(-queueHistory)
	var history [3]series.Series
	for i, asked := range []config.Question{{Source: q.source, Query: q.backlog}, {Source: q.source, Query: q.consumed}, replicas} {
		history[i] = series.Missing(from, to, time.Minute)
		err := d.readers[asked.Source].Scan(ctx, ingest.Query{Text: asked.Query, Step: time.Minute}, from, to, func(b ingest.Batch) error {
			if got, ok := b.Members[""]; ok {
				history[i].Fill(got)
			}
			return nil
		})
		if err != nil {
			return 0, readFailure(err)
		} else if history[i].Measured() == 0 {
			return 0, fmt.Errorf("source %q has no history of %s", asked.Source, [...]string{"the backlog", "the messages consumed", "the pods"}[i])
		}
	}
	return perMessage(history[0].Values, history[1].Values, history[2].Values, q.threshold)
}

// perMessage returns one replica's time for one message, from what was consumed a second in each minute.
//
// Replicas that wait for messages seem slow. So only minutes count in which the backlog would have
// kept at least half of them without any floor: or else a floor would make them seem slower, and so
// raise itself. Even those minutes have some waiting in them, so it goes by their 90th percentile.
// The count of replicas must be steady around a minute, since it lags behind the work.
func perMessage(backlog, consumed, replicas []float64, threshold float64) (time.Duration, error) {
	const steady = 2 // minutes on each side
	var rates []float64
	for i := steady; i < len(replicas)-steady; i++ {
		n := replicas[i]
		changed := slices.ContainsFunc(replicas[i-steady:i+steady+1], func(other float64) bool { return other != n })
		if !changed && n >= 1 && consumed[i] > 0 && backlog[i] >= n*threshold/2 {
			rates = append(rates, consumed[i]/n)
		}
	}
	if len(rates) < leastBusy {
		return 0, fmt.Errorf("the last %.0f days have under %d minutes with a backlog", queueHistory.Hours()/24, leastBusy)
	}
	slices.Sort(rates)
	// Two digits, so that it seldom changes.
	nanoseconds, err := strconv.ParseFloat(fmt.Sprintf("%.2g", 1e9/stat.Quantile(0.9, stat.Empirical, rates, nil)), 64)
	return time.Duration(nanoseconds), err
}

// readFailure marks the error of a source as an outage, unless the source has answered.
func readFailure(err error) error {
	if err == nil || errors.Is(err, ingest.ErrEmpty) || errors.Is(err, ingest.ErrBadQuery) {
		return err
	}
	return outage{err}
}
