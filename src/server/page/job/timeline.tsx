import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { counted } from '../../../base/counted.ts';
import type { AttemptFigures, JobReport } from '../../../report/figures.ts';
import { bytes, duration } from '../format.ts';
import { Section } from '../parts.tsx';

const MOST_TICKS = 6;
const ROUND_SECONDS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600];
/** Of the whole time: a narrower bar has no room for a label. */
const LABELLED_SHARE = 0.06;

function ticks(spanMs: number): number[] {
  const least = spanMs / 1000 / MOST_TICKS;
  const stepMs = 1000 * (ROUND_SECONDS.find((seconds) => seconds >= least) ?? Math.ceil(least / 3600) * 3600);
  return Array.from({ length: Math.ceil((spanMs * 0.94) / stepMs) }, (_, index) => index * stepMs);
}

function describe({ task, attempt, startedMs, endedMs, outcome, inputBytes, spills }: AttemptFigures): string {
  const facts = [
    duration(endedMs - startedMs),
    inputBytes !== undefined && `${bytes(inputBytes)} in`,
    spills && counted(spills, 'spill'),
    attempt > 1 && `attempt ${attempt}`,
    outcome !== 'succeeded' && 'failed',
  ];
  return `${task}: ${facts.filter(Boolean).join(', ')}`;
}

export function Timeline({ report }: { report: JobReport }): VNode {
  const { attempts, attemptsLeftOut, startedMs, endedMs } = report;
  const [pointed, setPointed] = useState<AttemptFigures>();
  const spanMs = Math.max(1, endedMs - startedMs);
  const share = (ms: number): string => `${(100 * ms) / spanMs}%`;
  const lanes = useMemo(() => {
    const workers = attempts.reduce((most, { worker }) => Math.max(most, worker + 1), 1);
    return Array.from({ length: workers }, (_, worker) => (
      <div key={worker} class="lane">
        <span class="muted small">Worker {worker + 1}</span>
        <div>
          {attempts
            .filter((attempt) => attempt.worker === worker)
            .map((attempt, index) => (
              <i
                key={index}
                data-phase={attempt.outcome === 'succeeded' ? attempt.phase : 'failed'}
                title={describe(attempt)}
                onPointerEnter={() => setPointed(attempt)}
                style={{
                  left: share(attempt.startedMs - startedMs),
                  width: share(attempt.endedMs - attempt.startedMs),
                }}
              >
                {attempt.endedMs - attempt.startedMs > LABELLED_SHARE * spanMs && attempt.task.replace(/^step\d+-/, '')}
              </i>
            ))}
        </div>
      </div>
    ));
  }, [report]);
  const slowest = attempts.toSorted((a, b) => b.endedMs - b.startedMs - (a.endedMs - a.startedMs))[0];
  const legend = ['map', 'reduce', 'failed'].map((phase) => (
    <span key={phase} class="legend" data-phase={phase}>
      {phase}
    </span>
  ));
  return (
    <Section title="Tasks by worker" note={legend}>
      <div class="timeline" role="img" aria-label={`${counted(attempts.length, 'attempt')} over ${duration(spanMs)}`}>
        <div class="lane axis">
          <span />
          <div>
            {ticks(spanMs).map((ms) => (
              <span key={ms} style={{ left: share(ms) }}>
                {ms === 0 ? '0' : duration(ms)}
              </span>
            ))}
          </div>
        </div>
        {lanes}
      </div>
      <p class="muted small">
        {pointed
          ? describe(pointed)
          : slowest
            ? `The slowest was ${describe(slowest)}.`
            : 'A task appears when it ends.'}
        {attemptsLeftOut > 0 && ` The last ${counted(attemptsLeftOut, 'attempt')} are not drawn.`}
      </p>
    </Section>
  );
}
