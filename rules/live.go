package rules

var liveRules = []*Rule{}
