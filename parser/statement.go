package parser

import "strings"

// Kind is the class of a statement. Its values appear in JSON reports.
type Kind string

// The kinds of statement.
const (
	Unparsed               Kind = "unparsed"
	AlterTable             Kind = "alter_table"
	AlterDatabase          Kind = "alter_database"
	CreateTable            Kind = "create_table"
	CreateView             Kind = "create_view"
	CreateMaterializedView Kind = "create_materialized_view"
	CreateDictionary       Kind = "create_dictionary"
	CreateDatabase         Kind = "create_database"
	CreateFunction         Kind = "create_function"
	CreateIndex            Kind = "create_index"
	DropTable              Kind = "drop_table"
	DropView               Kind = "drop_view"
	DropDictionary         Kind = "drop_dictionary"
	DropDatabase           Kind = "drop_database"
	DropFunction           Kind = "drop_function"
	DropIndex              Kind = "drop_index"
	Truncate               Kind = "truncate"
	TruncateDatabase       Kind = "truncate_database"
	Detach                 Kind = "detach"
	Attach                 Kind = "attach"
	Undrop                 Kind = "undrop"
	RenameTable            Kind = "rename_table"
	RenameDatabase         Kind = "rename_database"
	Exchange               Kind = "exchange"
	Delete                 Kind = "delete"
	Update                 Kind = "update"
	Optimize               Kind = "optimize"
	Insert                 Kind = "insert"
	Select                 Kind = "select"
	Show                   Kind = "show" // also DESCRIBE, EXISTS, EXPLAIN, CHECK and WATCH
	Set                    Kind = "set"
	Use                    Kind = "use"
	Session                Kind = "session" // transactions, SET ROLE, COPY, hypothetical indexes
	System                 Kind = "system"
	Kill                   Kind = "kill"
	Access                 Kind = "access"        // users, roles, grants, policies, quotas and profiles
	ServerObject           Kind = "server_object" // named collections, workloads and resources
	Backup                 Kind = "backup"
	Restore                Kind = "restore"
)

// Fault is why a statement cannot be run as written.
type Fault struct {
	Message string
	Span    Span
	Code    FaultCode
}

// FaultCode tells the kinds of fault apart. Messages are for people, and may change.
type FaultCode uint8

// The codes of faults.
const (
	FaultSyntax    FaultCode = iota
	FaultSemicolon           // the statement is whole, and the next one follows it without a semicolon
	FaultUnclosed            // a quote or a comment runs on into later statements
	FaultTooLarge            // the statement, or its file, is over the size limit
	FaultEncoding            // the file cannot be decoded
)

// Rows says where an INSERT has rows that no query gives it.
type Rows struct {
	// Format is in lower case, and "values" for VALUES. It is empty where FROM INFILE names none.
	Format string
	// Clause and Start are offsets in [Statement.SQL]: of the word VALUES or FORMAT, and of the text after the format's name.
	Clause, Start int
	// Infile says that the rows are in a file of the client's. Inline says that the statement has rows in its own text.
	Infile, Inline bool
}

// Name is a table, view, dictionary or database. A part that was not written is empty.
type Name struct{ Database, Table string }

// String returns the name for people to read.
func (n Name) String() string {
	if n.Database == "" || n.Table == "" {
		return n.Database + n.Table
	}
	return n.Database + "." + n.Table
}

// Inner reports whether the name is that of a materialized view's own table.
func (n Name) Inner() bool { return strings.HasPrefix(n.Table, ".inner") }

// SQL returns the name quoted for a statement.
func (n Name) SQL() string {
	switch {
	case n.Database == "":
		return QuoteName(n.Table)
	case n.Table == "":
		return QuoteName(n.Database)
	}
	return QuoteName(n.Database) + "." + QuoteName(n.Table)
}

// Rename is one pair of a RENAME or EXCHANGE.
type Rename struct{ From, To Name }

// Setting is one name = value pair. A string's value is unquoted.
type Setting struct {
	Name, Value string
	// Span covers the value.
	Span Span
}

// Guard is the IF EXISTS or IF NOT EXISTS of a statement or command.
type Guard struct {
	// Clause is the one that the grammar takes here. It is empty where it takes none.
	Clause  string
	Present bool
	// At is the offset of the name that the clause stands before.
	At int
}

// Statement is one classified statement.
type Statement struct {
	Kind Kind
	// SQL is the text for the server: placeholders filled, no final semicolon.
	SQL  string
	Span Span
	// Fault is set on every Unparsed statement, and on a classified one that lacks its semicolon.
	Fault *Fault

	// Rollback marks a statement of a down section or file.
	Rollback bool
	// Alternative marks a statement that runs only if a template condition without a value is false, as in an {{else}}.
	Alternative bool
	// Partial says that an unfilled placeholder stands for a clause, which may be any.
	Partial bool
	// Changeset is Liquibase's author:id.
	Changeset string

	// Target is what the statement acts on, the first of them if there are several.
	Target     Name
	TargetSpan Span
	// Others are the further tables of DROP TABLE a, b.
	Others  []Name
	Renames []Rename
	// Cluster is the name after ON CLUSTER, with its macros unexpanded. An Unparsed statement has it too.
	Cluster     string
	ClusterSpan Span

	Guard Guard
	// Replace marks CREATE OR REPLACE and REPLACE; IfEmpty, DROP TABLE IF EMPTY.
	Replace, IfEmpty, Temporary, Sync bool

	// Commands holds those of an ALTER. DELETE, UPDATE, OPTIMIZE, CREATE INDEX and DROP INDEX have one.
	Commands []*Command
	// Definition is set for CREATE, and for an ATTACH that has one.
	Definition *Definition
	// Function is the table function that an INSERT writes to, in place of a Target.
	Function *Expr
	// Columns is the column list of an INSERT. An item that is no name, such as a star, is "".
	Columns []string
	// Query is the SELECT of a CREATE or an INSERT.
	Query *Query
	// Rows is set for an INSERT without a query, and for one whose query reads input().
	Rows *Rows
	// Outfile says that INTO OUTFILE sends the result to a file of the client's.
	Outfile bool

	// Settings holds the trailing SETTINGS clause, or the pairs of a SET.
	Settings []Setting
	// Format is the name in a trailing FORMAT clause.
	Format string
	// BodyEnd is the offset after the last word before FORMAT and SETTINGS.
	BodyEnd int
}

// Definition is what a CREATE says about its table, view or database.
type Definition struct {
	Columns     []*Column
	Indexes     []*Index
	Projections []*Projection
	Constraints []*Constraint

	Engine                                     Engine
	PartitionBy, OrderBy, PrimaryKey, SampleBy *Expr
	TTL                                        []TTLRule
	Settings                                   []Setting

	// As is the table whose structure is copied. Clone copies its data too.
	As    Name
	Clone bool
	// To is the table that a materialized view writes to.
	To                       Name
	Populate, Empty, Refresh bool
	// Append says that a refresh adds to the target's rows. Any other replaces them.
	Append bool
}

// Engine is an ENGINE clause. Its name is empty where there is none.
type Engine struct {
	Name string
	Args []*Expr
	// Unfilled says that a placeholder hides all or part of the name.
	Unfilled bool
	Span     Span
}

// Column is a column's declaration. In MODIFY COLUMN, what is not restated is empty.
type Column struct {
	Name string
	Type *Type
	// DefaultKind is DEFAULT, MATERIALIZED, ALIAS, EPHEMERAL or empty.
	DefaultKind string
	Default     *Expr
	TTL         *Expr
	// Codec and Comment are those clauses, whole. Tuned says that it has statistics or settings too.
	Codec, Comment string
	Tuned          bool
}

// Stored reports whether parts hold the column's values.
func (c *Column) Stored() bool { return c.DefaultKind != "ALIAS" && c.DefaultKind != "EPHEMERAL" }

// Index is a data-skipping index.
type Index struct {
	Name string
	Expr *Expr
	// Type is a name such as minmax, and Arguments counts what stands in brackets after it.
	Type      string
	Arguments int
}

// Constraint is a CHECK or an ASSUME.
type Constraint struct {
	Name string
	Expr *Expr
}

// Projection is a projection's declaration.
type Projection struct {
	Name  string
	Query *Query
}

// TTLAction is what happens to a row when its time comes.
type TTLAction string

// The actions of a TTL rule.
const (
	TTLDelete     TTLAction = "delete"
	TTLMove       TTLAction = "move"
	TTLRecompress TTLAction = "recompress"
	TTLGroupBy    TTLAction = "group_by"
)

// TTLRule is one element of a table's TTL.
type TTLRule struct {
	Expr   *Expr
	Action TTLAction
	Where  *Expr
	// Detail is the destination, codec or grouping, in a form that can be compared.
	Detail string
}
