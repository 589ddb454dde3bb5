package schedule

// An Alert is a part of a decision that needs a person's attention. Its String is the reason's.
type Alert struct {
	Kind   AlertKind `json:"kind"`
	Reason `json:"reason"`
}

// An AlertKind groups reasons that have one remedy.
type AlertKind string

// The kinds of alert.
const (
	AlertNoForecast   AlertKind = "no_forecast"
	AlertStaleData    AlertKind = "stale_data"
	AlertTarget       AlertKind = "target_unusable"
	AlertOtherWriter  AlertKind = "other_writer"
	AlertWrongQuery   AlertKind = "wrong_query"
	AlertNotInEffect  AlertKind = "not_in_effect"
	AlertStranded     AlertKind = "stranded"
	AlertCapped       AlertKind = "capped"
	AlertObjective    AlertKind = "objective_missed"
	AlertCollapse     AlertKind = "load_collapse"
	AlertShift        AlertKind = "load_shift"
	AlertClipped      AlertKind = "load_clipped"
	AlertGuard        AlertKind = "guard_unreadable"
	AlertPoorForecast AlertKind = "poor_forecast"
)

// AlertKinds lists every kind, the most pressing first.
func AlertKinds() []AlertKind {
	return []AlertKind{
		AlertNoForecast, AlertStaleData, AlertTarget, AlertOtherWriter, AlertWrongQuery, AlertNotInEffect, AlertStranded,
		AlertCapped, AlertObjective, AlertCollapse, AlertShift, AlertClipped, AlertGuard, AlertPoorForecast,
	}
}

// Failing reports whether floors are then not being forecast, or not reaching the target. Any other kind is a warning.
func (k AlertKind) Failing() bool {
	return k == AlertNoForecast || k == AlertStaleData || k == AlertTarget || k == AlertOtherWriter
}

var alertOf = map[ReasonKind]AlertKind{
	ReasonNoForecast:    AlertNoForecast,
	ReasonStale:         AlertStaleData,
	ReasonExpired:       AlertStaleData,
	ReasonUnseen:        AlertTarget,
	ReasonRefused:       AlertTarget,
	ReasonOtherInstance: AlertOtherWriter,
	ReasonOtherWriter:   AlertOtherWriter,
	ReasonCoarse:        AlertWrongQuery,
	ReasonPerReplica:    AlertWrongQuery,
	ReasonRival:         AlertOtherWriter,
	ReasonStrayMarks:    AlertStranded,
	ReasonGuardStuck:    AlertStranded,
	ReasonInert:         AlertNotInEffect,
	ReasonNotReady:      AlertNotInEffect,
	ReasonMax:           AlertCapped,
	ReasonCapOverride:   AlertCapped,
	ReasonCeiling:       AlertCapped,
	ReasonShare:         AlertCapped,
	ReasonTargetMax:     AlertCapped,
	ReasonOverBudget:    AlertObjective,
	ReasonUnreachable:   AlertObjective,
	ReasonCollapse:      AlertCollapse,
	ReasonShift:         AlertShift,
	ReasonClipped:       AlertClipped,
	ReasonGuardUnread:   AlertGuard,
	ReasonGuardLapsed:   AlertGuard,
	ReasonNoLike:        AlertPoorForecast,
	ReasonOwnModel:      AlertPoorForecast,
	ReasonFlat:          AlertPoorForecast,
}

// Alert returns the kind of alert that r raises, if it raises one.
func (r Reason) Alert() (AlertKind, bool) {
	kind, ok := alertOf[r.Kind]
	return kind, ok
}

// Alerts returns what needs attention in d, or nil if the workload is healthy.
func (d *Decision) Alerts() []Alert {
	var alerts []Alert
	for i := range d.Reasons {
		if kind, ok := alertOf[d.Reasons[i].Kind]; ok {
			alerts = append(alerts, Alert{kind, d.Reasons[i]})
		}
	}
	return alerts
}

// Alerting reports whether d has an alert of the given kind.
func (d *Decision) Alerting(kind AlertKind) bool {
	for i := range d.Reasons {
		if alertOf[d.Reasons[i].Kind] == kind {
			return true
		}
	}
	return false
}
