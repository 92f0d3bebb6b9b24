import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const DOCS = readdirSync(join(ROOT, 'docs'), { recursive: true }).filter((file) => file.endsWith('.md'));
const PAGES = ['README.md', 'CHANGELOG.md', ...DOCS.map((file) => `docs/${file}`)];

const read = (path: string) => readFileSync(join(ROOT, path), 'utf8');
const withoutFences = (markdown: string) => markdown.replace(/^ *```[\s\S]*?^ *```/gm, '');

function relativeLinksIn(markdown: string): string[] {
  const prose = withoutFences(markdown).replace(/`[^`\n]*`/g, '');
  const links = [...prose.matchAll(/\]\(([^)\s]*)[^)]*\)|^\[[^\]]+\]: *(\S+)/gm)];
  return links.map(([, inline, defined]) => inline ?? defined).filter((link) => !/^[a-z]+:/.test(link));
}

/** As GitHub makes them. A repeated heading gets a number. */
function anchorsIn(markdown: string): string[] {
  const slugs = [...withoutFences(markdown).matchAll(/^#{1,6} +(.+)$/gm)].map(([, heading]) =>
    heading
      .replace(/\]\([^)]*\)/g, '')
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );
  return slugs.map((slug, index) => {
    const earlier = slugs.slice(0, index).filter((other) => other === slug).length;
    return earlier > 0 ? `${slug}-${earlier}` : slug;
  });
}

function brokenLinks(page: string, markdown = read(page)): string[] {
  return relativeLinksIn(markdown).filter((link) => {
    const [file, anchor] = link.split('#');
    if (!file) return !anchorsIn(markdown).includes(anchor);
    const target = join(dirname(page), file);
    if (!existsSync(join(ROOT, target))) return true;
    return anchor !== undefined && !(target.endsWith('.md') && anchorsIn(read(target)).includes(anchor));
  });
}

test.each(PAGES)('every relative link in %s leads to a file, and to a heading of it', (page) => {
  expect(brokenLinks(page)).toEqual([]);
});

test('a missing file or heading is found, and code is not read as a link or a heading', () => {
  const markdown = [
    "## The `api` service's [log](../README.md)",
    '## Twice',
    '## Twice',
    '```sh\n# comment\n[a](fenced.md)\n```',
    '[a](#the-api-services-log) [a](#twice-1) [`a`](../deploy) [a](reference/aws.md#aws) `[a](code.md)` [a](https://a.test)',
    '[a](#comment) [a](#twice-2) [a](none.md) [a](reference/aws.md#none) [a](CHANGELOG.md)',
    '[a]: undefined.md',
  ].join('\n');
  expect(brokenLinks('docs/page.md', markdown)).toEqual([
    '#comment',
    '#twice-2',
    'none.md',
    'reference/aws.md#none',
    'CHANGELOG.md',
    'undefined.md',
  ]);
});

test('the index links to every page', () => {
  const linked = relativeLinksIn(read('docs/README.md'));
  expect(DOCS.filter((page) => page !== 'README.md' && !linked.includes(page))).toEqual([]);
});
