package target_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/schedule"
	"github.com/floorcast/floorcast/schedule/target"
)

func TestEveryMarkFitsInAnAWSTag(t *testing.T) {
	var m schedule.Marks
	for i, fields := 0, reflect.ValueOf(&m).Elem(); i < fields.NumField(); i++ {
		largest := map[reflect.Kind]any{
			reflect.String: strings.Repeat("i", 63), reflect.Int: 1_000_000 + i, reflect.Bool: true, reflect.Struct: time.Unix(9e9+int64(i), 0).UTC(),
		}
		fields.Field(i).Set(reflect.ValueOf(largest[fields.Field(i).Kind()]))
	}
	text, err := target.EncodeMarks(m)
	require.NoError(t, err)
	assert.Regexp(t, `^[\w .:/=+@-]{1,256}$`, text)
	back, err := target.DecodeMarks(text)
	require.NoError(t, err)
	assert.Equal(t, m, back)
}

func TestWhatCannotBeReadIsNeverGuessed(t *testing.T) {
	for want, tags := range map[string]map[string]string{
		"upgrade it":                   {target.MarksKey: "v=2 instance=a"},
		"is damaged":                   {target.MarksKey: "v=1 instance=a baseline=-3 previous=1 floor=4 resets=0"},
		`is damaged ("")`:              {target.MarksKey: ""},
		"must be a number of replicas": {target.BaselineKey: "three"},
	} {
		var o schedule.Observation
		target.ReadMarks(&o, tags)
		assert.Contains(t, o.Illegible, want)
		assert.Nil(t, o.Marks)
		assert.Nil(t, o.Declared)
	}
}

func FuzzDecodeMarks(f *testing.F) {
	f.Add("v=1 instance=prod baseline=3 previous=8 floor=10 resets=0 rise=1798879800 released=true")
	f.Add("v=1 instance=a baseline=0 previous=0 floor=0 resets=0 fall=0")
	f.Add("v=1 = floor=99999999999")
	f.Fuzz(func(t *testing.T, text string) {
		m, err := target.DecodeMarks(text)
		if err != nil {
			return
		}
		text, err = target.EncodeMarks(m)
		require.NoError(t, err)
		back, err := target.DecodeMarks(text)
		require.NoError(t, err)
		assert.Equal(t, m, back)
	})
}
