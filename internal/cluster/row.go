package cluster

import (
	"fmt"
	"reflect"
	"strconv"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// Row is one row of a result. Its accessors take a column's name and convert,
// because types differ between releases. A column that is NULL, absent or not
// convertible gives the zero value; Has tells NULL and absent from 0.
type Row struct {
	columns map[string]int
	values  []any // the server chooses the types
}

// Has reports whether the column is present and not NULL.
func (r Row) Has(column string) bool { return r.value(column) != nil }

func (r Row) value(column string) any {
	if i, ok := r.columns[column]; ok {
		return r.values[i]
	}
	return nil
}

// String returns any value as text; a time is in Unix seconds.
func (r Row) String(column string) string { return text(r.value(column)) }

// Int returns a number, or a time in Unix seconds.
func (r Row) Int(column string) int64 {
	if n, err := strconv.ParseInt(r.String(column), 10, 64); err == nil {
		return n
	}
	return int64(r.Float(column))
}

// Uint returns a count or a size; a negative number is 0.
func (r Row) Uint(column string) uint64 {
	if n, err := strconv.ParseUint(r.String(column), 10, 64); err == nil {
		return n
	}
	return uint64(max(r.Float(column), 0))
}

// Float returns a number.
func (r Row) Float(column string) float64 {
	n, _ := strconv.ParseFloat(r.String(column), 64)
	return n
}

// Bool reports whether a number or a Bool is set.
func (r Row) Bool(column string) bool { return r.Int(column) != 0 }

// Time returns a Date, a DateTime or Unix seconds. ClickHouse's zero, the
// start of 1970, is the zero time.
func (r Row) Time(column string) time.Time {
	t, ok := r.value(column).(time.Time)
	if !ok {
		t = time.Unix(r.Int(column), 0)
	}
	if t.Unix() <= 0 {
		return time.Time{}
	}
	return t.UTC()
}

// Strings returns the elements of an Array as text.
func (r Row) Strings(column string) []string {
	array := reflect.ValueOf(r.value(column))
	if array.Kind() != reflect.Slice {
		return nil
	}
	elements := make([]string, array.Len())
	for i := range elements {
		elements[i] = text(indirect(array.Index(i)))
	}
	return elements
}

// Ints returns the elements of an Array of numbers.
func (r Row) Ints(column string) []int64 {
	elements := r.Strings(column)
	numbers := make([]int64, len(elements))
	for i, element := range elements {
		numbers[i], _ = strconv.ParseInt(element, 10, 64)
	}
	return numbers
}

// Map returns the keys and values of a Map as text.
func (r Row) Map(column string) map[string]string {
	value := reflect.ValueOf(r.value(column))
	if value.Kind() != reflect.Map {
		return nil
	}
	pairs := make(map[string]string, value.Len())
	for key, element := range value.Seq2() {
		pairs[text(indirect(key))] = text(indirect(element))
	}
	return pairs
}

func text(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case string:
		return v
	case uint64:
		return strconv.FormatUint(v, 10)
	case time.Time:
		return strconv.FormatInt(v.Unix(), 10)
	case bool:
		if v {
			return "1"
		}
		return "0"
	}
	return fmt.Sprint(value)
}

// indirect follows the pointer of a Nullable value. A pointer that prints
// itself, as a big integer does, is kept.
func indirect(v reflect.Value) any {
	for v.Kind() == reflect.Pointer {
		if v.IsNil() {
			return nil
		}
		if _, outer := v.Interface().(fmt.Stringer); outer && !v.Type().Elem().Implements(reflect.TypeFor[fmt.Stringer]()) {
			break
		}
		v = v.Elem()
	}
	return v.Interface()
}

// Collect reads all of a driver's rows, and closes them.
func Collect(rows driver.Rows) ([]Row, error) {
	defer rows.Close()
	columns := make(map[string]int)
	for i, name := range rows.Columns() {
		columns[name] = i
	}
	types := rows.ColumnTypes()
	targets := make([]any, len(types))
	var result []Row
	for rows.Next() {
		for i, column := range types {
			targets[i] = reflect.New(column.ScanType()).Interface()
		}
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		values := make([]any, len(targets))
		for i, target := range targets {
			values[i] = indirect(reflect.ValueOf(target).Elem())
		}
		result = append(result, Row{columns, values})
	}
	if err := rows.Err(); err != nil {
		return nil, err
	}
	return result, nil
}
