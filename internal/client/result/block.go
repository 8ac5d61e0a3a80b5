package result

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	chproto "github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2/lib/proto"
)

var errMalformed = errors.New("the server sent a malformed block")

// Block is some rows of a result. The first of a result has none, and gives the columns.
type Block struct {
	Rows int

	names, typeNames []string
	columns          []*column
}

// column holds values as the protocol has them.
type column struct {
	*dataType
	// data has the values of a fixed size, the bytes of the strings, the null map or the dictionary's indexes.
	data []byte
	// ends has where each string ends in data, or each array in its parts.
	ends  []uint64
	parts []*column
	// indexSize is that of one index of a LowCardinality.
	indexSize int
}

// ReadBlock reads the body of a data packet. After an error, the connection is out of step.
func ReadBlock(r *chproto.Reader, revision uint64) (*Block, error) {
	var info chproto.BlockInfo
	if err := info.Decode(r); err != nil {
		return nil, err
	}
	columns, err := readCount(r)
	if err != nil {
		return nil, err
	}
	b := &Block{}
	if b.Rows, err = readCount(r); err != nil {
		return nil, err
	}
	for range columns {
		if err := b.readColumn(r, revision); err != nil {
			return nil, err
		}
	}
	if columns == 0 {
		b.Rows = 0
	}
	return b, nil
}

// maxCount bounds the rows of a block, and the bytes of a string.
const maxCount = 1<<31 - 1

func readCount(r *chproto.Reader) (int, error) {
	n, err := r.UVarInt()
	if n > maxCount {
		return 0, errMalformed
	}
	return int(n), err
}

func (b *Block) readColumn(r *chproto.Reader, revision uint64) error {
	head := &column{dataType: &dataType{kind: text}}
	if err := head.read(r, 2); err != nil {
		return err
	}
	name, typeName := string(head.bytes(0)), string(head.bytes(1))
	t, err := parseType(typeName)
	if err != nil {
		return err
	}
	if revision >= proto.DBMS_MIN_REVISION_WITH_CUSTOM_SERIALIZATION {
		if custom, err := r.Bool(); err != nil {
			return err
		} else if custom {
			return &UnsupportedError{fmt.Sprintf("the column %s, which has a serialization of its own", name)}
		}
	}
	c := &column{dataType: t}
	b.names, b.typeNames, b.columns = append(b.names, name), append(b.typeNames, typeName), append(b.columns, c)
	if b.Rows == 0 {
		return nil
	}
	if err := skipPrefixes(r, t); err != nil {
		return err
	}
	return c.read(r, b.Rows)
}

// skipPrefixes passes the version that each LowCardinality writes before the whole column.
func skipPrefixes(r *chproto.Reader, t *dataType) (err error) {
	if t.kind == lowCardinality {
		_, err = r.UInt64()
	}
	for i := 0; err == nil && i < len(t.inner); i++ {
		err = skipPrefixes(r, t.inner[i])
	}
	return err
}

// take appends n bytes to data. It grows as they come, so a false length costs no memory.
func (c *column) take(r io.Reader, n int) error {
	for n > 0 {
		step, old := min(n, 1<<20), len(c.data)
		c.data = slices.Grow(c.data, step)[:old+step]
		if _, err := io.ReadFull(r, c.data[old:]); err != nil {
			return err
		}
		n -= step
	}
	return nil
}

func (c *column) read(r *chproto.Reader, rows int) (err error) {
	if rows == 0 {
		return nil
	}
	switch c.kind {
	case text:
		return c.readStrings(r, rows)
	case lowCardinality:
		return c.readDictionary(r, rows)
	case nullable:
		err = c.take(r, rows)
	case array, dictionary:
		rows, err = c.readEnds(r, rows)
	default:
		err = c.take(r, rows*c.size)
	}
	for i := 0; err == nil && i < len(c.inner); i++ {
		c.parts = append(c.parts, &column{dataType: c.inner[i]})
		err = c.parts[i].read(r, rows)
	}
	return err
}

func (c *column) readStrings(r *chproto.Reader, rows int) error {
	for range rows {
		n, err := readCount(r)
		if err == nil {
			err = c.take(r, n)
		}
		if err != nil {
			return err
		}
		c.ends = append(c.ends, uint64(len(c.data)))
	}
	return nil
}

func (c *column) readEnds(r *chproto.Reader, rows int) (elements int, err error) {
	for range rows {
		end, err := r.UInt64()
		if err != nil {
			return 0, err
		}
		if end > maxCount || int(end) < elements {
			return 0, errMalformed
		}
		c.ends, elements = append(c.ends, end), int(end)
	}
	return elements, nil
}

func (c *column) readDictionary(r *chproto.Reader, rows int) error {
	var head struct{ Flags, Keys uint64 }
	if err := binary.Read(r, binary.LittleEndian, &head); err != nil {
		return err
	}
	if head.Keys > maxCount || byte(head.Flags) > 3 {
		return errMalformed
	}
	c.indexSize, c.parts = 1<<byte(head.Flags), []*column{{dataType: c.bare()}}
	if err := c.parts[0].read(r, int(head.Keys)); err != nil {
		return err
	}
	if n, err := r.UInt64(); err != nil || n != uint64(rows) {
		return errors.Join(errMalformed, err)
	}
	if err := c.take(r, rows*c.indexSize); err != nil {
		return err
	}
	for index := range slices.Chunk(c.data, c.indexSize) {
		if littleEndian(index) >= head.Keys {
			return errMalformed
		}
	}
	return nil
}

func (c *column) span(row int) (from, to int) {
	if row > 0 {
		from = int(c.ends[row-1])
	}
	return from, int(c.ends[row])
}

func (c *column) bytes(row int) []byte {
	if c.kind == text {
		from, to := c.span(row)
		return c.data[from:to]
	}
	return c.data[row*c.size:][:c.size]
}

// resolve looks through Nullable and LowCardinality. The column is nil for NULL.
func (c *column) resolve(row int) (*column, int) {
	switch c.kind {
	case nothing:
		return nil, 0
	case nullable:
		if c.data[row] != 0 {
			return nil, 0
		}
		return c.parts[0].resolve(row)
	case lowCardinality:
		key := int(littleEndian(c.data[row*c.indexSize:][:c.indexSize]))
		if key == 0 && c.inner[0].kind == nullable {
			return nil, 0
		}
		return c.parts[0].resolve(key)
	}
	return c, row
}

func littleEndian(b []byte) (n uint64) {
	for i, part := range b {
		n |= uint64(part) << (8 * i)
	}
	return n
}

func signedLittleEndian(b []byte) int64 {
	unused := 64 - 8*len(b)
	return int64(littleEndian(b)<<unused) >> unused
}

// Strings returns the values of a String column, or nil if there is no such column.
func (b *Block) Strings(name string) []string {
	i := slices.Index(b.names, name)
	if i < 0 || b.columns[i].kind != text {
		return nil
	}
	values := make([]string, b.Rows)
	for row := range values {
		values[row] = string(b.columns[i].bytes(row))
	}
	return values
}
