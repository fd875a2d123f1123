const fs = require('node:fs');

/** `how` is flip, cut, empty or remove; `where` chooses the byte. */
module.exports = function damage(file, how, where = 20) {
  const bytes = fs.readFileSync(file);
  const position = where % bytes.length;
  if (how === 'remove') return fs.rmSync(file);
  if (how !== 'flip') return fs.truncateSync(file, how === 'cut' ? position : 0);
  const descriptor = fs.openSync(file, 'r+');
  fs.writeSync(descriptor, Buffer.from([bytes[position] ^ (1 << (where % 8))]), 0, 1, position);
  fs.closeSync(descriptor);
};
