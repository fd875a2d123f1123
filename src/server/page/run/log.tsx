import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { LogPage } from '../../api/types.ts';
import { get, poll } from '../client.ts';
import { clock, localTime } from '../format.ts';
import { runLink, runPath, withQuery } from '../route.ts';

const PAGE_LINES = 500;
/** While it follows the end, older lines are let go. */
const MAX_LINES = 3000;
const NEAR_END_PIXELS = 30;
// oxlint-disable-next-line no-control-regex
const COLOUR_CODES = /\u001b\[[\d;]*[A-Za-z]/g;

interface LogProps {
  readonly runId: string;
  readonly node?: number;
  readonly attempt?: number;
}

function Line({ line, runId }: { line: LogPage['lines'][number]; runId: string | undefined }): VNode {
  return (
    <div class="line" data-stream={line.stream}>
      <time title={localTime(line.at)}>{clock(line.at)}</time>
      <span>
        {runId !== undefined && line.nodeId !== null && (
          <a href={runLink(runId, { node: line.nodeId })}>{line.nodeKey}</a>
        )}
        {line.text.replace(COLOUR_CODES, '')}
      </span>
    </div>
  );
}

/** Shows the end of a log and follows it, unless the reader has scrolled away. */
export function Log({ runId, node, attempt }: LogProps): VNode {
  const [log, setLog] = useState<LogPage>();
  const [error, setError] = useState<string>();
  const box = useRef<HTMLDivElement>(null);
  const isFollowing = useRef(true);
  /** Set while earlier lines are put in, so that the reader keeps their place. */
  const fromEnd = useRef<number | undefined>(undefined);
  const read = (range: { after?: number; before?: number }): Promise<LogPage | undefined> =>
    get<LogPage>(withQuery(`${runPath(runId)}/logs`, { node, attempt, limit: PAGE_LINES, ...range })).then(
      (page) => {
        setError(undefined);
        return page;
      },
      (thrown: Error) => {
        setError(thrown.message);
        return undefined;
      },
    );

  useEffect(() => {
    let after: number | undefined;
    return poll(async () => {
      const added = after === undefined ? undefined : await read({ after });
      // A follower who has fallen behind skips to the end.
      const end = after === undefined || (added?.more && isFollowing.current) ? await read({}) : undefined;
      after = (end ?? added)?.lines.at(-1)?.id ?? after;
      if (end) setLog(end);
      else if (added?.lines.length) {
        setLog((old) => {
          const lines = [...old!.lines, ...added.lines];
          const dropped = isFollowing.current ? lines.splice(0, Math.max(0, lines.length - MAX_LINES)) : [];
          return { lines, more: old!.more || dropped.length > 0 };
        });
      }
    });
  }, []);

  useLayoutEffect(() => {
    const element = box.current!;
    if (fromEnd.current !== undefined) element.scrollTop = element.scrollHeight - fromEnd.current;
    else if (isFollowing.current) element.scrollTop = element.scrollHeight;
    fromEnd.current = undefined;
  }, [log]);

  const showEarlier = async (): Promise<void> => {
    const before = log!.lines[0]!.id;
    const page = await read({ before });
    if (!page) return;
    fromEnd.current = box.current!.scrollHeight - box.current!.scrollTop;
    setLog((old) => (old!.lines[0]!.id === before ? { lines: [...page.lines, ...old!.lines], more: page.more } : old));
  };
  const onScroll = (): void => {
    const { scrollHeight, scrollTop, clientHeight } = box.current!;
    isFollowing.current = scrollHeight - scrollTop - clientHeight < NEAR_END_PIXELS;
  };
  const lines = useMemo(
    () => log?.lines.map((line) => <Line key={line.id} line={line} runId={node === undefined ? runId : undefined} />),
    [log],
  );

  return (
    <div class="card log" role="log" aria-live="off" aria-label="Log" tabIndex={0} ref={box} onScroll={onScroll}>
      {log?.more && <button onClick={() => void showEarlier()}>Show earlier lines</button>}
      {lines}
      {log?.lines.length === 0 && <p class="muted">Nothing is logged. Lines appear here as they are printed.</p>}
      {error !== undefined && <p class="bad sentence">{error}</p>}
    </div>
  );
}
