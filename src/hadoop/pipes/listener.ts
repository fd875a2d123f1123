import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import net from 'node:net';
import { ByteReader } from '../../bytes/byte-reader.ts';
import { WireWriter } from '../../formats/writables/wire.ts';
import { Down, sign } from './messages.ts';

export interface Connection {
  readonly socket: net.Socket;
  readonly input: ByteReader;
}

const AUTHENTICATION_RESPONSE = 57;

/**
 * A loopback port for one program. Only a connection that proves it knows the secret is handed over; any other is
 * closed, and cannot take the program's place. The port stays open, because Hadoop's library pings it.
 */
export class Listener {
  /** Hadoop's library reads fewer than 512 bytes of it. */
  readonly secret = Buffer.from(randomBytes(32).toString('hex'));
  readonly connection: Promise<Connection>;
  /** Whether something connected and gave a wrong answer. */
  refusedAny = false;
  readonly #server = net.createServer({ allowHalfOpen: true, noDelay: true });
  readonly #sockets = new Set<net.Socket>();
  #taken = false;

  constructor() {
    this.connection = new Promise((resolve) => {
      this.#server.on('connection', (socket) => {
        this.#sockets.add(socket);
        socket.on('error', () => {}).on('close', () => this.#sockets.delete(socket));
        // A ping hangs up first; closing it from this side could make its own shutdown fail.
        if (this.#taken) socket.on('end', () => socket.destroy()).resume();
        else this.#challenge(socket, resolve).catch(() => socket.destroy());
      });
    });
  }

  get isConnected(): boolean {
    return this.#taken;
  }

  async listen(): Promise<number> {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    return (this.#server.address() as net.AddressInfo).port;
  }

  close(): void {
    this.#server.close();
    for (const socket of this.#sockets) socket.destroy();
  }

  async #challenge(socket: net.Socket, accept: (connection: Connection) => void): Promise<void> {
    const challenge = randomBytes(16).toString('hex');
    const digest = sign(this.secret, challenge);
    socket.write(new WireWriter().vint(Down.authenticate).string(digest).string(challenge).drain());
    const expected = new WireWriter().vint(AUTHENTICATION_RESPONSE).string(sign(this.secret, digest)).drain();
    const input = new ByteReader(socket.iterator({ destroyOnReturn: false }));
    const spoke = await input.fill(1);
    const answer = input.buffered[0] === AUTHENTICATION_RESPONSE ? await input.read(expected.length) : undefined;
    if (answer && timingSafeEqual(answer, expected) && !this.#taken) {
      this.#taken = true;
      return accept({ socket, input });
    }
    this.refusedAny ||= spoke;
    socket.destroy();
  }
}
