import { distance } from 'fastest-levenshtein';

/** Comparing with more names than this, for each of many findings, would take quadratic time. */
const MAX_COMPARED = 2000;

/** A hint that names the candidate of which `name` is most likely a misspelling, if there is one. */
export function didYouMean(name: string, candidates: Iterable<string>): string | undefined {
  let best: string | undefined;
  let bestDistance = Math.max(2, Math.floor(name.length / 3)) + 1;
  let compared = 0;
  for (const candidate of candidates) {
    if (++compared > MAX_COMPARED) break;
    const apart = distance(name.toLowerCase(), candidate.toLowerCase());
    if (apart < bestDistance && apart < name.length) [best, bestDistance] = [candidate, apart];
  }
  return best === undefined ? undefined : `did you mean "${best}"?`;
}

/** A sentence for an unknown name: the likely one if there is one, and otherwise all of them. */
export function suggest(name: string, candidates: readonly string[]): string {
  const hint = didYouMean(name, candidates);
  if (hint !== undefined) return `D${hint.slice(1)}`;
  return candidates.length > 0 ? `Choose from: ${candidates.join(', ')}.` : 'There are none.';
}
