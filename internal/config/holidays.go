package config

import (
	"fmt"
	"os"

	promconfig "github.com/prometheus/common/config"

	"github.com/floorcast/floorcast/forecast/calendar"
)

// ReadHolidays reads the iCalendar file that a setting for holidays names, from dir if the name
// is relative. It returns nil for a setting that names no file.
func ReadHolidays(dir, holidays string) (*calendar.List, error) {
	if !calendar.IsFile(holidays) {
		return nil, nil
	}
	f, err := os.Open(promconfig.JoinDir(dir, holidays))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	list, err := calendar.ReadList(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", holidays, err)
	}
	return list, nil
}

// AddHolidays lets workloads name list as their holidays. Only files that were added, or that the
// config itself names, can be used, so a spec from a cluster never makes floorcast open a file.
func (c *Config) AddHolidays(name string, list *calendar.List) {
	if c.holidayFiles == nil {
		c.holidayFiles = map[string]holidayFile{}
	}
	c.holidayFiles[name] = holidayFile{list: list}
}

// A holidayFile is the outcome of reading one.
type holidayFile struct {
	list *calendar.List
	err  error
}

// readHolidays reads each file that the config names, once.
func (c *Config) readHolidays(dir string, opening func(name string)) {
	c.holidayFiles = map[string]holidayFile{}
	read := func(name string) {
		if _, done := c.holidayFiles[name]; !done && calendar.IsFile(name) {
			opening(promconfig.JoinDir(dir, name))
			list, err := ReadHolidays(dir, name)
			c.holidayFiles[name] = holidayFile{list, err}
		}
	}
	for i := range c.Specs {
		read(c.Specs[i].Holidays)
	}
	for i := range c.Overlays {
		read(c.Overlays[i].Holidays)
	}
	if c.Discovery != nil {
		read(c.Discovery.Holidays)
	}
}

func (c *Config) calendarOf(at field, timezone, holidays string, daysOff []string) *calendar.Calendar {
	loc, err := loadZone(timezone)
	if !at.key("timezone").require(err == nil && timezone != "Local", "%q is not a time zone; use a name such as Europe/Berlin or UTC", timezone) {
		return nil
	}
	file, known := c.holidayFiles[holidays]
	if !at.key("holidays").require(known || !calendar.IsFile(holidays), "%q is a file that the config does not name; use one that it does, or a country", holidays) ||
		!at.key("holidays").check(file.err) {
		return nil
	}
	if _, err := calendar.New(loc, calendar.Country(holidays), nil); !at.key("holidays").check(err) {
		return nil
	}
	cal, err := calendar.New(loc, calendar.Country(holidays), daysOff)
	if !at.key("days_off").check(err) {
		return nil
	}
	return cal.With(file.list)
}
