package gate

import "ddlgate/parser"

// ParseText reads the options' one text, as a Console will.
func ParseText(o *Options) (*parser.File, error) {
	histories, err := load(o)
	if err != nil {
		return nil, err
	}
	return histories[0].files[0].parsed, nil
}
