import fs from 'node:fs';
import type net from 'node:net';
import path from 'node:path';
import type { Batch } from '../bytes/batch.ts';
import { ByteWindow } from '../bytes/byte-window.ts';
import { MrError } from '../base/errors.ts';
import type { TaskScope } from '../operator/scope.ts';
import type { ByteSink } from '../operator/streams.ts';
import { PipedProcess, type Program } from '../process/process.ts';
import type { Protocol, RecordDecoder, RecordEncoder } from './protocol.ts';
import { StderrReader } from './stderr.ts';

/** How long a background process that still holds stdout may be silent and idle once the program has ended. */
const LINGER_MS = 2000;
const STDERR_LINGER_MS = 200;

export interface StreamingProgram extends Program {
  readonly protocol: Protocol;
  /** What starts a line on stderr that reports a counter or a status. */
  readonly reporterPrefix: string;
  /** Made if the program writes to stderr. */
  readonly logFile: string;
}

export interface ProgramEnd {
  /** 128 + the signal if one ended it. */
  readonly status: number;
  readonly stderrTail: string;
  readonly unreadBytes: number;
}

/** Reads a program's stdout straight into the heap, and hands its records to the sink. */
class OutputReader {
  reads = 0;
  private readonly window: ByteWindow;
  private readonly decoder: RecordDecoder;
  private readonly sink: ByteSink;
  private readonly scope: TaskScope;
  /** The sink's work for which reading has paused. */
  resting: Promise<void> | undefined;

  constructor(protocol: Protocol, sink: ByteSink, scope: TaskScope) {
    this.window = new ByteWindow(scope.heap, scope.maxRecordBytes);
    this.decoder = protocol.decoder(scope.heap, this.window);
    this.sink = sink;
    this.scope = scope;
  }

  onread(resume: () => void, fail: (error: unknown) => void): net.OnReadOpts {
    const callback = (length: number): boolean => {
      try {
        this.window.filled(length);
        this.drain(false);
        this.resting = this.sink.rest?.()?.then(() => {
          this.resting = undefined;
          resume();
        }, fail);
        return this.resting === undefined;
      } catch (error) {
        fail(error);
        this.window.restart(0);
        return false;
      }
    };
    return { buffer: () => this.window.space(), callback };
  }

  drain(atEnd: boolean): void {
    this.reads++;
    this.scope.pulse.beat();
    for (let batch = this.decoder.next(atEnd); batch; batch = this.decoder.next(atEnd)) this.sink.write(batch);
    if (this.window.length <= this.scope.maxRecordBytes) return;
    throw new MrError(
      'MR_RECORD_TOO_LARGE',
      `the command wrote a record of over ${this.scope.maxRecordBytes} bytes, at offset ${this.window.offset} of its ` +
        'output. If that is meant, raise --max-record-size.',
    );
  }
}

/** Reads the input to its end even if the program does not, so that counters and input errors do not depend on that. */
async function feed(
  input: AsyncIterable<Batch>,
  encoder: RecordEncoder,
  stdin: net.Socket,
  scope: TaskScope,
): Promise<void> {
  const send = (chunk: Uint8Array): Promise<unknown> => new Promise((resolve) => stdin.write(chunk, resolve));
  for await (const batch of input) {
    if (!stdin.writable) continue;
    for (const chunk of encoder.chunks(batch)) {
      await send(chunk);
      scope.pulse.beat();
      if (!stdin.writable) break;
    }
  }
  await send(encoder.rest());
  stdin.end();
}

function ended(socket: net.Socket): Promise<void> {
  return new Promise((resolve) => socket.once('close', () => resolve()));
}

export function endsWithin(end: Promise<void>, milliseconds: number): Promise<boolean> {
  let timer: NodeJS.Timeout;
  // The extra turn lets data that came during a long synchronous stretch be read first.
  const timeout = new Promise<boolean>(
    (resolve) => (timer = setTimeout(() => setImmediate(resolve, false), milliseconds)),
  );
  return Promise.race([end.then(() => true), timeout]).finally(() => clearTimeout(timer));
}

/** Waits for what the program left in the background, such as `>(sort)`, unless that is an idle daemon. */
async function awaitOutput(
  end: Promise<void>,
  reader: OutputReader,
  child: PipedProcess,
  scope: TaskScope,
): Promise<void> {
  for (let reads = reader.reads; !(await endsWithin(end, LINGER_MS)); reads = reader.reads) {
    if ((await child.isBusy()) || reader.resting || reader.reads !== reads) continue;
    return scope.notify({ type: 'warning', text: 'ended an idle background process that held the output open' });
  }
}

/** Runs a program on the input and gives its output to the sink. The caller judges its status. */
export async function runProgram(
  program: StreamingProgram,
  input: AsyncIterable<Batch>,
  sink: ByteSink,
  scope: TaskScope,
): Promise<ProgramEnd> {
  const dir = fs.mkdtempSync(path.join(scope.dir, 'command-'));
  const log = new StderrReader(scope, program.logFile, program.reporterPrefix);
  const reader = new OutputReader(program.protocol, sink, scope);
  const child = new PipedProcess(program, dir, scope.pulse);
  let fail!: (error: unknown) => void;
  const failure = new Promise<never>((_, reject) => (fail = reject));
  let pipes: { stdout: net.Socket; stderr: net.Socket } | undefined;
  let feeding: Promise<void> | undefined;

  const exchange = async (): Promise<number> => {
    pipes = await child.open(reader.onread(() => pipes?.stdout.resume(), fail));
    const [outputEnd, stderrEnd] = [ended(pipes.stdout), ended(pipes.stderr)];
    pipes.stdout.on('error', fail).resume();
    pipes.stderr.on('error', fail).on('data', (chunk: Buffer) => {
      scope.pulse.beat();
      try {
        log.push(chunk);
      } catch (error) {
        fail(error);
      }
    });
    feeding = feed(input, program.protocol.encoder(scope.heap), child.stdin, scope);
    const [status] = await Promise.all([child.status, feeding]);
    await awaitOutput(outputEnd, reader, child, scope);
    await endsWithin(stderrEnd, STDERR_LINGER_MS);
    return status;
  };

  try {
    const status = await Promise.race([exchange(), failure]);
    scope.pulse.throwIfCancelled();
    await reader.resting;
    reader.drain(true);
    log.end();
    return { status, stderrTail: log.tail, unreadBytes: child.unreadBytes };
  } catch (error) {
    scope.pulse.cancel();
    throw error;
  } finally {
    await child.stop();
    pipes?.stdout.destroy();
    pipes?.stderr.destroy();
    // Both work in the heap, which the next task will use.
    await Promise.allSettled([feeding, reader.resting]);
  }
}
