// What holds for the manual as a whole: its links, and where its figures stand.
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { withSuite } from '../bench/harness/publish.ts';
import { ROOT } from './support/sandbox.ts';

const read = (page: string): string => fs.readFileSync(path.join(ROOT, page), 'utf8');
const prose = (page: string): string => read(page).replace(/^```[^]*?^```$/gm, '');

function pagesUnder(dir: string): string[] {
  const files = fs.readdirSync(path.join(ROOT, dir), { recursive: true, encoding: 'utf8' });
  return files.filter((file) => file.endsWith('.md')).map((file) => path.join(dir, file));
}

/** As GitHub makes them from headings. */
function anchors(page: string): string[] {
  const headings = prose(page).match(/(?<=^#+ ).*/gm) ?? [];
  return headings.map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );
}

function resolves(page: string, link: string): boolean {
  const [file, anchor] = link.split('#');
  const target = file ? path.join(path.dirname(page), file) : page;
  return fs.existsSync(path.join(ROOT, target)) && (anchor === undefined || anchors(target).includes(anchor));
}

const PAGES = ['README.md', 'CHANGELOG.md', 'bench/README.md', ...pagesUnder('docs'), ...pagesUnder('examples')];

test.each(PAGES)('every relative link and anchor of %s resolves', (page) => {
  const links = prose(page).match(/(?<=\]\()(?!\w+:)[^)]+/g) ?? [];
  expect(links.filter((link) => !resolves(page, link))).toEqual([]);
});

test('the README lists every page', () => {
  expect(pagesUnder('docs').filter((page) => !read('README.md').includes(`](${page})`))).toEqual([]);
});

test("every suite's tables stand once, on the performance page", () => {
  const suites = fs.readdirSync(path.join(ROOT, 'bench/suites')).map((file) => path.basename(file, '.ts'));
  const places = pagesUnder('docs').flatMap((page) =>
    Array.from(read(page).matchAll(/^<!-- bench:(\S+) -->$/gm), ([, suite]) => `${page}: ${suite}`),
  );
  expect(places.toSorted()).toEqual(suites.map((suite) => `docs/performance.md: ${suite}`).toSorted());
});

test("publishing adds a new suite's section, and afterwards replaces only that", () => {
  const page = read('docs/performance.md');
  const first = withSuite(page, 'extra', 'one core', 'first tables');
  expect(first.slice(page.length)).toMatch(/^\n## extra\n[^]*`npm run bench -- extra` on one core[^]*first tables/);
  expect(withSuite(first, 'extra', 'one core', 'cost $&')).toBe(first.split('first tables').join('cost $&'));
});
