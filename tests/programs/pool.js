// Node with a worker and libuv's thread pool, idle until the file $GATE appears, and then hashing.
const crypto = require("crypto");
const fs = require("fs");
const { Worker } = require("worker_threads");

function hash() {
  crypto.pbkdf2("word", "salt", 1000, 32, "sha256", wait);
}

function wait() {
  fs.existsSync(process.env.GATE) ? hash() : setTimeout(wait, 50);
}

for (let i = 0; i < 8; i++) hash();
new Worker("Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)", { eval: true })
  .on("online", () => console.log("serving"));
