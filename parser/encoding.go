package parser

import (
	"bytes"
	"errors"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

type encoding struct {
	bom   string
	order unicode.Endianness
	utf16 bool
	// cr says that lines end in CR alone. Left so, the first comment would run to the end of the file.
	cr bool
}

// decode leaves every 8-bit encoding alone: the server, too, reads bytes.
func decode(data []byte) (string, encoding, error) {
	enc := sniff(data)
	data = data[len(enc.bom):]
	if !enc.utf16 {
		text := string(data)
		if enc.cr = strings.Contains(text, "\r") && !strings.Contains(text, "\n"); enc.cr {
			text = strings.ReplaceAll(text, "\r", "\n")
		}
		return text, enc, nil
	}
	text, err := unicode.UTF16(enc.order, unicode.IgnoreBOM).NewDecoder().Bytes(data)
	// The decoder replaces what it cannot read, which would change the user's text.
	if err != nil || !bytes.Equal(enc.encode(string(text))[len(enc.bom):], data) || bytes.IndexByte(text, 0) >= 0 {
		return "", enc, errors.New("the file looks like UTF-16 or UTF-32 but does not decode as UTF-16; save it as UTF-8")
	}
	return string(text), enc, nil
}

func sniff(data []byte) encoding {
	switch {
	case bytes.HasPrefix(data, []byte("\xef\xbb\xbf")):
		return encoding{bom: "\xef\xbb\xbf"}
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return encoding{bom: "\xff\xfe", utf16: true, order: unicode.LittleEndian}
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return encoding{bom: "\xfe\xff", utf16: true, order: unicode.BigEndian}
	case len(data) < 2:
		return encoding{}
	// SQL starts with ASCII, so without a mark the zero byte gives the order away.
	case data[0] != 0 && data[1] == 0:
		return encoding{utf16: true, order: unicode.LittleEndian}
	case data[0] == 0 && data[1] != 0:
		return encoding{utf16: true, order: unicode.BigEndian}
	}
	return encoding{}
}

func (e encoding) encode(text string) []byte {
	if e.cr {
		text = strings.ReplaceAll(text, "\n", "\r")
	}
	if e.utf16 {
		// Every rune has a UTF-16 form, so this cannot fail.
		text, _ = unicode.UTF16(e.order, unicode.IgnoreBOM).NewEncoder().String(text)
	}
	return []byte(e.bom + text)
}
