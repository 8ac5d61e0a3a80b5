package gate

import (
	"testing"

	"ddlgate/internal/chtest"
)

func TestMain(m *testing.M) { chtest.Main(m) }
