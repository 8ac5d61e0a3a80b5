package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	chproto "github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/proto"

	"ddlgate/internal/client/result"
)

// cancelTimeout is how long a server is given to end a cancelled query.
const cancelTimeout = 3 * time.Second

// errWantsRows is the answer of a server that ignores the rows in an INSERT's text, and waits for blocks.
var errWantsRows = errors.New("this server does not read the rows in an INSERT's text")

// exchange is one query on a connection that is borrowed from the driver, whose own rows cannot be printed faithfully.
type exchange struct {
	query proto.Query
	// insert says that the query has rows of its own, so that no block is due.
	insert bool
	print  func(result.Part, *result.Block, *time.Location) error
	log    func(line string)

	conn     net.Conn
	reader   *chproto.Reader
	server   *proto.ServerHandshake
	revision uint64
}

// run leaves the connection fit for the next query if it returns nil, or the server's exception.
func (e *exchange) run(ctx context.Context, conn net.Conn, server *proto.ServerHandshake) error {
	e.conn, e.reader, e.server = conn, chproto.NewReader(conn), server
	e.revision = min(server.Revision, clickhouse.ClientTCPProtocolVersion)
	e.query.ClientName, e.query.ClientTCPProtocolVersion, e.query.InitialAddress = "ddlgate", e.revision, conn.LocalAddr().String()

	var out chproto.Buffer
	out.PutByte(proto.ClientQuery)
	if err := e.query.Encode(&out, e.revision); err != nil {
		return err
	}
	// An empty block ends the external tables.
	out.PutByte(proto.ClientData)
	out.PutString("")
	if err := proto.NewBlock().Encode(&out, e.revision); err != nil {
		return err
	}
	cancelled := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(cancelled)
		_ = conn.SetDeadline(time.Now().Add(cancelTimeout))
		_, _ = conn.Write([]byte{proto.ClientCancel}) // a failure shows in the reading
	})
	_, err := conn.Write(out.Buf)
	for done := false; err == nil && !done; {
		done, err = e.receive(ctx)
	}
	if !stop() {
		<-cancelled
		_ = conn.SetDeadline(time.Time{})
	}
	return err
}

func (e *exchange) receive(ctx context.Context) (done bool, err error) {
	packet, err := e.reader.ReadByte()
	if err != nil {
		return false, err
	}
	switch packet {
	case proto.ServerEndOfStream:
		return true, nil
	case proto.ServerException:
		exception := &proto.Exception{}
		if err := exception.Decode(e.reader); err != nil {
			return false, err
		}
		return true, exception
	case proto.ServerProgress:
		return false, new(proto.Progress).Decode(e.reader, e.revision)
	case proto.ServerProfileInfo:
		return false, new(proto.ProfileInfo).Decode(e.reader, e.revision)
	case proto.ServerTableColumns:
		return false, new(proto.TableColumns).Decode(e.reader, e.revision)
	case proto.ServerData, proto.ServerTotals, proto.ServerExtremes, proto.ServerLog, proto.ServerProfileEvents:
		return false, e.receiveBlock(ctx, packet)
	}
	return false, fmt.Errorf("the server sent the unknown packet %d", packet)
}

var parts = map[byte]result.Part{proto.ServerData: result.Data, proto.ServerTotals: result.Totals, proto.ServerExtremes: result.Extremes}

func (e *exchange) receiveBlock(ctx context.Context, packet byte) error {
	if _, err := e.reader.Str(); err != nil { // the name of an external table
		return err
	}
	block, err := result.ReadBlock(e.reader, e.revision)
	part, isResult := parts[packet]
	switch {
	case err != nil:
		return err
	case packet == proto.ServerLog:
		for _, line := range block.Strings("text") {
			e.log(line)
		}
	case isResult && e.insert:
		return errWantsRows
	case isResult && ctx.Err() == nil:
		return e.print(part, block, e.server.Timezone)
	}
	return nil
}
