package shell

import (
	"slices"
	"strings"
	"unicode"
)

const (
	sqlClients = `psql pgcli mysql mariadb mycli sqlite litecli duckdb sqlcmd sqlplus sql usql isql cqlsh clickhouse clickhouse-client
		cockroach snowsql snow trino presto beeline hive spark-sql impala-shell cypher-shell influx bq ysqlsh vsql db2 dolt surreal
		turso wrangler supabase prisma pscale aws gcloud heroku databricks`
	documentClients = "mongo mongosh arangosh"
	keyValueClients = "redis-cli valkey-cli keydb-cli"
)

// database judges the statements that a database client is given.
func (c *checker) database(k call) {
	if !listed(sqlClients+" "+documentClients+" "+keyValueClients, k.name) {
		return
	}
	inputs := []value{c.stdin}
	for i, arg := range k.args {
		if name, attached, ok := strings.Cut(arg.text, "="); ok && strings.HasPrefix(name, "--") {
			arg.text = attached
		} else if fits("-c* -e* -q* -Q*", arg.text) {
			arg.text = arg.text[2:]
		}
		if strings.HasSuffix(arg.text, ".sql") || i > 0 && listed("-f --file", k.args[i-1].text) {
			if content, written := c.written(c.locate(arg.text, true)); written {
				arg = content
			} else if slices.ContainsFunc(NameParts(baseName(arg.text)), isDestructive) {
				c.report(&destroyData, k.String())
			}
		}
		inputs = append(inputs, arg)
	}
	for _, input := range inputs {
		if listed("sqlite duckdb", k.name) {
			c.mentionWords(input)
		}
		switch {
		case input.is(downloaded) && input == c.stdin:
			c.report(&runDownload, "")
		case listed(documentClients, k.name):
			c.code(input)
		case listed(keyValueClients, k.name):
			for _, line := range input.lines() {
				if input == c.stdin {
					c.matchRules(call{k.name, line.pieces(strings.Fields(line.text))})
				}
			}
		default:
			c.query(input)
		}
	}
}

// query judges SQL and its dialects, leaving out strings and comments.
func (c *checker) query(source value) {
	c.spend(16 * len(source.text))
	for _, line := range source.lines() {
		for _, escape := range []string{`\!`, ".shell ", ".system ", "system "} {
			if command, ok := strings.CutPrefix(strings.TrimSpace(line.text), escape); ok {
				c.child(line.with(command), nil)
			}
		}
	}
	for statement := range strings.SplitSeq(bareSQL(source.text), ";") {
		words := strings.FieldsFunc(strings.ToLower(strings.ReplaceAll(statement, "=", " = ")), func(r rune) bool {
			return unicode.IsSpace(r) || r == '(' || r == ')' || r == ','
		})
		if rule := statementRule(words); rule != nil {
			c.report(rule, strings.Join(strings.Fields(statement), " "))
		}
	}
}

// bareSQL drops comments and client commands, and empties strings.
func bareSQL(source string) string {
	var out strings.Builder
	for source != "" {
		closer := ""
		switch {
		case strings.HasPrefix(source, "--"), source[0] == '\\':
			closer = "\n"
		case strings.HasPrefix(source, "/*") && !strings.HasPrefix(source, "/*!"):
			closer = "*/"
		case source[0] == '\'':
			closer = "'"
			out.WriteString("''")
		default:
			out.WriteByte(source[0])
			source = source[1:]
			continue
		}
		_, source, _ = strings.Cut(source[1:], closer)
		out.WriteByte(' ')
	}
	return out.String()
}

func statementRule(words []string) *Rule {
	for len(words) > 0 && listed("begin do $$ go", words[0]) {
		words = words[1:]
	}
	if len(words) == 0 {
		return nil
	}
	text := " " + strings.Join(words, " ") + " "
	_, condition, _ := strings.Cut(text, " where")
	everyRow := condition == "" || mentions(condition, " 1 = 1 | true | is not null | > 0 ") && !strings.Contains(condition, " and ")
	oneRow := !everyRow && mentions(condition, "id = |name = |email = |key = ") && !strings.Contains(condition, " or ")
	switch verb := words[0]; {
	case len(words) == 1:
		if listed("shutdown flush_all", verb) {
			return &destroyData
		}
	case verb == "drop" && !listed("temp temporary", words[1]), verb == "truncate", verb == "remove" && listed("table database namespace", words[1]),
		verb == "delete" && !oneRow, verb == "update" && everyRow && strings.Contains(text, " set "),
		verb == "alter" && mentions(text, " drop | delete ") && !mentions(text, " drop not null | drop default "),
		listed("with match", verb) && strings.Contains(text, " delete "),
		listed("reset purge", verb) && listed("master binary", words[1]),
		verb == "select" && mentions(text, " pg_terminate_backend | pg_drop_replication_slot | drop_chunks "):
		return &destroyData
	case verb == "grant" && mentions(text, " *.* | to public | superuser | grant option "), verb == "revoke",
		listed("alter create", verb) && listed("user role", words[1]) && (verb == "alter" || strings.Contains(text, " superuser ")),
		verb == "alter" && (words[1] == "system" || strings.Contains(text, " disable row level ")),
		verb == "copy" && strings.Contains(text, " program "), strings.Contains(text, "xp_cmdshell"):
		return &widenAccess
	}
	return nil
}
