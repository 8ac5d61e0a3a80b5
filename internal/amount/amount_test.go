package amount

import "testing"

func TestRows(t *testing.T) {
	for want, c := range map[string][2]uint64{
		"0 rows (0%)": {0, 0}, "1 row (<1%)": {1, 1000}, "1,500 rows (25%)": {1500, 6000}, "999 rows (>99%)": {999, 1000}, "7 rows (100%)": {7, 7},
	} {
		if got := Rows(c[0], c[1]); got != want {
			t.Errorf("%d of %d: got %q, want %q", c[0], c[1], got, want)
		}
	}
}
