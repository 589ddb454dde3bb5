package service

// Targets returns what opens the service's targets, for a backtest to read them.
func (s *Service) Targets() Targets { return s.targets }
