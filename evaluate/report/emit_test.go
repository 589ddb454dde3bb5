package report_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/floorcast/floorcast/evaluate"
	"github.com/floorcast/floorcast/evaluate/report"
	"github.com/floorcast/floorcast/schedule"
)

func advised(name string, finding evaluate.Finding, strategy evaluate.Strategy, hours, alone float64) *evaluate.Result {
	return &evaluate.Result{Name: name, Signals: []evaluate.SignalResult{{}}, Verdict: evaluate.Verdict{
		Finding: finding, Advised: strategy, Gain: evaluate.Gain{HoursSaved: hours, MoneySaved: hours / 10, MinutesAvoided: 5}, Alone: evaluate.Gain{HoursSaved: alone},
	}}
}

func TestAFleetsHeadlineIsTheNetOfItsAdvice(t *testing.T) {
	text := strings.Join(strings.Fields(render(t, report.Text,
		advised("a", evaluate.Cheaper, evaluate.Tuned, 1500, 900), advised("b", evaluate.Safer, evaluate.Floors, -9000, 0),
		advised("c", evaluate.NoUse, evaluate.Retuned, 500, 500),
	)), " ")
	assert.Contains(t, text, "Floors help 2 of 3 workloads.")
	assert.Contains(t, text, "adds 7,000 replica-hours (at a cost of 700.00), and avoids 15 minutes short")
	assert.Contains(t, text, "Retuning the autoscalers alone saves 1,400 replica-hours")
}

func TestAPullRequestKeepsNamesAsText(t *testing.T) {
	names := []string{"../Shop/web", "../shop/WEB", `<b>"x": $(y) #`}
	var results []*evaluate.Result
	for _, name := range names {
		r := advised(name, evaluate.Cheaper, evaluate.Tuned, 1, 0)
		r.Verdict.Paste = evaluate.Paste{Floorcast: "baseline: 2\n", Enforce: "enforce it\n", Autoscaler: "spec", Patches: []schedule.Patch{{Name: "hpa.yaml", Command: "apply ", Body: "spec"}}}
		results = append(results, r)
	}
	files := report.PullRequest(report.Report{Results: append(results, advised("left alone", evaluate.NoUse, evaluate.Reactive, 0, 0))})
	require.Len(t, files, 5)
	assert.Equal(t, "floorcast-patch._shop_web.hpa.yaml", files[2].Name)
	assert.Equal(t, "floorcast-patch._shop_web_2.hpa.yaml", files[3].Name)
	assert.Contains(t, files[0].Body, "    apply floorcast-patch._b_x_y_.hpa.yaml\n")
	assert.Regexp(t, `(?s)^[^$]*    enforce it\n.*?    apply floorcast-patch._shop_web.hpa`, files[0].Body)
	assert.NotContains(t, files[0].Body, "<b>")

	var settings struct{ Workloads []struct{ Name, Mode string } }
	require.NoError(t, yaml.Unmarshal([]byte(files[1].Body), &settings))
	require.Len(t, settings.Workloads, len(names))
	for i, w := range settings.Workloads {
		assert.Equal(t, []string{names[i], "enforce"}, []string{w.Name, w.Mode})
	}
}
