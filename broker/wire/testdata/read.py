"""Reads frames as Python servers do, and prints a line for each reader: its
name, a tab, and the list of calls that it saw."""

import json
import sys


def report(reader, lines):
    calls = []
    for line in lines:
        try:
            message = json.loads(line)
        except ValueError:
            continue  # a server would answer with a parse error, and go on
        if isinstance(message, dict) and "method" in message:
            params = message.get("params")
            params = params if isinstance(params, dict) else {}
            calls.append({
                "id": message.get("id"),
                "method": message["method"],
                "name": params.get("name"),
                "arguments": params.get("arguments"),
            })
    print(reader + "\t" + json.dumps(calls))


with open(sys.argv[1], "rb") as file:
    report("binary", file)
with open(sys.argv[1], encoding="utf-8") as file:
    report("text", file)
with open(sys.argv[1], encoding="utf-8") as file:
    report("unicode", file.read().splitlines())
