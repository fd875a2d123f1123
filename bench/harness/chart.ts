// Wall times as horizontal bars, one panel and one scale for each case.
import { figure } from './markdown.ts';
import type { CaseResult } from './run-case.ts';
import { isPeer } from './suite.ts';

const WIDTH = 720;
const MARGIN = 20;
const BARS_LEFT = 140;
const LONGEST_BAR = 490;
const ROW_HEIGHT = 22;

// The chart paints its own background, so it stays readable where the page's theme is not the system's.
const STYLE = `
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.title, text.ours { font-weight: 600 }
.page { fill: #fff } rect.ours { fill: #0969da } rect.peer { fill: #8c959f }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 }
  .page { fill: #0d1117 } rect.ours { fill: #4493f8 } rect.peer { fill: #6e7681 }
}`;

function text(content: string, x: number, y: number, attributes: string): string {
  const escaped = content.replace(/[<>&]/g, (character) => `&#${character.charCodeAt(0)};`);
  return `<text x="${x}" y="${y}" ${attributes}>${escaped}</text>`;
}

function bar(name: string, seconds: number, longestSeconds: number, y: number): string {
  const kind = `class="${isPeer(name) ? 'peer' : 'ours'}"`;
  const width = Math.max(1, Math.round((seconds / longestSeconds) * LONGEST_BAR));
  return [
    text(name, BARS_LEFT - 8, y, `${kind} text-anchor="end"`),
    `<rect x="${BARS_LEFT}" y="${y - 12}" width="${width}" height="15" rx="2" ${kind}/>`,
    text(`${figure(seconds)} s`, BARS_LEFT + width + 6, y, kind),
  ].join('');
}

export function renderChart(results: CaseResult[]): string {
  let y = MARGIN + 10;
  const caption = 'Wall time of the whole process; shorter is better';
  const shapes = [text(caption, MARGIN, y, 'opacity="0.75"')];
  for (const { title, contenders } of results) {
    const times = contenders.flatMap(({ name, median }) => (median ? [{ name, seconds: median.wallSeconds }] : []));
    const longest = Math.max(...times.map((time) => time.seconds));
    shapes.push(text(title, MARGIN, (y += ROW_HEIGHT + 14), 'class="title"'));
    for (const { name, seconds } of times.toSorted((a, b) => a.seconds - b.seconds)) {
      shapes.push(bar(name, seconds, longest, (y += ROW_HEIGHT)));
    }
  }
  const height = y + MARGIN;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" role="img">`,
    `<title>${caption}</title>`,
    `<style>${STYLE}\n</style>`,
    `<rect class="page" width="${WIDTH}" height="${height}" rx="8"/>`,
    ...shapes,
    '</svg>\n',
  ].join('\n');
}
