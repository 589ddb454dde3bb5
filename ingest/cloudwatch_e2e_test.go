//go:build e2e

package ingest_test

import (
	"math"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	awscloudwatch "github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/ingest/cloudwatch"
	"github.com/floorcast/floorcast/internal/testbed"
)

func TestE2ECloudWatch(t *testing.T) {
	url, w := testbed.StartMoto(t), newWorld(4*time.Hour)
	settings, err := config.LoadDefaultConfig(t.Context())
	require.NoError(t, err)
	for _, h := range w.hosts {
		input := &awscloudwatch.PutMetricDataInput{Namespace: aws.String("Load")}
		for i, load := range h.load.Values {
			if !math.IsNaN(load) {
				input.MetricData = append(input.MetricData, types.MetricDatum{
					MetricName: aws.String("Requests"),
					Dimensions: []types.Dimension{{Name: aws.String("app"), Value: &h.app}},
					Timestamp:  aws.Time(h.load.Time(i).Add(30 * time.Second)),
					Value:      aws.Float64(60 * load),
				})
			}
		}
		_, err := awscloudwatch.NewFromConfig(settings).PutMetricData(t.Context(), input)
		require.NoError(t, err)
	}

	source, err := cloudwatch.New(cloudwatch.Config{Endpoint: url})
	require.NoError(t, err)
	testContract(t, w, source, dialect{
		total:   "Load Requests Sum app=shop",
		fleet:   "Load Requests Sum app=*",
		nothing: "Load Requests Sum app=none",
		broken:  "Load Requests Total",
	})
}
