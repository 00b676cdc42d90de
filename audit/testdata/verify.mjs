// A second verifier, written from docs/log-format.md.
// Usage: node verify.mjs LOG PUBKEY DISCLOSURE_JSON
import assert from "node:assert/strict";
import { createHash, createHmac, createPublicKey, verify } from "node:crypto";
import { readFileSync } from "node:fs";

const [path, pubkey, disclosure] = process.argv.slice(2);
const hex = (text) => Buffer.from(text, "hex");
const sha256 = (text) => createHash("sha256").update(text).digest();
const key = createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x: hex(pubkey).toString("base64url") } });

let tip = "0".repeat(64);
const records = readFileSync(path, "utf8").split(/(?<=\n)/).map((line, i) => {
  const record = JSON.parse(line);
  assert.equal(record.seq, i + 1);
  assert.equal(record.prev, tip);
  if (record.sig) {
    const message = Buffer.concat([Buffer.from("postern log 1\n"), sha256(line.slice(0, line.lastIndexOf(',"sig":"')))]);
    assert.ok(verify(null, message, key, hex(record.sig)), "bad signature");
  }
  tip = sha256(line).toString("hex");
  return record;
});
assert.ok(records.at(-1).type === "seal" && records.at(-1).sig, "no seal");

const proof = JSON.parse(disclosure);
assert.equal(records[proof.line - 1].digest, createHmac("sha256", hex(proof.key)).update(sha256(proof.content)).digest("hex"));
console.log(`tip ${tip}, line ${proof.line} disclosed`);
