package rules

var liveRules = []*Rule{}

// Limits says how much one statement may do.
type Limits struct {
	// MaxRewrite is the most bytes that it may write on a host. Nil is [DefaultMaxRewrite].
	MaxRewrite *uint64
	// MaxRemoved is the percentage of a table's rows that it may remove. Nil is [DefaultMaxRemoved].
	MaxRemoved *float64
	// AllowRewriteBelow turns the findings of the Cost group into notes where the estimate is below this many bytes.
	AllowRewriteBelow uint64
}

// The default limits.
const (
	DefaultMaxRewrite = 100 << 30
	DefaultMaxRemoved = 50
)
