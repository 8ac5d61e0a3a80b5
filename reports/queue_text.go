package reports

import (
	"fmt"
	"io"
)

func writeQueueText(w io.Writer, q *Queue) {
	fmt.Fprintf(w, "queue: %s\n", q.State)
}
