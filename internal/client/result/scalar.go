package result

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
)

// scalar appends a value that is neither NULL nor made of others, with no quotes or escapes.
func (d *Dialect) scalar(out []byte, c *column, row int) []byte {
	b := c.bytes(row)
	switch c.kind {
	case unsigned, signed:
		return appendInteger(out, b, c.kind == signed)
	case float:
		return appendFloat(out, floatOf(b), 8*len(b))
	case decimal:
		return d.appendDecimal(out, b, c.scale)
	case boolean:
		return append(out, d.truth[min(b[0], 1)]...)
	case date, dateTime:
		return d.appendTime(out, c.dataType, b)
	case uuid:
		high, low := littleEndian(b[:8]), littleEndian(b[8:])
		return fmt.Appendf(out, "%08x-%04x-%04x-%04x-%012x", high>>32, uint16(high>>16), uint16(high), low>>48, low&(1<<48-1))
	case ipv4:
		return netip.AddrFrom4([4]byte{b[3], b[2], b[1], b[0]}).AppendTo(out)
	case ipv6:
		// The server writes ::1.2.3.4 too, where Go does so only after ::ffff.
		if littleEndian(b[:8])|littleEndian(b[8:12]) == 0 && b[12]|b[13] != 0 {
			return netip.AddrFrom4([4]byte(b[12:])).AppendTo(append(out, "::"...))
		}
		return netip.AddrFrom16([16]byte(b)).AppendTo(out)
	case enum:
		if member, ok := c.members[signedLittleEndian(b)]; ok {
			return append(out, member...)
		}
		return appendInteger(out, b, true)
	}
	return append(out, b...)
}

func appendInteger(out, b []byte, isSigned bool) []byte {
	switch {
	case len(b) <= 8 && isSigned:
		return strconv.AppendInt(out, signedLittleEndian(b), 10)
	case len(b) <= 8:
		return strconv.AppendUint(out, littleEndian(b), 10)
	}
	b = slices.Clone(b)
	slices.Reverse(b)
	n := new(big.Int).SetBytes(b)
	if isSigned && b[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	return n.Append(out, 10)
}

func floatOf(b []byte) float64 {
	if len(b) == 4 {
		return float64(math.Float32frombits(uint32(littleEndian(b))))
	}
	return math.Float64frombits(littleEndian(b))
}

// appendFloat writes the shortest digits, with an exponent where JavaScript has one, but no plus sign.
func appendFloat(out []byte, f float64, bits int) []byte {
	switch {
	case math.IsNaN(f):
		return append(out, "nan"...)
	case math.IsInf(f, 1):
		return append(out, "inf"...)
	case math.IsInf(f, -1):
		return append(out, "-inf"...)
	}
	digits, rest, _ := strings.Cut(strconv.FormatFloat(f, 'e', -1, bits), "e")
	if exponent, _ := strconv.Atoi(rest); exponent < -6 || exponent >= 21 {
		return fmt.Appendf(out, "%se%d", digits, exponent)
	}
	return strconv.AppendFloat(out, f, 'f', -1, bits)
}

func (d *Dialect) appendDecimal(out, b []byte, scale int) []byte {
	digits, negative := bytes.CutPrefix(appendInteger(nil, b, true), []byte("-"))
	if negative {
		out = append(out, '-')
	}
	digits = append(bytes.Repeat([]byte("0"), max(scale+1-len(digits), 0)), digits...)
	whole, fraction := digits[:len(digits)-scale], digits[len(digits)-scale:]
	if !d.trailingZeros {
		fraction = bytes.TrimRight(fraction, "0")
	}
	if out = append(out, whole...); len(fraction) > 0 {
		out = append(append(out, '.'), fraction...)
	}
	return out
}

func (d *Dialect) appendTime(out []byte, t *dataType, b []byte) []byte {
	const day = 24 * 60 * 60
	n := signedLittleEndian(b)
	if t.kind == date && t.size == 2 || t.kind == dateTime && t.size == 4 {
		n = int64(littleEndian(b))
	}
	switch {
	case t.kind == date && n == 0 && d.Old:
		return append(out, "0000-00-00"...)
	case t.kind == date:
		return time.Unix(n*day, 0).UTC().AppendFormat(out, time.DateOnly)
	case n == 0 && d.Old:
		return append(out, "0000-00-00 00:00:00"...)
	case d.timeFormat == "unix_timestamp":
		return (&Dialect{trailingZeros: true}).appendDecimal(out, binary.LittleEndian.AppendUint64(nil, uint64(n)), t.scale)
	}
	unit := int64(math.Pow10(t.scale))
	moment := time.Unix(n/unit, n%unit*(1e9/unit))
	fraction := strings.TrimSuffix("."+strings.Repeat("0", t.scale), ".")
	if d.timeFormat == "iso" {
		return moment.UTC().AppendFormat(out, "2006-01-02T15:04:05"+fraction+"Z")
	}
	return moment.In(cmp.Or(t.zone, d.zone)).AppendFormat(out, time.DateTime+fraction)
}
