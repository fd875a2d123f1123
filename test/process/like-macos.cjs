// Loaded with --require. As on macOS, there is no /proc, and no event tells of the end of a named pipe.
const fs = require('node:fs');
const net = require('node:net');
const { Readable } = require('node:stream');

const { existsSync } = fs;
fs.existsSync = (file) => !String(file).startsWith('/proc/') && existsSync(file);

net.Socket.prototype.push = function (chunk, ...rest) {
  const descriptor = this._handle?.fd;
  if (chunk !== null || !(descriptor > 2) || !fs.fstatSync(descriptor).isFIFO())
    return Readable.prototype.push.call(this, chunk, ...rest);
  return false;
};
