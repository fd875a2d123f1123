// Loaded with --require into each thread of a process under test. It numbers the thread's filesystem calls that write
// under FAULT.root, logs them, and injects a fault at one.
const fs = require('node:fs');
const path = require('node:path');
const { isMainThread } = require('node:worker_threads');

const fault = JSON.parse(process.env.FAULT);
const real = { ...fs };
const thread = isMainThread ? 'main' : 'worker';
const ERRORS = { ENOSPC: 'no space left on device', EIO: 'i/o error', EMFILE: 'too many open files' };
let calls = 0;
let isInside = false;

function damageScratch() {
  const files = ['tmp', 'work']
    .flatMap((dir) =>
      real.readdirSync(path.join(fault.root, dir), { recursive: true }).map((name) => path.join(dir, name)),
    )
    .filter((name) => /mr-(job|resume)-.*\/(journal|run-\d+|records|piece|merge-\w+\/\d+)$/.test(name))
    .map((name) => path.join(fault.root, name))
    .filter((file) => real.statSync(file).isFile() && real.statSync(file).size > 0)
    // A piece of the output has no checksum: see the limits in docs/guarantees.md.
    .filter((file) => fault.how !== 'flip' || !file.endsWith('/piece'))
    .sort();
  if (files.length === 0) return false;
  require('./damage.cjs')(files[fault.pick % files.length], fault.how, fault.pick);
  return true;
}

/** Of all threads, only the first to get here goes on. */
function fire() {
  try {
    real.closeSync(real.openSync(path.join(fault.root, 'fired'), 'wx'));
    return true;
  } catch {
    return false;
  }
}

function inject(call, file) {
  if (fault.action === 'damage') {
    try {
      if (!real.existsSync(path.join(fault.root, 'fired')) && damageScratch()) fire();
    } catch {
      // The job removed the file first. The next call tries again.
    }
  } else if (!fire()) {
    return;
  } else if (fault.action in ERRORS) {
    const { action: code } = fault;
    throw Object.assign(new Error(`${code}: ${ERRORS[code]}, ${call} '${file}'`), { code, syscall: call, path: file });
  } else {
    process.kill(process.pid, fault.action);
    // A signal is delivered a moment later if another thread takes it.
    if (fault.action === 'SIGKILL') Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
  }
}

function before(call, file, target) {
  if (isInside || typeof file !== 'string' || !file.startsWith(fault.root)) return;
  isInside = true;
  try {
    const line = [call, file, ...(/rename|link/.test(call) ? [target] : [])].join(' ').replaceAll(`${fault.root}/`, '');
    if (fault.trace) real.appendFileSync(path.join(fault.root, 'trace'), `${line}\n`);
    if (thread !== (fault.thread ?? 'main') || (calls === 0 && !new RegExp(fault.from ?? '').test(line))) return;
    if (calls++ >= fault.at) inject(call, file);
  } finally {
    isInside = false;
  }
}

for (const call of ['mkdir', 'mkdtemp', 'rename', 'rm', 'link', 'copyFile', 'appendFile', 'writeFile']) {
  const [sync, promised] = [fs[`${call}Sync`], fs.promises[call]];
  fs[`${call}Sync`] = (...args) => {
    before(call, ...args);
    // One of these may be built on another.
    const wasInside = isInside;
    isInside = true;
    try {
      return sync(...args);
    } finally {
      isInside = wasInside;
    }
  };
  fs.promises[call] = async (...args) => {
    before(call, ...args);
    return promised(...args);
  };
}

const { open } = fs.promises;
fs.promises.open = async (file, ...rest) => {
  const handle = await open(file, ...rest);
  for (const call of ['sync', 'appendFile', 'write']) {
    const method = handle[call].bind(handle);
    handle[call] = async (...args) => {
      before(call, file);
      return method(...args);
    };
  }
  return handle;
};
