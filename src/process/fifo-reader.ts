import fs from 'node:fs';
import net from 'node:net';
import { errorCode } from '../base/errors.ts';

/** What a pipe holds. */
const CHUNK_BYTES = 64 * 1024;

/** The chunk is valid only during the call. Reading rests until a returned promise settles. */
export type Receiver = (chunk: Buffer) => Promise<void> | void;

/** The reading end of a named pipe. */
export class FifoReader {
  private readonly descriptor: number;
  /** Its own, since Node 26 crashes when a socket reads into shared memory such as a heap's. */
  private readonly buffer = Buffer.allocUnsafeSlow(CHUNK_BYTES);
  private readonly receive: Receiver;
  private socket: net.Socket | undefined;
  private resting: Promise<void> | undefined;

  constructor(file: string, receive: Receiver) {
    this.descriptor = fs.openSync(file, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
    this.receive = receive;
  }

  /** Resolves once every writer has closed it. It must have had a writer, or that would seem so at once. */
  read(): Promise<void> {
    const onread = { buffer: this.buffer, callback: (length: number) => this.deliver(length) };
    const socket = new net.Socket({ fd: this.descriptor, writable: false, onread } as net.SocketConstructorOpts);
    this.socket = socket;
    return new Promise((resolve, reject) => socket.on('error', reject).on('close', resolve).resume());
  }

  /** On macOS no event tells that the last writer has gone. POSIX promises only that a read then returns 0. */
  lookForEnd(): void {
    const { socket } = this;
    if (!socket || socket.destroyed || this.resting) return;
    try {
      const length = fs.readSync(this.descriptor, this.buffer);
      if (length === 0) socket.destroy();
      else this.deliver(length);
    } catch (error) {
      if (errorCode(error) !== 'EAGAIN') socket.destroy(error as Error);
    }
  }

  /** Resolves when the receiver has come to rest. */
  async close(): Promise<void> {
    if (this.socket) this.socket.destroy();
    else fs.closeSync(this.descriptor);
    await this.resting;
  }

  private deliver(length: number): void {
    const socket = this.socket!;
    const fail = (error: unknown): void => void socket.destroy(error as Error);
    try {
      const rest = this.receive(this.buffer.subarray(0, length));
      if (!rest) return;
      socket.pause();
      this.resting = rest.then(() => {
        this.resting = undefined;
        socket.resume();
      }, fail);
    } catch (error) {
      fail(error);
    }
  }
}
