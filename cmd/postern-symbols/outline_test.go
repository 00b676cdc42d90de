//go:build cgo

package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"postern/spangate/symbols"
)

func TestOutlines(t *testing.T) {
	for _, c := range []struct {
		language     symbols.Language
		text, want   string
		uses, spared string // names that the last symbol does and does not refer to
	}{
		{symbols.Python, `import os
LIMIT = 3  # trailing
# About the cart.
class Cart(Base):
    @cached
    def total(self, rate, floor: int = 0):
        spare = price(rate, key=LIMIT)
        return self.check(spare).round()
`, "LIMIT 2-2, Cart 3-8, Cart.total 5-8", "price LIMIT Cart.check .round", "rate floor spare key"},

		{symbols.TypeScript, `import { x } from "y";
/** Doc. */
export interface Item { id: Id }
export const twice = (n: number) => { const local = n; return local * 2; };
export class Cart {
  @log()
  add(item: Item): void {
    const sum = <Money>twice(item.price);
    this.check(sum);
  }
}
`, "Item 2-3, twice 4-4, Cart 5-11, Cart.add 6-10", "Item twice Money .price Cart.check", "item sum"},

		{symbols.TSX, `const fs = require("fs");
function View({ a }) { return <Row>{a}</Row>; }
Cart.prototype.clear = function () {};
module.exports.render = function (target) {
  return mount(View, target);
};
`, "View 2-2, Cart.clear 3-3, render 4-6", "mount View", "target"},

		{symbols.Rust, `use std::fmt;
/// Doc.
#[derive(Debug)]
pub struct Cart<T> { items: Vec<T> }

impl<T> fmt::Display for Cart<T> {
    fn show(&self, out: Sink) -> Money {
        let sum = Rate::of(tax::vat(out));
        self.check(sum, |n| n)
    }
}
`, "Cart 2-4, Cart.show 7-10", "Sink Money Rate.of .vat Cart.check", "out sum n"},

		{symbols.Java, `package shop;
/** Doc. */
public class Cart {
  private int count = 0;

  @Override
  public Money total(Rate rate) {
    int spare = count;
    return round(Tax.of(rate), rate.value(), spare);
  }
}
`, "Cart 2-11, Cart.count 4-4, Cart.total 6-10", "Money Rate count round Tax.of .value", "rate spare"},
	} {
		t.Run(string(c.language), func(t *testing.T) {
			outline := parse(c.language, []byte(c.text)).Symbols
			var got []string
			for _, s := range outline {
				got = append(got, fmt.Sprintf("%s %d-%d", s.Name, s.Start, s.End))
			}
			if got := strings.Join(got, ", "); got != c.want {
				t.Fatalf("got  %s\nwant %s", got, c.want)
			}
			for name := range strings.FieldsSeq(c.uses + " " + c.spared) {
				got, want := slices.Contains(outline[len(outline)-1].Refs, symbols.Plain(name)), !slices.Contains(strings.Fields(c.spared), name)
				if got != want {
					t.Errorf("refers to %s: %v", name, got)
				}
			}
		})
	}
}

func FuzzParse(f *testing.F) {
	f.Add("def f(:\n  class", uint8(0))
	f.Add("const a = "+strings.Repeat("[", 5000), uint8(1))
	f.Add("impl {} impl &'a (A, B) { fn f() {} }", uint8(3))
	f.Fuzz(func(t *testing.T, text string, choice uint8) {
		languages := []symbols.Language{symbols.Python, symbols.TypeScript, symbols.TSX, symbols.Rust, symbols.Java}
		for _, s := range parse(languages[int(choice)%len(languages)], []byte(text)).Symbols {
			if s.Name == "" || s.Start < 1 || s.End < s.Start || s.End > strings.Count(text, "\n")+1 {
				t.Fatalf("%v", s)
			}
		}
	})
}
