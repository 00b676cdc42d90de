// Makes a server listen on a free port of loopback only, and writes the port to $PORT_FILE.
const { Server } = require("node:net");
const listen = Server.prototype.listen;
Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => {
    require("node:fs").writeFileSync(process.env.PORT_FILE, String(this.address().port));
  });
};
