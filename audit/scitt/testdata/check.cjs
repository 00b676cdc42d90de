// Checks statements with an independent COSE library, and prints what each says.
// Usage: node check.cjs PUBKEY FILE...
const { createPublicKey } = require("node:crypto");
const { readFileSync } = require("node:fs");
const { Sign1 } = require("@auth0/cose");

const [pubkey, ...files] = process.argv.slice(2);
const key = createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x: Buffer.from(pubkey, "hex").toString("base64url") } });

// The library predates -19, so it is told that this is the signature it knows as -8.
const { AlgorithmNames } = require(require.resolve("@auth0/cose").replace(/index\.js$/, "headers.js"));
AlgorithmNames.set(-19, AlgorithmNames.get(-8));

(async () => {
  for (const file of files) {
    const statement = Sign1.decode(readFileSync(file));
    const good = await statement.verify(key).then(() => "good", () => "bad");
    const claims = statement.protectedHeaders.get(15);
    console.log(good, statement.alg, claims.get(1), claims.get(2), JSON.parse(Buffer.from(statement.payload)).type);
  }
})();
