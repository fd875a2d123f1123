// What can be wrong with Spark itself, in a few lines and without its traces.
import { once } from 'node:events';
import net from 'node:net';
import path from 'node:path';
import { MrError, errorCode } from '../base/errors.ts';
import { findProgram } from '../process/find-program.ts';

const CONNECT_MS = 10_000;
const MAX_REASON_CHARACTERS = 600;
const LOG_ADVICE = "To keep Spark's own log, add --spark-conf spark.mr.log=FILE.";
/** Lines that name a cause: Java's and Python's exceptions, and the complaints of Spark's scripts. */
const CAUSE = /(?:^|[\s.])\w*(?:Exception|Error): \S|^Error:|JAVA_HOME|No such file|not found/;
const FRAME = /^\s+(at |\.\.\. \d+ more|File ")/;
const WRAPPER = /Py4JJavaError|An error occurred while calling|Traceback \(most recent|SparkUserAppException/;

export function sparkError(message: string): MrError {
  return new MrError('MR_SPARK', message);
}

export function findSparkSubmit({ SPARK_HOME, PATH = '' }: NodeJS.ProcessEnv): string {
  const searchPath = SPARK_HOME ? path.join(SPARK_HOME, 'bin') : PATH;
  const found = findProgram('spark-submit', searchPath);
  if (found) return found;
  throw sparkError(
    `spark-submit is not ${SPARK_HOME ? `in ${searchPath}, where SPARK_HOME points` : 'on the PATH'}. Install the ` +
      "cluster's version of Spark or pyspark on this machine, and put it on the PATH or set SPARK_HOME.",
  );
}

async function connectTo(address: string, signal: AbortSignal): Promise<void> {
  const { hostname, port } = new URL(`spark://${address}`);
  const socket = net.connect({ host: hostname.replace(/^\[|\]$/g, ''), port: Number(port), timeout: CONNECT_MS });
  socket.on('timeout', () => socket.destroy(Object.assign(new Error('no answer'), { code: 'ETIMEDOUT' })));
  await once(socket, 'connect', { signal }).finally(() => socket.destroy());
}

/** Spark would try a standalone master for a minute. Of several, one must answer. */
export async function checkMaster(master: string, signal: AbortSignal): Promise<void> {
  if (!master.startsWith('spark://')) return;
  const addresses = master.slice('spark://'.length).split(',');
  if (!addresses.every((address) => URL.parse(`spark://${address}`)?.port)) {
    throw sparkError(`the Spark master ${master} needs a host and a port, as in spark://host:7077.`);
  }
  const tries = await Promise.allSettled(addresses.map((address) => connectTo(address, signal)));
  signal.throwIfAborted();
  if (tries.some(({ status }) => status === 'fulfilled')) return;
  const code = errorCode((tries[0] as PromiseRejectedResult).reason);
  throw sparkError(`the Spark master ${master} cannot be reached (${code}). Check --master, and that it is running.`);
}

/** `trace` is an exception with its causes, or the end of Spark's output. */
export function explainTrace(what: string, trace: string): MrError {
  const lines = trace.split('\n').filter((line) => line.trim() !== '' && !FRAME.test(line));
  const causes = lines.filter((line) => CAUSE.test(line) && !WRAPPER.test(line));
  const all = (causes.length > 0 ? causes : lines).map(tidy);
  // An exception's message often repeats those of its causes.
  const reasons = all.filter((reason, index) => all.findIndex((other) => other.includes(reason)) === index);
  const shown = causes.length > 0 ? reasons.slice(0, 2) : reasons.slice(-2);
  return sparkError([`${what}:`, ...shown.map((reason) => `  ${reason}`), LOG_ADVICE].join('\n'));
}

function tidy(line: string): string {
  return line
    .replace(/^(Exception in thread "\S+"|Caused by:|:)\s*/, '')
    .replace(/^(?:\w+\.)+\w*(?:Exception|Error): /, '')
    .slice(0, MAX_REASON_CHARACTERS);
}

export function notAccepted(master: string, waitSeconds: number): MrError {
  return sparkError(
    `the Spark master ${master} did not accept the application within ${waitSeconds} s. Check --master, or wait ` +
      `longer with --spark-conf spark.mr.wait=10m.\n${LOG_ADVICE}`,
  );
}

export function starved(master: string, waitSeconds: number): MrError {
  return sparkError(
    `the cluster ${master} has run no task for ${waitSeconds} s. Check that it has workers with free cores and ` +
      'memory which can reach this machine, or wait longer with --spark-conf spark.mr.wait=10m.',
  );
}
