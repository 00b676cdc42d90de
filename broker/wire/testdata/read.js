// Reads frames as Node servers do, and prints a line for each reader: its name,
// a tab, and the list of calls that it saw.
const fs = require('fs');
const path = process.argv[2];

function report(reader, lines) {
  const calls = [];
  for (const line of lines) {
    try {
      const { id, method, params } = JSON.parse(line);
      if (method !== undefined) calls.push({ id, method, name: params?.name, arguments: params?.arguments });
    } catch {} // a server would answer with a parse error, and go on
  }
  console.log(reader + '\t' + JSON.stringify(calls));
}

(async () => {
  const text = fs.readFileSync(path, 'utf8');
  report('split', text.split('\n'));
  const lines = [];
  for await (const line of require('readline').createInterface({ input: fs.createReadStream(path) })) lines.push(line);
  report('readline', lines);
  report('unicode', text.split(/[\n\r\u2028\u2029]/));
})();
