// Cuts each client's requests into visits; a pause of over 30 minutes starts a new one.
// The log may be in any order: the engine sorts each client's requests, and the reducer holds one visit at a time.
import { job } from 'mr-engine';

const LONGEST_PAUSE_MS = 30 * 60_000;

interface Request {
  timeMs: number;
  page: string;
}

interface Visit {
  entry: string;
  exit: string;
  requests: number;
}

export default job
  .map<string, Request>((line, emit, context) => {
    const [time = '', client, , page] = line.split(' ');
    const timeMs = Date.parse(time);
    if (client && page && !Number.isNaN(timeMs)) emit(client, { timeMs, page });
    else context.count('lines skipped', 1);
  })
  .sortValuesBy((request) => request.timeMs, 'asc')
  .flatReduce<[client: string, start: Date], Visit>((client, requests, emit) => {
    let open: { start: Date; lastMs: number; visit: Visit } | undefined;
    for (const { timeMs, page } of requests) {
      if (open && timeMs - open.lastMs > LONGEST_PAUSE_MS) {
        emit([client, open.start], open.visit);
        open = undefined;
      }
      open ??= { start: new Date(timeMs), lastMs: timeMs, visit: { entry: page, exit: page, requests: 0 } };
      open.lastMs = timeMs;
      open.visit.exit = page;
      open.visit.requests++;
    }
    if (open) emit([client, open.start], open.visit);
  });
