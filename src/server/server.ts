import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import path from 'node:path';
import { getRequestListener } from '@hono/node-server';
import { MrError, errorCode, errorMessage } from '../base/errors.ts';
import { mrHome } from '../base/home.ts';
import type { RunStore } from '../workflow/store/store.ts';
import { claimStore, serverUrl } from './address.ts';
import { createApp } from './app.ts';
import { RunKeeper } from './run-keeper.ts';

const HOST = '127.0.0.1';
const REQUEST_TIMEOUT_MS = 30_000;

export interface Server {
  readonly url: string;
  readonly token: string;
  readonly tokenFile: string;
  /** Starts the runs that are waiting for a server. */
  supervise(): void;
  stop(hurry: AbortSignal): Promise<void>;
}

function refuseSecond(url: string | undefined): void {
  if (url === undefined) return;
  throw new MrError(
    'MR_SERVER',
    `a server for ${mrHome()} is already running, at ${url}. Its token is in server.token there.`,
  );
}

async function listen(server: http.Server, port: number): Promise<string> {
  try {
    await once(server.listen(port, HOST), 'listening');
  } catch (error) {
    const why = errorCode(error) === 'EADDRINUSE' ? 'it is in use' : errorMessage(error);
    throw new MrError('MR_SERVER', `cannot listen on port ${port}: ${why}. Choose another with --port.`);
  }
  return `http://${HOST}:${(server.address() as AddressInfo).port}`;
}

export async function startServer(store: RunStore, port: number, say: (message: string) => void): Promise<Server> {
  refuseSecond(serverUrl(store));
  // New at each start: an open page would hand an old one to whoever took the port while the server was down.
  const token = randomBytes(24).toString('hex');
  const tokenFile = path.join(mrHome(), 'server.token');
  const keeper = new RunKeeper(store, say);
  const listener = getRequestListener(createApp(store, keeper, token).fetch);
  const timeouts = { requestTimeout: REQUEST_TIMEOUT_MS, headersTimeout: REQUEST_TIMEOUT_MS };
  const server = http.createServer(timeouts, (request, response) => void listener(request, response));
  const url = await listen(server, port);
  try {
    refuseSecond(claimStore(store, url));
    // A file that is written over keeps its old mode.
    fs.rmSync(tokenFile, { force: true });
    fs.writeFileSync(tokenFile, `${token}\n`, { mode: 0o600, flag: 'wx' });
  } catch (error) {
    server.close();
    throw error;
  }
  return {
    url,
    token,
    tokenFile,
    supervise: () => keeper.start(),
    async stop(hurry) {
      server.close();
      server.closeAllConnections();
      await keeper.stop(hurry);
      fs.rmSync(tokenFile, { force: true });
    },
  };
}
