package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/charmap"

	"postern/audit/reconcile"
	"postern/internal/textfile"
)

// statementFlags name a statement, and settle what it leaves ambiguous.
type statementFlags struct {
	file    string
	charmap *charmap.Charmap // nil: Unicode
	format  reconcile.Format
}

func addStatementFlags(cmd *cobra.Command) *statementFlags {
	f, flags := new(statementFlags), cmd.Flags()
	columns := &f.format.Columns
	flags.StringVar(&f.file, "statement", "", "the bank's CSV `FILE`")
	flags.StringVar(&columns.Date, "date-column", "", "the heading or number of the `COLUMN` of dates")
	flags.StringVar(&columns.Amount, "amount-column", "", "the `COLUMN` of amounts")
	flags.StringVar(&columns.Debit, "debit-column", "", "the `COLUMN` of charges, if credits have their own")
	flags.StringVar(&columns.Credit, "credit-column", "", "the `COLUMN` of credits")
	flags.StringVar(&columns.Currency, "currency-column", "", "the `COLUMN` of currencies")
	flags.StringVar(&columns.Payee, "payee-column", "", "the `COLUMN` of payees")
	flags.StringVar(&f.format.Currency, "currency", "", "the `CODE` of the currency of lines that name none")
	flags.Func("date-order", "the `ORDER` of day, month and year: dmy, mdy or ymd", func(text string) error {
		return choose(&f.format.DateOrder, text, map[string]string{"dmy": "dmy", "mdy": "mdy", "ymd": "ymd"})
	})
	flags.Func("decimal", "the decimal `MARK`: point or comma", func(text string) error {
		return choose(&f.format.Decimal, text, map[string]byte{"point": '.', ".": '.', "comma": ',', ",": ','})
	})
	flags.Func("charges", "the `SIGN` of charges: positive or negative", func(text string) error {
		return choose(&f.format.Charges, text, map[string]int{"positive": 1, "negative": -1})
	})
	flags.Func("encoding", "the file's encoding, a `NAME` such as windows-1252 (default: UTF-8, or UTF-16 with a byte order mark)", func(text string) error {
		return choose(&f.charmap, text, map[string]*charmap.Charmap{
			"utf-8": nil, "windows-1250": charmap.Windows1250, "windows-1251": charmap.Windows1251, "windows-1252": charmap.Windows1252,
			"iso-8859-1": charmap.Windows1252, "iso-8859-2": charmap.ISO8859_2, "iso-8859-15": charmap.ISO8859_15, "macintosh": charmap.Macintosh,
		})
	})
	return f
}

func choose[T any](into *T, text string, choices map[string]T) error {
	choice, ok := choices[strings.ToLower(text)]
	if !ok {
		return errors.New("want one of: " + strings.Join(slices.Sorted(maps.Keys(choices)), " "))
	}
	*into = choice
	return nil
}

func (f *statementFlags) read(payments []reconcile.Payment) (*reconcile.Statement, error) {
	text, err := textfile.Read(f.file, reconcile.MaxStatement)
	if err == nil && f.charmap != nil {
		text, err = f.charmap.NewDecoder().Bytes(text)
	}
	if err != nil {
		return nil, err
	}
	f.format.Today = reconcile.DayOf(time.Now())
	statement, err := reconcile.ParseStatement(text, f.format, payments)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.file, err)
	}
	return statement, nil
}
