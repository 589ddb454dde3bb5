package config_test

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/floorcast/floorcast/internal/config"
)

func TestAnEditOfTheConfigOrItsCalendarFileIsAChange(t *testing.T) {
	const fair = "BEGIN:VCALENDAR\nBEGIN:VEVENT\nSUMMARY:Fair\nDTSTART;VALUE=DATE:20260310\nEND:VEVENT\nEND:VCALENDAR\n"
	const shop = "sources: {main: {prometheus: {url: 'http://127.0.0.1:1'}}}\nworkloads:\n  - name: shop\n    signals: [{query: q, capacity: 1}]\n"
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		w := config.Watch(t.Context(), dir)
		write := func(name, text string) {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		}
		changes := func() bool {
			select {
			case <-w.Changed():
				return true
			case <-time.After(time.Minute):
				return false
			}
		}
		load := func() error {
			_, err := w.Load()
			return err
		}

		write("floorcast.yaml", shop+"    holidays: ours.ics\n")
		assert.True(t, changes())
		require.ErrorContains(t, load(), "ours.ics")
		assert.False(t, changes())

		write("ours.ics", fair)
		assert.True(t, changes(), "the file that a refused config lacked")
		require.NoError(t, load())
		assert.False(t, changes())

		write("ours.ics", fair+"\n")
		assert.True(t, changes())

		write("floorcast.yaml", shop)
		require.NoError(t, load())
		write("ours.ics", fair)
		assert.False(t, changes(), "the file is no longer named")
	})
}
